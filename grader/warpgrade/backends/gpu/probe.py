"""Asks the driver which GPUs there are, and says why any cannot be used."""

import ctypes
import functools
import os
from dataclasses import dataclass
from pathlib import Path

from warpgrade.backends.gpu.driver import start_driver
from warpgrade.model.assignment import Speed
from warpgrade.model.result import Gpu
from warpgrade.sandbox import compiler
from warpgrade.toolchain import toolkit
from warpgrade.toolchain.nvcc_builder import NativeBuilder

LEAST_CAPABILITY = (7, 5)
LEAST_TOOLKIT = (12, 0)
# A card that is sold with 8 GB reports a little less.
_LEAST_MEMORY_BYTES = 7 << 30

# From cuda.h.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_CLOCK_KHZ, _MULTIPROCESSORS, _COMPUTE_MODE, _MEMORY_KHZ, _BUS_BITS = 13, 16, 20, 36, 37
_MAJOR, _MINOR, _FP32_PER_FP64 = 75, 76, 87


@dataclass(frozen=True)
class Device:
    name: str
    uuid: str
    capability: tuple[int, int]
    memory_bytes: int
    # The newest CUDA release that the driver supports.
    driver: tuple[int, int]
    # Its entry in CUDA_VISIBLE_DEVICES.
    selector: str
    multiprocessors: int = 0
    # Datasheet limits.
    fp32_flops: float = 0
    fp64_flops: float = 0
    bytes_per_s: float = 0

    @property
    def architecture(self) -> str:
        return "sm_{}{}".format(*self.capability)

    @property
    def environment(self) -> dict[str, str]:
        """Makes this the only GPU that a process sees."""
        return {"CUDA_VISIBLE_DEVICES": self.selector}

    def describe(self, speed: Speed) -> Gpu:
        flops = self.fp64_flops if speed.precision == "fp64" else self.fp32_flops
        return Gpu(
            self.name,
            "{}.{}".format(*self.capability),
            self.multiprocessors,
            "{}.{}".format(*self.driver),
            *((flops, self.bytes_per_s) if speed.roofline else (0, 0)),
        )


@dataclass(frozen=True)
class Survey:
    usable: tuple[Device, ...] = ()
    # Set if there is a GPU that cannot be used.
    problem: str | None = None


def gpus() -> tuple[Device, ...]:
    return survey().usable


@functools.cache
def survey() -> Survey:
    if (started := start_driver()) is None:
        missing = "NVIDIA's driver is not installed. Install it, so that nvidia-smi works."
        return Survey(problem=missing if _has_nvidia_card() else None)
    driver, status = started
    if status in (_NO_DEVICE, _STUB_LIBRARY):
        return Survey()
    if status:
        text = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(text))
        said = (text.value or b"").decode() or f"error {status}"
        return Survey(problem=f"The driver does not start ({said}). After an update, reboot.")
    found = [_describe(driver, index) for index in range(_ask(driver, "cuDeviceGetCount"))]
    problems = [_problem(driver, index, device) for index, device in enumerate(found)]
    usable = tuple(device for device, problem in zip(found, problems, strict=True) if not problem)
    return Survey(usable, next(filter(None, problems), None))


def _ask(driver: ctypes.CDLL, function: str, *arguments: int) -> int:
    answer = ctypes.c_int()
    driver[function](ctypes.byref(answer), *arguments)
    return answer.value


def _describe(driver: ctypes.CDLL, index: int) -> Device:
    handle = _ask(driver, "cuDeviceGet", index)
    name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    memory = ctypes.c_size_t()
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDeviceGetUuid_v2(uuid, handle)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), handle)

    def attribute(key: int) -> int:
        return _ask(driver, "cuDeviceGetAttribute", key, handle)

    capability = (attribute(_MAJOR), attribute(_MINOR))
    # Each lane does a multiply and an add in a cycle, and memory moves data on both clock edges.
    lanes = attribute(_MULTIPROCESSORS) * (64 if capability <= (8, 0) else 128)
    flops = 2e3 * lanes * attribute(_CLOCK_KHZ)
    version = _ask(driver, "cuDriverGetVersion")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return Device(
        name=name.value.decode(),
        uuid=uuid.raw.hex(),
        capability=capability,
        memory_bytes=memory.value,
        driver=(version // 1000, version % 1000 // 10),
        selector=visible.split(",")[index] if visible else str(index),
        multiprocessors=attribute(_MULTIPROCESSORS),
        fp32_flops=flops,
        fp64_flops=flops / (attribute(_FP32_PER_FP64) or 1),
        bytes_per_s=2e3 * attribute(_MEMORY_KHZ) * attribute(_BUS_BITS) / 8,
    )


def _problem(driver: ctypes.CDLL, index: int, device: Device) -> str | None:
    kit = toolkit.find()
    if device.capability < LEAST_CAPABILITY:
        return "{} has compute capability {}.{}, and {}.{} is the least that is supported.".format(
            device.name, *device.capability, *LEAST_CAPABILITY
        )
    if _ask(driver, "cuDeviceGetAttribute", _COMPUTE_MODE, _ask(driver, "cuDeviceGet", index)):
        return (
            f"{device.name} allows one process at a time, and grading needs several. "
            "An administrator can run: nvidia-smi --compute-mode=DEFAULT"
        )
    if kit is None or kit.version < LEAST_TOOLKIT:
        return "nvcc 12 or later was not found. Install the CUDA toolkit, or put its bin on PATH."
    if kit.version[0] > device.driver[0]:
        return (
            f"The CUDA toolkit is {kit.release}, but the driver supports only "
            "{}.{}. Update the driver, or use an older toolkit.".format(*device.driver)
        )
    if device.memory_bytes < _LEAST_MEMORY_BYTES:
        return f"{device.name} has {device.memory_bytes / 1e9:.0f} GB, and the large cases need 8."
    if not NativeBuilder(kit, device.capability).works():
        return (
            f"nvcc {kit.release} cannot build for {device.architecture} with "
            f"{compiler.cxx_version()}. Name a newer nvcc in NVCC, or an older g++ in CXX."
        )
    return None


def _has_nvidia_card() -> bool:
    return any(
        (card / "vendor").read_text().strip() == "0x10de"
        and (card / "class").read_text().startswith("0x03")
        for card in Path("/sys/bus/pci/devices").glob("*")
    )
