"""Estimates of speed, on kernels whose time follows from the profile by hand."""

import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from warpgrade.backends.gpu.probe import Device
from warpgrade.cli import application
from warpgrade.estimating import measuring
from warpgrade.estimating import profile as profiles
from warpgrade.estimating.simulation import simulate
from warpgrade.model.assignment import load
from warpgrade.model.errors import GraderFault, UsageError
from warpgrade.model.paths import ROOT
from warpgrade.model.result import CaseEstimate, Result
from warpgrade.report import estimate, wording
from warpgrade.sandbox.isolation import best_method
from warpgrade.sandbox.scratch import scratch_folder
from warpgrade.toolchain import estimator
from warpgrade.toolchain.build_folder import BuildFolder

PROBES = Path(__file__).with_name("probes.cu")
H100 = profiles.load("h100")
GPU = H100.constants
# By the `n` that chooses each. The last one ends its process.
NAMES = {
    1: "values",
    2: "no conflicts",
    3: "conflicts",
    4: "chain",
    5: "float atomics",
    6: "waiting",
    7: "printf",
    8: "tall grid",
    10: "integer atomics",
    11: "close sums",
    12: "spread sums",
    13: "one shared sum",
    14: "a shared sum for each warp",
    15: "whole sectors",
    16: "partial sectors",
    17: "rows",
    1 << 25: "strides",
    1 << 28: "stream",
    1 << 20: "small table",
    1 << 27: "large table",
    9: "unknown call",
}


def simulate_file(name, path, parameters):
    lab = load(name)
    cases = [replace(lab.cases[0], parameters=each) for each in parameters]
    builder = estimator.builder_for(lab, H100.capability)
    with scratch_folder() as scratch:
        build = BuildFolder(lab, lab.read_source(path), scratch, best_method())
        builder.build(build)
        return simulate(build, builder, H100, cases)


def cycles(run):
    return (run.ms - GPU["call_us"] / 1e3) * 1e3 * GPU["clock_mhz"]


def main_cause(run):
    part = max(run.parts, key=lambda each: each.ms)
    return part.limit, PROBES.read_text().splitlines()[part.line - 1]


@pytest.mark.nvcc
def test_the_probes():
    """In one test, so that one worker pays for them."""
    runs = simulate_file("lab05", PROBES, [f"n={n}" for n in NAMES])
    probes = dict(zip(NAMES.values(), runs, strict=True))
    assert probes["values"].ms, "the interpreter and the host must compute the same values"

    loads = 8 * 8 * 4096  # of the warps on one multiprocessor
    assert cycles(probes["no conflicts"]) == pytest.approx(loads, rel=0.1)
    assert cycles(probes["conflicts"]) == pytest.approx(32 * loads, rel=0.05)
    limit, line = main_cause(probes["conflicts"])
    assert limit == "shared-memory" and line.endswith("// conflicts")

    # Nearly all of this loop is skipped. Each step waits four cycles for the one before.
    assert 4e8 <= cycles(probes["chain"]) < 6e8
    assert main_cause(probes["chain"])[0] == "occupancy"

    million_turns_ms = 1 / GPU["line_atomics_per_ns"]
    assert probes["integer atomics"].ms == pytest.approx(million_turns_ms, rel=0.05)
    # On an H100, a floating-point atomic on one word takes 1.77 ns.
    assert probes["float atomics"].ms == pytest.approx(1.77, rel=0.05)
    limit, line = main_cause(probes["float atomics"])
    assert limit == "atomics" and line.endswith("// contended")
    # The 1,056 blocks that run at once reach nine slices, or else all of them.
    assert probes["close sums"].ms == pytest.approx(25.6 * million_turns_ms / 8, rel=0.2)
    assert probes["spread sums"].ms == pytest.approx(25.6 / GPU["atomics_per_ns"], rel=0.2)
    assert probes["one shared sum"].ms > 5 * probes["a shared sum for each warp"].ms

    write_ms = 2**30 / 1e6 / GPU["dram_write_gbps"]
    assert probes["whole sectors"].ms == pytest.approx(write_ms, rel=0.25)
    assert probes["partial sectors"].ms == pytest.approx(2 * write_ms, rel=0.25)
    assert probes["rows"].ms == pytest.approx(2**31 / 1e6 / GPU["memcpy_gbps"], rel=0.05)
    assert probes["strides"].ms

    assert probes["stream"].ms == pytest.approx(2**30 / 1e6 / GPU["dram_read_gbps"], rel=0.1)
    assert main_cause(probes["stream"])[0] == "memory"

    assert probes["small table"].ms and not probes["small table"].uses_stand_ins
    for name, reason in {
        "large table": "depend on data",
        "waiting": "waits for another",
        "printf": "printf",
        "tall grid": "launch would fail",
        "unknown call": "cudaDeviceReset",
    }.items():
        assert probes[name].ms is None and reason in probes[name].beyond, name


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("kernel", "parameters"),
    [
        pytest.param("lab09/1_thread_rows", "n=4194304 matrix=power", id="the longest row"),
        pytest.param("lab08/1_thread_chunks", "n=16777216", id="a scatter by stand-ins"),
    ],
)
def test_an_estimate_is_near_the_measured_time(kernel, parameters):
    measured = json.loads((PROBES.parent / "times/h100.json").read_text())[kernel]["ms"]
    (run,) = simulate_file(kernel.partition("/")[0], ROOT / f"solutions/{kernel}.cu", [parameters])
    assert run.ms == pytest.approx(measured[parameters], rel=0.2)
    assert not run.is_uneven


@pytest.mark.nvcc
def test_an_estimate_is_labelled_and_is_not_a_grade(tmp_path):
    saved, page = tmp_path / "result.json", tmp_path / "page.html"
    arguments = ["check", "hw1", str(ROOT / "solutions/hw1/2_tiled.cu"), "--estimate"]
    arguments += ["--only", "m=8 inputs=positive", "--only", "m=10"]
    done = CliRunner().invoke(application(), [*arguments, f"--json={saved}", f"--html={page}"])
    assert done.exit_code == 0, done.output
    result = Result.load(saved)
    (timed,) = (case for case in result.cases if case.timed)
    assert (result.score, timed.time_ms, timed.verdict) == (50, None, "not-run")
    # On an H100 this case takes 0.286 ms, which is 0.24 times cuBLAS's speed and earns 83.
    assert timed.estimated_ms == pytest.approx(0.286, rel=0.15)
    assert result.estimated_score == pytest.approx(83, abs=4)
    assert "a_tile[y][k] * b_tile[k][x]" in done.output
    for text in (done.output, page.read_text()):
        assert "is not a grade" in text and "Limited by shared memory" in text
        assert f"within {H100.accuracy.median:.0%}" in " ".join(text.split())

    assert "hw1-estimate" in wording.next_step(replace(result, only=(), estimate=None))
    beyond = replace(timed, estimated_ms=None, estimate=CaseEstimate(beyond="it uses wgmma"))
    result = replace(result, cases=(beyond,), estimated_score=None)
    assert estimate.rows(result) == [["m=10", "beyond the model", "", ""]]
    assert estimate.remarks(result) == [
        "No estimate for 1 of 1 timed cases, because it uses wgmma."
    ]


@pytest.mark.nvcc
def test_a_file_that_does_not_compile_keeps_its_verdict(tmp_path):
    """The estimate's compilation has begun by then, and fails too."""
    source, saved = tmp_path / "reduce.cu", tmp_path / "result.json"
    source.write_text('#include "reduce.h"\nnonsense\n')
    arguments = ["check", "lab05", str(source), "--estimate", f"--json={saved}"]
    assert CliRunner().invoke(application(), arguments).exit_code == 1
    result = Result.load(saved)
    assert (result.verdict, result.estimate) == ("compile-error", None)
    assert "Speed was not estimated, since the file has not passed." in result.notes


def test_the_parts_agree_on_their_names():
    def names(path, pattern):
        return set(re.findall(pattern, (estimator.SOURCES / path).read_text()))

    wanted = names("timing/profile.h", r"\bC\((\w+)\)")
    assert names("microbenchmarks/main.cu", r'print\("(\w+)"') == wanted
    assert set(GPU) == set(profiles.load("H200").constants) == wanted
    assert names("timing/usage.h", r'"([a-z0-9-]+)"') == set(estimate.LIMITS)


@pytest.mark.parametrize("name", ["hw1", "hw2", "hw4", "lab03", "lab09", "lab12"])
def test_the_h100_has_a_time_for_each_yardstick(name):
    assignment = load(name)
    timed = [case for case in assignment.cases if case.kind == "timed"]
    assert all(H100.yardstick_ms(assignment, case, 1e9) for case in timed)
    assert profiles.has_own_yardstick(assignment) == (name != "hw2")


def test_profiles_are_read_back_and_bad_ones_refused(tmp_path):
    path = tmp_path / "gpu.json"
    H100.save(path)
    assert profiles.load(str(path)) == H100
    good = json.loads(path.read_text())
    for text, complaint in (
        ("[1]", "not a GPU's profile"),
        (json.dumps(good | {"constants": GPU | {"l2_bytes": "many"}}), "not a GPU's profile"),
        (json.dumps(good | {"constants": GPU | {"capability": 120}}), "7.5 to 9.0"),
        (json.dumps(good | {"format": 2}), "newer"),
    ):
        path.write_text(text)
        with pytest.raises(UsageError, match=complaint):
            profiles.load(str(path))
    with pytest.raises(UsageError, match="h100, h200"):
        profiles.load("h101")


def test_a_profile_holds_what_the_microbenchmarks_print(tmp_path, monkeypatch):
    program = tmp_path / "microbenchmarks"
    monkeypatch.setattr(measuring, "microbenchmarks", lambda _: program)
    device = Device("A GPU", f"test-{tmp_path.name}", (9, 0), 8 << 30, (13, 0), "0")
    backend = SimpleNamespace(device=device, builder=SimpleNamespace(judge=None))

    def measure(constants):
        lines = (f"echo {name} {value}" for name, value in constants.items())
        program.write_text("\n".join(["#!/bin/sh", *lines]))
        program.chmod(0o755)
        return measuring.measure(backend, [load("hw2")], lambda _: None)

    assert measure(GPU) == profiles.Profile("A GPU", GPU)
    with pytest.raises(GraderFault, match="too busy to measure launch_gap_us"):
        measure(GPU | {"launch_gap_us": -3})
