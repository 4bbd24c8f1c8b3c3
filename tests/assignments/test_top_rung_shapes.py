"""The top rungs of labs 04 and 11 choose their paths by shape, so each runs on many shapes."""

import random

import pytest

from support import grade_on_cases, load
from warpgrade.backends.choosing import choose
from warpgrade.model import ladder


def assert_all_pass(result, cases):
    assert [case.verdict for case in result.cases] == ["pass"] * len(cases), result.summary


def drawn_products():
    draw = random.Random(11)
    for _ in range(60):
        unit = draw.choice([1, 8, 64])  # Rows that 8 does not divide are padded.
        m, n, k = (unit * max(1, round(2 ** draw.uniform(5, 13) / unit)) for _ in range(3))
        yield f"m={m} n={n} k={k}"


def drawn_images():
    draw = random.Random(4)
    for width in (*range(1, 21), 131, 132, 258, 401, 515):
        yield f"height={draw.randint(1, 28)} width={width} radius=1"
    for radius in range(2, 8):
        yield f"height={draw.randint(1, 60)} width={draw.randint(1, 9)} radius={radius}"
        yield f"height={draw.randint(1, 9)} width={draw.randint(120, 270)} radius={radius}"


@pytest.mark.gpu
def test_the_product_is_right_with_each_tile_and_with_splits_of_k():
    rung = ladder.rungs(load("lab11"))[-1]
    if not choose("gpu").meets(rung.needs):
        pytest.skip(f"needs {rung.needs}")
    cases = (*drawn_products(), "m=1 n=1 k=8192", "m=37 n=19 k=8191", "m=8192 n=1 k=1")
    assert_all_pass(grade_on_cases("lab11", rung.path, cases, "large", "gpu"), cases)


@pytest.mark.parametrize("backend", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_convolution_is_right_at_the_borders_and_stays_inside_the_image(backend):
    rung, cases = ladder.rungs(load("lab04"))[-1], tuple(drawn_images())
    assert_all_pass(grade_on_cases("lab04", rung.path, cases, "checked", backend), cases)
