"""Reads a kernel file, however its editor saved it."""

import hashlib
import re
from pathlib import Path

import charset_normalizer

from warpgrade.errors import UsageError
from warpgrade.limits import SOURCE_BYTES
from warpgrade.result import Source


def decode(data: bytes) -> str:
    """The text, with LF line ends and no BOM. Bytes that are no text stay, for the compiler."""
    guess = charset_normalizer.from_bytes(data).best()
    text = data.decode("latin-1") if guess is None else str(guess)
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def from_bytes(name: str, data: bytes) -> Source:
    """A file past the size limit keeps no text. `too_large` tells it from an empty one."""
    text = decode(data) if len(data) <= SOURCE_BYTES else ""
    printable_name = name.encode(errors="replace").decode()
    return Source(printable_name, hashlib.sha256(data).hexdigest(), text, len(data))


def read(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            return from_bytes(path.name, file.read(SOURCE_BYTES + 1))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def too_large(source: Source) -> bool:
    return source.size > SOURCE_BYTES
