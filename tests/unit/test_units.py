"""Builds the GoogleTest files of this folder into one program, and runs it.

GoogleTest's own variables apply, as in GTEST_FILTER='Races.*'.
"""

import os
import re
from pathlib import Path

import pytest

from warpgrade.model.cache import cached
from warpgrade.sandbox import compiler
from warpgrade.sandbox.process import run, run_trusted
from warpgrade.toolchain.builder import HARNESS
from warpgrade.toolchain.emulation import compiling
from warpgrade.toolchain.emulator_builder import EmulatedBuilder

HERE = Path(__file__).parent
HARNESS_PARTS = (
    *("protocol/record", "api/place", "api/problem"),
    *("judge/compare", "judge/diagnose", "judge/host_transfer"),
)


def build_program():
    """The tests are one unit, which parses GoogleTest's headers once. The objects that they test
    are those that a grading uses."""
    builder = EmulatedBuilder()
    sources = sorted(HERE.glob("*.cpp"))
    command = [
        *(compiler.cxx(), compiler.STANDARD, *compiler.WARNINGS, "-Werror", "-O0", "-DWG_GPU=0"),
        *compiler.include_flags(),
        *compiling.host_flags(),
        *(f"-include{source}" for source in sources),
        *("-xc++", os.devnull, "-xnone", *map(str, builder.objects(HARNESS_PARTS))),
        *(*builder.runtime(), "-lgtest_main", "-lgtest", "-pthread", "-o", "units"),
    ]
    # The objects' paths are in the command, and change with every header that CUDA builds use.
    key = [*command, *sources, *sorted(HERE.glob("*.h")), HARNESS / "opencl" / "build_log.h"]
    return cached("unit-tests", key, lambda folder: run_trusted(command, cwd=folder)) / "units"


def test_cpp_units():
    done = run([build_program(), "--gtest_brief=1"])
    if not done.ok:
        pytest.fail(f"{done.output}\nThe exit status was {done.returncode}.", pytrace=False)
    assert re.search(r"PASSED +\] [1-9]", done.output), done.output
