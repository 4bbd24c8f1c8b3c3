"""hw3's tolerances against NumPy models of honest float code and of half precision.

`pytest -s` prints the largest shares of the two tolerances that each model used.
"""

import tomllib
from pathlib import Path

import numpy as np
import pytest

SETTINGS = Path(__file__).parents[2] / "assignments/hw3/assignment.toml"
TOLERANCE = tomllib.loads(SETTINGS.read_text())["tolerance"]
SEEDS = 1000


def gaussian(random, *shape):
    return random.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def halved(z):
    """Rounded to half precision's 11 bits, without its narrow range."""
    fraction, exponent = np.frexp(z.view(np.float32))
    return np.ldexp(fraction.astype(np.float16).astype(np.float32), exponent).view(np.complex64)


def shares(out, reference, scale=None):
    """The shares of the NRMSE and element tolerances that each row uses, by the judge's rule."""
    error, size = np.abs(out - reference), np.abs(reference)
    rms = np.sqrt(np.mean(size**2, axis=-1, keepdims=True))
    floor = np.maximum(size, rms if scale is None else scale)
    norm = np.linalg.norm(size if scale is None else floor, axis=-1)
    return np.array(
        [
            np.linalg.norm(error, axis=-1) / norm / TOLERANCE["nrmse"],
            (error / floor).max(axis=-1) / TOLERANCE["element"],
        ]
    )


def logarithm(z):
    return np.log(np.hypot(z.real, z.imag)) + 1j * np.arctan2(z.imag, z.real)


def exponential(z):
    return np.exp(z.real) * (np.cos(z.imag) + 1j * np.sin(z.imag))


# Each operation as a student might write it, and as NumPy has it.
MODELS = {
    "zmul": (np.multiply, np.multiply),
    "zdiv": (lambda a, b: a * b.conj() / (b.real**2 + b.imag**2), np.divide),
    "zsqrt": (lambda a, _: exponential(logarithm(a) / 2), lambda a, _: np.sqrt(a)),
    "zlog": (lambda a, _: logarithm(a), lambda a, _: np.log(a)),
    "zsinh": (lambda a, _: (exponential(a) - exponential(-a)) / 2, lambda a, _: np.sinh(a)),
    "zpow": (lambda a, b: exponential(b * logarithm(a)), np.power),
}


@pytest.mark.parametrize("count", [30, 1000])
@pytest.mark.parametrize("op", MODELS)
def test_float_passes_and_half_fails(op, count):
    model, exact = MODELS[op]
    a, b = gaussian(np.random.default_rng(1), 2, SEEDS, count)
    wide_a, wide_b = a.astype(complex), b.astype(complex)
    reference = exact(wide_a, wide_b)
    scale = (1 + np.abs(wide_b * np.log(wide_a))) * np.abs(reference) if op == "zpow" else None
    out = model(a, b)
    assert out.dtype == np.complex64
    honest = shares(out, reference, scale).max(axis=1)
    half = shares(halved(out), reference, scale).max(axis=0).min()
    print(f"{op} on {count}: float uses {honest.round(2)}, half at least {half:.0f}")
    assert honest.max() < 0.5
    assert half > 1


@pytest.mark.parametrize("terms", [1, 3, 64, 1 << 12, 1 << 16])
def test_any_order_of_summation_passes_and_half_fails(terms):
    """A single output is the hardest case: there is nothing to average its error with."""
    random = np.random.default_rng(1)
    seeds = min(SEEDS, (1 << 24) // terms)
    a, b = gaussian(random, 2, seeds, 1, terms)
    exact = a.astype(complex) * b
    reference = exact.sum(axis=-1)
    scale = np.sqrt(1 + terms / 4) * np.linalg.norm(exact, axis=-1)
    in_order = shares((a * b).cumsum(axis=-1)[..., -1], reference, scale).max()
    pairwise = shares((a * b).sum(axis=-1), reference, scale).max()
    half = np.median(shares(halved(a * b).sum(axis=-1), reference, scale).max(axis=0))
    print(f"{terms} terms: in order {in_order:.2f}, pairwise {pairwise:.3f}, half {half:.1f}")
    assert max(in_order, pairwise) < 0.5
    assert half > 1
