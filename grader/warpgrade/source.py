"""Reads a kernel file, however its editor saved it."""

import codecs
import hashlib
import re
from pathlib import Path

import charset_normalizer

from warpgrade.errors import UsageError
from warpgrade.limits import SOURCE_BYTES
from warpgrade.result import Source

# Only encodings in which ASCII stands for itself, so that a wrong guess spoils only comments.
_TWO_BYTE = ["cp932", "gb18030", "cp950", "cp949"]
_LEGACY = [*_TWO_BYTE, "euc_jp", "koi8_r", "cp874", *(f"cp{page}" for page in range(1250, 1258))]


def decode(data: bytes) -> str:
    """The text, with LF line ends and no BOM."""
    text = data.decode(encoding_of(data), errors="replace")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def encoding_of(data: bytes) -> str:
    """Certain for Unicode, and otherwise a guess among those that keep ASCII as it is."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf_32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    for encoding in ("utf_16_le", "utf_16_be"):
        if data[:2].decode(encoding, errors="replace").isascii() and data[:2].count(0) == 1:
            return encoding
    if data.startswith(codecs.BOM_UTF8) or _is_valid(data, "utf_8"):
        return "utf_8"
    # Read a byte at a time, some characters end in a backslash, which would join the next line to
    # their comment.
    at_risk = re.search(rb"[\x81-\xfe]\\[ \t]*[\r\n]", data)
    fitting = [each for each in _TWO_BYTE if at_risk and _is_valid(data, each)]
    guess = charset_normalizer.from_bytes(data, cp_isolation=fitting or _LEGACY).best()
    return guess.encoding if guess else next(iter(fitting), "cp1252")


def _is_valid(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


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
