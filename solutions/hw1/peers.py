"""PyTorch and CuPy versions of hw1, for `make bench`. Both call cuBLAS, in full float precision."""

from collections.abc import Callable

Case = dict[str, str]


def _pytorch(case: Case) -> Callable[[], object]:
    import torch

    torch.set_float32_matmul_precision("highest")
    n = 1 << int(case["m"])
    draw = torch.rand if case.get("inputs") == "positive" else torch.randn
    a, b, c = draw((3, n, n), device="cuda")
    return lambda: torch.matmul(a, b, out=c)


def _cupy(case: Case) -> Callable[[], object]:
    import cupy

    n = 1 << int(case["m"])
    draw = cupy.random.rand if case.get("inputs") == "positive" else cupy.random.randn
    a, b, c = draw(3, n, n, dtype=cupy.float32)
    return lambda: cupy.matmul(a, b, out=c)


PEERS: dict[str, Callable[[Case], Callable[[], object] | None]] = {
    "PyTorch": _pytorch,
    "CuPy": _cupy,
}
