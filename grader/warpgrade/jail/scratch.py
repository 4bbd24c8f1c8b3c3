"""A scratch folder, whose contents a submission may have chosen."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from warpgrade.process import run


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that is removed afterwards, whatever it then holds."""
    folder = Path(tempfile.mkdtemp(prefix="warpgrade-")).resolve()
    try:
        yield folder
    finally:
        # shutil.rmtree fails on deep nesting. Neither of these commands follows a link.
        if not run(["rm", "-rf", folder]).ok:
            run(["chmod", "-R", "u+rwx", folder])
            run(["rm", "-rf", folder])


def read_left(path: Path, most_bytes: int) -> bytes:
    """The start of a file directly in a scratch folder. Anything but a file reads as empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, most_bytes) if regular else b""
    finally:
        os.close(descriptor)
