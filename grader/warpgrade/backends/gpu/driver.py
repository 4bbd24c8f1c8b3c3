"""Starts NVIDIA's driver. It imports next to nothing, so that it can do so during other imports."""

import ctypes


def start_driver() -> tuple[ctypes.CDLL, int] | None:
    """The library and the status of cuInit, which only the first call waits for."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return driver, driver.cuInit(0)
