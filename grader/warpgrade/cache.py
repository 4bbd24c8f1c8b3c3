"""A content-keyed build cache that several processes can fill at once."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from warpgrade.paths import COMMON, cache_root


def digest(parts: Iterable[str | Path]) -> str:
    """SHA-256 over strings, and over the names and contents of files."""
    total = hashlib.sha256()
    for part in parts:
        data = part.name.encode() + part.read_bytes() if isinstance(part, Path) else part.encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def cached(name: str, key: Iterable[str | Path], build: Callable[[Path], object]) -> Path:
    """The folder that `build` filled for this key. It is built once and never changes after."""
    # A handout or an installed copy can use what the same files built in another folder.
    key = [part.replace(str(COMMON), "common") if isinstance(part, str) else part for part in key]
    folder = cache_root() / f"{name}-{digest(key)[:20]}"
    complete = folder / ".complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            complete.touch()
    return folder
