"""PyTorch and CuPy versions of hw4, for `make bench`. Both call cuFFT, and neither divides by n."""

import math
from collections.abc import Callable

Case = dict[str, str]


def _number(text: str) -> int:
    return 1 << int(text[2:]) if text.startswith("2^") else int(text)


def _axes(case: Case) -> list[int]:
    """The batch, and then the sides with x last."""
    sides = [_number(side) for side in reversed(case["shape"].split("x"))]
    if "points" in case:
        return [max(1, _number(case["points"]) // math.prod(sides)), *sides]
    return [int(case.get("batch", "1")), *sides]


def _pytorch(case: Case) -> Callable[[], object]:
    import torch

    data = torch.randn(_axes(case), dtype=torch.complex128, device="cuda")
    axes = tuple(range(1, data.ndim))
    if case.get("direction") == "inverse":
        return lambda: torch.fft.ifftn(data, dim=axes, norm="forward")
    return lambda: torch.fft.fftn(data, dim=axes)


def _cupy(case: Case) -> Callable[[], object]:
    import cupy

    *slow, nx = _axes(case)
    data = cupy.random.random((*slow, 2 * nx)).view(cupy.complex128)
    axes = tuple(range(1, data.ndim))
    if case.get("direction") == "inverse":
        return lambda: cupy.fft.ifftn(data, axes=axes, norm="forward")
    return lambda: cupy.fft.fftn(data, axes=axes)


PEERS: dict[str, Callable[[Case], Callable[[], object] | None]] = {
    "PyTorch": _pytorch,
    "CuPy": _cupy,
}
