import pytest

from warpgrade.gpu import probe, toolkit


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not probe.gpus():
        pytest.skip(probe.survey().problem or "needs a GPU")
    if item.get_closest_marker("nvcc") and toolkit.find() is None:
        pytest.skip("needs nvcc")
