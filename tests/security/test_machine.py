"""A fault of the machine is named, and costs nobody points."""

import fcntl
import json
import os
import uuid
from pathlib import Path

import pytest

from security.subjects import HERE, TRIPLE
from support import load
from warpgrade import compiler
from warpgrade.errors import GraderFault
from warpgrade.gpu import health, lock, toolkit
from warpgrade.gpu.probe import Device
from warpgrade.process import run_trusted
from warpgrade.running import timing
from warpgrade.running.session import Reply
from warpgrade.running.sheet import Sheet

DEVICE = Device("Test GPU", uuid.uuid4().hex, (9, 0), 1 << 34, (13, 0), "0")
STEADY = {
    **dict.fromkeys(("mse", "nrmse", "norm_used", "worst", "flops", "noise"), "0"),
    **dict.fromkeys(("runner_samples", "judge_samples", "yardstick_samples"), "1,1,1"),
    "status": "pass",
    "overrun": "",
    "modified": "",
    "bytes": "1e6",
    "believed": "1",
    "time_ms": "1",
    "judge_time_ms": "4",
    "yardstick_ms": "0.5",
}
BUSY = {"status": "busy"}
NOISY = {**STEADY, "noise": "0.2", "time_ms": "9"}
FALSE = {**STEADY, "believed": "0"}


class ScriptedLane(timing.TimingLane):
    """Its judge gives the replies listed, and then repeats the last."""

    def __init__(self, *replies):
        assignment = load(TRIPLE)
        cases = [case for case in assignment.cases if case.is_timed]
        super().__init__(Sheet(cases, 1, None), None, DEVICE, assignment.speed)
        self.replies = list(replies)
        self.asked = []

    def ready(self):
        return self

    def ask(self, request, _=None):
        self.asked.append(request if isinstance(request, str) else "case")
        if isinstance(request, str):
            return Reply("ready", {"yardstick_ms": "0.5"})
        return Reply("result", self.replies.pop(0) if len(self.replies) > 1 else self.replies[0])

    def times(self):
        self.run(self.sheet.cases)
        return [case.time_ms for case in self.sheet.case_results()]


@pytest.fixture(autouse=True)
def quiet_gpu(monkeypatch):
    monkeypatch.setattr(timing, "_PAUSE_S", 0)
    monkeypatch.setattr(health, "is_throttled", lambda _: False)


@pytest.mark.parametrize("trouble", [BUSY, NOISY, FALSE], ids=["busy", "noisy", "contradicted"])
def test_passing_trouble_causes_a_new_measurement(trouble):
    lane = ScriptedLane(trouble, STEADY)
    assert lane.times() == [1, 1]
    assert not lane.sheet.review


@pytest.mark.parametrize(("trouble", "said"), [(BUSY, "another program"), (NOISY, "vary by 20%")])
def test_lasting_trouble_is_the_graders_fault(trouble, said):
    with pytest.raises(GraderFault, match=said):
        ScriptedLane(trouble).times()


def test_a_throttled_gpu_is_the_graders_fault(monkeypatch):
    monkeypatch.setattr(health, "is_throttled", lambda _: True)
    with pytest.raises(GraderFault, match="slowing itself down"):
        ScriptedLane(STEADY).times()


def test_one_false_time_puts_every_case_on_the_judges_clock():
    lane = ScriptedLane(STEADY, FALSE)
    assert lane.times() == [4, 4]
    assert "contradicts" in lane.sheet.review[0]


def test_yardsticks_are_measured_before_any_student_code_runs():
    lane = ScriptedLane(STEADY)
    lane.times()
    assert lane.asked == ["calibrate", "yardstick", "yardstick", "case", "case"]


def test_timing_shuts_out_every_other_user_of_the_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_FOLDER", tmp_path)
    with lock.alone(DEVICE):
        locks = list(tmp_path.iterdir())
        assert locks
        for path in locks:
            assert path.stat().st_mode & 0o004, "any user must be able to wait for it"
            descriptor = os.open(path, os.O_RDONLY)
            with pytest.raises(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.close(descriptor)


@pytest.fixture
def newer_toolkit(tmp_path):
    """The variables that give a machine CUDA 13.0 over a driver for 12.4."""
    library = tmp_path / "libcuda.so.1"
    run_trusted([compiler.cxx(), "-shared", "-fPIC", HERE / "fake_driver.cpp", "-o", library])
    nvcc = tmp_path / "nvcc"
    nvcc.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "Cuda, release 13.0, V13.0.0"\n')
    nvcc.chmod(0o755)
    cache = tmp_path / "cache"
    return {"LD_LIBRARY_PATH": str(tmp_path), "NVCC": str(nvcc), "WARPGRADE_CACHE": str(cache)}


def test_a_toolkit_newer_than_the_driver_is_not_a_zero(warpgrade, newer_toolkit, tmp_path):
    saved = tmp_path / "result.json"
    done = warpgrade("check", "triple", "--backend", "gpu", "--json", saved, **newer_toolkit)
    result = json.loads(saved.read_text())
    assert (done.returncode, result["verdict"], result["score"]) == (2, "grader-fault", None)
    assert "driver supports only 12.4" in result["summary"]

    done = warpgrade("doctor", **newer_toolkit)
    assert done.returncode == 1
    assert "Update the driver" in done.output


@pytest.mark.parametrize(
    ("variables", "fix"),
    [
        ({"CXX": "no-such-compiler"}, "apt install g++"),
        ({"WARPGRADE_CACHE": str(Path(__file__) / "cache")}, "Set WARPGRADE_CACHE"),
    ],
)
def test_the_doctor_gives_the_fix(warpgrade, variables, fix):
    done = warpgrade("doctor", **variables)
    assert done.returncode == 1
    assert fix in done.output


def test_the_doctor_needs_no_gpu_and_no_toolkit(warpgrade):
    done = warpgrade("doctor", CUDA_VISIBLE_DEVICES="")
    assert done.ok or "Boost.Context is not installed" in done.output
    assert "nvcc was not found" in done.output


@pytest.mark.gpu
def test_the_doctor_tries_the_gpu(warpgrade):
    done = warpgrade("doctor", NVCC=str(toolkit.find().nvcc))
    assert done.ok, done.output
    assert "found a planted error" in done.output
