"""lab11's top rung on shapes that reach each of its tiles, with and without a split of k."""

import random

import pytest

from support import grade_on_cases, load
from warpgrade.backends.choosing import choose
from warpgrade.model import ladder


def drawn_cases():
    draw = random.Random(11)
    for _ in range(60):
        unit = draw.choice([1, 8, 64])  # Rows that 8 does not divide are padded.
        m, n, k = (unit * max(1, round(2 ** draw.uniform(5, 13) / unit)) for _ in range(3))
        yield f"m={m} n={n} k={k}"


@pytest.mark.gpu
def test_the_top_rung_passes_on_many_shapes():
    rung = ladder.rungs(load("lab11"))[-1]
    if not choose("gpu").meets(rung.needs):
        pytest.skip(f"needs {rung.needs}")
    cases = (*drawn_cases(), "m=1 n=1 k=8192", "m=37 n=19 k=8191", "m=8192 n=1 k=1")
    result = grade_on_cases("lab11", rung.path, cases, "large", "gpu")
    assert [case.verdict for case in result.cases] == ["pass"] * len(cases), result.summary
