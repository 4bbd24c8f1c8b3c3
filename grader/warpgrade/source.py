"""Reads a kernel file, however its editor saved it."""

import hashlib
import math
import re
from pathlib import Path

import charset_normalizer

from warpgrade.errors import UsageError
from warpgrade.limits import SOURCE_BYTES
from warpgrade.result import Source

# Each has a BOM or keeps ASCII as it is, so a wrong guess garbles only comments. Any bytes are
# Latin-1, so there is always an answer.
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_32", "cp932", "gb18030", "cp950", "cp949", "euc_jp"),
    *("koi8_r", "cp874", *(f"cp{page}" for page in range(1250, 1258)), "latin_1"),
]


def decode(data: bytes) -> str:
    """The text, with LF line ends and no BOM."""
    guesses = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return re.sub(r"\r\n?", "\n", str(guesses.best()).removeprefix("\ufeff").replace("\0", ""))


def _as_code(text: str) -> str:
    """Drops a garbled BOM, and any half of a character that would join a line to a comment."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # Code pasted from slides has these.
    return re.sub(r"\A[^\0-\x7f]+|(?<=[^\0-\x7f])\\(?=[ \t]*\n)", "", text)


def from_bytes(name: str, data: bytes) -> Source:
    """A file past the size limit keeps no text. `too_large` tells it from an empty one."""
    text = _as_code(decode(data)) if len(data) <= SOURCE_BYTES else ""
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
