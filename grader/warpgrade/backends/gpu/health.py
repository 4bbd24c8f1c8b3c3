"""Whether the GPU is slowing itself down, or is short of memory."""

import functools
import uuid
from typing import Any

import pynvml

from warpgrade.backends.gpu.probe import Device

# Twice what the largest cases need.
_AMPLE_BYTES = 16 << 30


def has_memory_to_spare(device: Device) -> bool:
    """Whether a judge may hold some for longer than it must, to save time."""
    try:
        return bool(pynvml.nvmlDeviceGetMemoryInfo(_handle(device)).free >= _AMPLE_BYTES)
    except pynvml.NVMLError:
        return False


def is_throttled(device: Device) -> bool:
    """Whether the hardware has cut its clock to a half or less, to protect itself."""
    return bool(_reasons(device) & pynvml.nvmlClocksEventReasonHwSlowdown)


def is_at_its_usual_limit(device: Device) -> bool:
    """A laptop's driver holds it at a target temperature under any long load. That is no fault: it
    slows the yardstick as much as the submission."""
    return bool(_reasons(device) & pynvml.nvmlClocksEventReasonSwThermalSlowdown)


def _reasons(device: Device) -> int:
    """None are set where the driver does not say."""
    try:
        return int(pynvml.nvmlDeviceGetCurrentClocksEventReasons(_handle(device)))
    except pynvml.NVMLError:
        return 0


@functools.cache
def _handle(device: Device) -> Any:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid.UUID(device.uuid)}")
