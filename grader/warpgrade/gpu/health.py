"""Whether the GPU is slowing itself down."""

import functools
import uuid
from typing import Any

import pynvml

from warpgrade.gpu.probe import Device

# The power cap is left out: a healthy GPU meets it under any dense kernel, the yardstick too.
_SLOWDOWNS = (
    pynvml.nvmlClocksThrottleReasonHwSlowdown | pynvml.nvmlClocksThrottleReasonSwThermalSlowdown
)


def is_throttled(device: Device) -> bool:
    """False where the driver does not say."""
    try:
        return bool(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(_handle(device)) & _SLOWDOWNS)
    except pynvml.NVMLError:
        return False


@functools.cache
def _handle(device: Device) -> Any:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid.UUID(device.uuid)}")
