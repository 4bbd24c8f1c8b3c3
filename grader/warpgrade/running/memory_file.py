"""Files in memory that a submission cannot shrink, which would crash a reader of their mapping."""

import ctypes
import fcntl
import os

# From linux/memfd.h and linux/fcntl.h. Conda's builds of Python have neither these nor the call.
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _NO_MORE_SEALS, _NO_SHRINKING, _NO_GROWING = 1033, 1, 2, 4


def create(name: str, fixed_size: int | None = None) -> int:
    """The descriptor of a new file. Without a size, it starts empty and may grow."""
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor: int = libc.memfd_create(name.encode(), _CLOSE_ON_EXEC | _ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    seals = _NO_MORE_SEALS | _NO_SHRINKING
    if fixed_size is not None:
        os.ftruncate(descriptor, fixed_size)
        seals |= _NO_GROWING
    fcntl.fcntl(descriptor, _ADD_SEALS, seals)
    return descriptor
