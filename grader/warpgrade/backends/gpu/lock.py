"""Shares one GPU among all Warpgrade processes and users of a machine."""

import contextlib
import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

# Not $TMPDIR, which differs from user to user.
_FOLDER = Path("/tmp")
# What one grading's contexts and cases may take of the GPU's memory, with room to spare.
_GRADING_BYTES = 12 << 30
_RETRY_S = 0.02


class Device(Protocol):
    """A CUDA GPU, or an OpenCL device."""

    @property
    def uuid(self) -> str: ...

    @property
    def memory_bytes(self) -> int: ...


@contextlib.contextmanager
def shared(device: Device) -> Iterator[None]:
    """For work that is not timed. It yields to anyone who waits for `alone`."""
    with contextlib.ExitStack() as held:
        with _locked(device, "queue", fcntl.LOCK_EX):
            held.enter_context(_locked(device, "use", fcntl.LOCK_SH))
        yield


@contextlib.contextmanager
def alone(device: Device) -> Iterator[None]:
    with _locked(device, "queue", fcntl.LOCK_EX), _locked(device, "use", fcntl.LOCK_EX):
        yield


@contextlib.contextmanager
def memory_share(device: Device) -> Iterator[None]:
    """Held for as long as a grading has contexts on the GPU, so that its memory suffices."""
    shares = max(1, device.memory_bytes // _GRADING_BYTES)
    with contextlib.ExitStack() as held:
        for number in itertools.cycle(range(shares)):
            with contextlib.suppress(BlockingIOError):
                # Every release must use the same names, since they may share a machine.
                held.enter_context(_locked(device, f"share{number}", fcntl.LOCK_EX | fcntl.LOCK_NB))
                break
            time.sleep(_RETRY_S)
        yield


@contextlib.contextmanager
def _locked(device: Device, name: str, how: int) -> Iterator[None]:
    # A folder, because any user can lock one, and making it is safe in a shared place.
    path = _FOLDER / f"warpgrade-gpu-{device.uuid}-{name}"
    with contextlib.suppress(FileExistsError):
        path.mkdir()
        path.chmod(0o555)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
