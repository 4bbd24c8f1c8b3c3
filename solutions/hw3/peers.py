"""hw3 in PyTorch and CuPy, written as their users would, for `make bench`."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

Call = Callable[[], object]

SUMS = ("zfmac", "zfmacc", "ztenmul", "ztenmulc")
# Both libraries know these under NumPy's names. They make no special case of zeros.
BINARY = {
    "zadd": "add",
    "zsub": "subtract",
    "zmul": "multiply",
    "zmulc": "multiply",
    "zdiv": "divide",
    "zpow": "power",
}
UNARY = {f"z{name}": name for name in ("sqrt", "exp", "log", "sin", "cos", "sinh", "cosh", "conj")}


@dataclass(frozen=True)
class Library:
    """What differs between the two. Arrays have the last dimension of a case as their axis 0."""

    module: Any
    normal: Callable[[list[int]], Any]
    permute: Callable[[Any, list[int]], Any]
    renamed: dict[str, str]

    def function(self, name: str) -> Any:
        return getattr(self.module, self.renamed.get(name, name))


def pytorch() -> Library:
    torch = importlib.import_module("torch")
    return Library(
        torch,
        lambda shape: torch.randn(shape, dtype=torch.complex64, device="cuda"),
        torch.permute,
        {"power": "pow", "conj": "conj_physical"},
    )


def cupy() -> Library:
    cp = importlib.import_module("cupy")

    def normal(shape: list[int]) -> Any:
        parts = cp.random.default_rng().standard_normal([*shape, 2], dtype=cp.float32)
        return parts.view(cp.complex64)[..., 0]

    return Library(cp, normal, cp.transpose, {})


def operand(library: Library, shape: list[int], form: str, padding: int) -> Any:
    """An array that broadcasts to `shape` and lies in memory as mdops_layouts.h has it."""
    axes = list(range(len(shape)))
    if form == "padded":
        larger = [*shape[:-1], shape[-1] + 2 * padding]
        if len(shape) > 2:
            larger[-2] += padding
        window = (*(slice(length) for length in shape[:-1]), slice(padding, -padding))
        return library.normal(larger)[window]
    if form in ("transposed", "reversed"):
        order = axes[::-1] if form == "reversed" else [*axes[:-2], axes[-1], axes[-2]]
        return library.permute(library.normal([shape[axis] for axis in order]), order)
    shapes = {"broadcast": [1, *shape[1:]], "per-row": [*shape[:-1], 1]}
    return library.normal(shapes.get(form, shape))


def summation(library: Library, op: str, layout: str, shape: list[int]) -> Call | None:
    axes = {"coil-sum": 0, "row-sum": -1, "total": None}
    if layout not in axes:
        return None
    a, b = library.normal(shape), library.normal(shape)
    conjugates = op in ("zfmacc", "ztenmulc")

    def product_sum() -> Any:
        if layout != "total":
            return (a * (b.conj() if conjugates else b)).sum(axes[layout])
        return library.function("vdot" if conjugates else "dot")(b.ravel(), a.ravel())

    if op.startswith("ztenmul"):
        return product_sum
    out = product_sum()
    return lambda: library.module.add(out, product_sum(), out=out)


def peer(load: Callable[[], Library], case: dict[str, str]) -> Call | None:
    op, layout = case["op"], case.get("layout", "plain")
    if layout == "mixed" or op not in (*SUMS, *BINARY, *UNARY):
        return None
    library = load()
    shape = [int(length) for length in reversed(case.get("dims", "2x5x3").split("x"))]
    if op in SUMS:
        return summation(library, op, layout, shape)

    on_b = layout in ("transposed", "broadcast") and op in BINARY
    out = operand(library, shape, "padded" if layout == "padded" else "plain", 1)
    a = out if layout == "in-a" else operand(library, shape, "plain" if on_b else layout, 2)
    if op in UNARY:
        return partial(library.function(UNARY[op]), library.module.broadcast_to(a, shape), out=out)
    b_form = layout if on_b or layout == "padded" else "plain"
    b = out if layout == "in-b" else operand(library, shape, b_form, 3)
    function = library.function(BINARY[op])
    return lambda: function(a, b.conj() if op == "zmulc" else b, out=out)


PEERS: dict[str, Callable[[dict[str, str]], Call | None]] = {
    "PyTorch": partial(peer, pytorch),
    "CuPy": partial(peer, cupy),
}
