"""hw2: its reference against NumPy and an analytic wave, and its tolerances."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import ndimage

from support import dump_case, load

INNER = (slice(4, -4),) * 3
WEIGHTS = np.array([8 / 5, -1 / 5, 8 / 315, -1 / 560])
BOX = {"n": 29, "ny": 18, "nz": 23, "spacing": "unequal"}


@dataclass(frozen=True)
class Case:
    """A case as the frozen main poses it. Axes are in the order z, y, x."""

    fields: list
    vel: np.ndarray
    centre: np.float32
    weights: np.ndarray
    steps: int
    expected: list

    @classmethod
    def pose(cls, steps, **parameters):
        dump = dump_case("hw2", steps=steps, **parameters)
        shape = np.frombuffer(dump.passed("grid"), np.int32)[::-1]
        stencil = np.frombuffer(dump.passed("stencil"), np.float32)
        return cls(
            fields=[dump.array(name, np.float32).reshape(shape) for name in ("p0", "p1")],
            vel=dump.array("vel", np.float32).reshape(shape),
            centre=stencil[0],
            weights=stencil[1:].reshape(3, 4)[::-1],
            steps=int(steps),
            expected=[dump.expected(name).reshape(shape) for name in ("p0", "p1")],
        )

    @property
    def spacings(self):
        return np.sqrt(WEIGHTS[0] / self.weights[:, 0].astype(np.float64))

    def advance(self, update, dtype):
        fields = [field.astype(dtype) for field in self.fields]
        for step in range(self.steps):
            older, newer = fields[step % 2], fields[1 - step % 2]
            older[INNER] = update(self, older[INNER], newer, self.vel[INNER])
        return fields

    def errors(self, fields):
        """NRMSE, and the worst element as the judge scales it: each for the worse field."""
        found = []
        for field, expected in zip(fields, self.expected, strict=True):
            error, size = np.abs(field - expected)[INNER], np.abs(expected[INNER])
            rms = np.sqrt(np.mean(size**2))
            found.append((np.sqrt(np.mean(error**2)) / rms, np.max(error / np.maximum(size, rms))))
        return np.max(found, axis=0)


def with_scipy(case, older, newer, vel):
    laplacian = case.centre * newer
    for axis, weights in enumerate(case.weights):
        laplacian += ndimage.correlate1d(newer, np.r_[weights[::-1], 0, weights], axis)
    return vel * laplacian[INNER] + 2 * newer[INNER] - older


def terms(case, newer):
    """The 25 products of the Laplacian, the centre first."""
    yield case.centre * newer[INNER]
    for axis, weights in enumerate(case.weights):
        for r in (-4, -3, -2, -1, 1, 2, 3, 4):
            moved = slice(4 + r, newer.shape[axis] - 4 + r)
            yield weights[abs(r) - 1] * newer[(*INNER[:axis], moved, *INNER[axis + 1 :])]


def centre_first(case, older, newer, vel):
    return vel * sum(terms(case, newer)) + 2 * newer[INNER] - older


def centre_last(case, older, newer, vel):
    return vel * sum(reversed(list(terms(case, newer)))) + (2 * newer[INNER] - older)


def term_by_term(case, older, newer, vel):
    return sum((vel * term for term in terms(case, newer)), 2 * newer[INNER] - older)


def folded_centre(case, older, newer, vel):
    """One factor for the centre, whose rounding is the same at every step and so adds up."""
    _, *neighbours = terms(case, newer)
    return (2 + vel * case.centre) * newer[INNER] + vel * sum(neighbours) - older


def short_neighbours(case, older, newer, vel):
    """L of a field that was rounded to the 10-bit mantissas of TF32 and half precision."""
    short = ((newer.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)
    return vel * sum(terms(case, short)) + 2 * newer[INNER] - older


HONEST = (centre_first, centre_last, term_by_term, folded_centre)


@pytest.mark.parametrize(
    ("backend", "steps"),
    [("cpu", 1), ("cpu", 2), ("cpu", 7), pytest.param("gpu", 7, marks=pytest.mark.gpu)],
)
def test_reference_agrees_with_scipy(backend, steps):
    case = Case.pose(steps, backend=backend, **BOX)
    rim = np.ones(case.vel.shape, bool)
    rim[INNER] = False
    for field, expected in zip(case.advance(with_scipy, np.float64), case.expected, strict=True):
        np.testing.assert_allclose(expected[INNER], field[INNER], rtol=0, atol=1e-12)
        assert np.isnan(expected[rim]).all()  # which the judge reads as "must not change"


def test_coefficients_and_time_step_are_as_specified():
    case = Case.pose(1, **BOX)
    spacings = case.spacings
    assert np.diff(np.sort(spacings)).min() > 0.1 * spacings.min()
    np.testing.assert_allclose(case.weights, np.outer(spacings**-2, WEIGHTS), rtol=2e-7)
    assert case.centre == pytest.approx(-205 / 72 * np.sum(spacings**-2), rel=2e-7)
    assert 0.43 < np.sqrt(case.vel.max()) / spacings.min() < 0.45


def plane_wave(case, time_steps):
    """The exact solution after some time steps, and its squared wavenumber."""
    per_point = 2 * np.pi * np.array([4, 2, 3]) / case.vel.shape
    k2 = np.sum((per_point / case.spacings) ** 2)
    carrier = np.exp(1j * np.tensordot(per_point, np.indices(case.vel.shape), 1))
    amplitude = 2 * np.mean(case.fields[1] * carrier.conj())
    assert abs(amplitude) == pytest.approx(1)
    return (amplitude * carrier * np.exp(-1j * np.sqrt(k2 * case.vel) * time_steps)).real, k2


def test_reference_is_of_eighth_order_in_space():
    def error(n):
        case = Case.pose(1, n=n, spacing="unequal", inputs="plane")
        older, newer = (field.astype(np.float64) for field in case.fields)
        laplacian = (case.expected[0] - 2 * newer + older) / case.vel
        wave, k2 = plane_wave(case, 0)
        return np.sqrt(np.mean((laplacian / k2 + wave)[INNER] ** 2))

    # Finer than this, the rounding of the inputs to float is the larger error.
    assert np.log(error(24) / error(36)) / np.log(36 / 24) == pytest.approx(8, abs=0.5)


def test_reference_is_of_second_order_in_time():
    def error(n):
        steps = n // 8
        case = Case.pose(steps, n=n, spacing="unequal", inputs="plane")
        # The rim stands still. What that does to the wave has not reached the middle yet.
        middle = (slice(3 * n // 8, 5 * n // 8),) * 3
        return np.abs(case.expected[1] - plane_wave(case, steps)[0])[middle].max()

    coarse, fine = error(48), error(96)
    assert fine < 2e-3
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    "name",
    [
        "n=9 ny=10 nz=11 spacing=unequal steps=4",
        "n=36 steps=7",
        "n=40 inputs=plane steps=8",
        "n=72 ny=32 nz=72 inputs=source steps=60",
    ],
)
def test_tolerances_lie_between_float_and_the_next_precision(name):
    tolerance = next(case.tolerance for case in load("hw2").cases if case.name == name)
    limits = np.array([tolerance.nrmse, tolerance.element])
    case = Case.pose(**dict(word.split("=") for word in name.split()))
    for update in HONEST:
        assert (case.errors(case.advance(update, np.float32)) < limits / 3).all()
    assert case.errors(case.advance(short_neighbours, np.float32))[0] > 3 * limits[0]
