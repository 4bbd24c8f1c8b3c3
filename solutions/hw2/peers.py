"""hw2 as a PyTorch user would write it, for `make bench`."""

from collections.abc import Callable
from typing import Any

RADIUS = 4
WEIGHTS = (8 / 5, -1 / 5, 8 / 315, -1 / 560)
# 1 / spacing² along z, y and x, in units of the smallest spacing.
AXIS_SCALES = {"equal": (1.0, 1.0, 1.0), "unequal": (1.0, 1.5**-2, 1.15**-2)}


def shifted(field: Any, axis: int = 0, distance: int = 0) -> Any:
    """A view of the interior, moved along one axis."""
    starts = [RADIUS + (distance if each == axis else 0) for each in range(3)]
    z, y, x = (slice(starts[k], starts[k] + field.shape[k] - 2 * RADIUS) for k in range(3))
    return field[z, y, x]


def step(inner: Any, newer: Any, vel: Any, scales: tuple[float, ...]) -> None:
    """Update `inner`, the interior of the older field."""
    laplacian = -205 / 72 * sum(scales) * shifted(newer)
    for axis, scale in enumerate(scales):
        for distance, weight in enumerate(WEIGHTS, 1):
            pair = shifted(newer, axis, -distance) + shifted(newer, axis, distance)
            laplacian = laplacian + weight * scale * pair
    inner.copy_(shifted(vel) * laplacian + 2 * shifted(newer) - inner)


def with_torch(case: dict[str, str], compiled: bool) -> Callable[[], object]:
    import torch

    shape = [int(case.get(side, case["n"])) for side in ("nz", "ny", "n")]
    scales = AXIS_SCALES[case.get("spacing", "equal")]
    steps = int(case.get("steps", 8))
    fields = [torch.randn(shape, device="cuda") for _ in range(2)]
    inners = [shifted(field) for field in fields]
    vel = (0.44 * torch.empty(shape, device="cuda").uniform_(1 / 3, 1)) ** 2
    advance: Callable[..., None] = step
    if compiled:
        # Or, after a few shapes, PyTorch would stop compiling and quietly run the plain version.
        torch.compiler.reset()
        advance = torch.compile(step, dynamic=False, fullgraph=True)

    def run() -> None:
        for taken in range(steps):
            advance(inners[taken % 2], fields[1 - taken % 2], vel, scales)

    return run


PEERS: dict[str, Callable[[dict[str, str]], Callable[[], object] | None]] = {
    "PyTorch": lambda case: with_torch(case, compiled=False),
    "torch.compile": lambda case: with_torch(case, compiled=True),
}
