"""A fault of the machine is named, and costs nobody points."""

import fcntl
import json
import os
import time
import uuid
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pynvml
import pytest

from security.subjects import HERE, HONEST, TRIPLE
from support import load
from warpgrade.backends.emulator.checker import session_config
from warpgrade.backends.gpu import health, lock, queues, timing
from warpgrade.backends.gpu.probe import Device
from warpgrade.backends.running.replies import CaseReply, Comparison, Measurement, Work
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.backends.running.session import Session
from warpgrade.backends.running.state import GradingState
from warpgrade.grading.scoring import score_groups
from warpgrade.model import source
from warpgrade.sandbox import compiler
from warpgrade.sandbox.process import run_trusted
from warpgrade.toolchain import toolkit
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.emulator_builder import EmulatedBuilder

DEVICE = Device("Test GPU", uuid.uuid4().hex, (9, 0), 1 << 34, (13, 0), "0")
UNTIMED = CaseReply("pass", "", Work(0, 1e6, 0), Comparison(0, 0, 0, 0, "", "", (), ()))


def measured(time_ms=1, belief="believed", yardstick_ms=0.5, call_noise=0, yardstick_noise=0):
    figures = (time_ms, belief, yardstick_ms, call_noise, yardstick_noise)
    return replace(UNTIMED, measurement=Measurement(*figures, (), (), (), None, None))


STEADY = measured()
BUSY = CaseReply("busy")
VARYING = measured(9, call_noise=0.2)
UNSTEADY = measured(9, yardstick_noise=0.2)
FALSE = measured(4, "contradicted")


class Scripted(timing.TimingExecutor):
    """Its judge gives the replies listed to timed requests, and then repeats the last."""

    def __init__(self, *replies, busy_watches=0):
        self.assignment = load(TRIPLE)
        cases = [case for case in self.assignment.cases if case.is_timed]
        super().__init__(GradingState(cases, 1, {}), None, DEVICE, self.assignment.speed)
        self.replies = list(replies)
        self.busy_watches = busy_watches
        self.asked = []
        self.has_earlier_calibration = False
        self.judge = SimpleNamespace(calibration_period=(0, 0))

    def ready(self):
        return self

    def end(self, _=0):
        self.asked.append("end")
        self._yardstick_ms, self.has_earlier_calibration = {}, False

    def gpu_is_busy(self, _):
        self.busy_watches -= 1
        return self.busy_watches >= 0

    def calibrate(self):
        self.asked.append("calibrate")

    def time_yardstick(self, _):
        self.asked.append("yardstick")
        return 0.5

    def ask(self, request, _=None):
        self.asked.append("case")
        if not request.timing:
            return UNTIMED
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    def times(self):
        self.run(self.state.cases)
        return [case.time_ms for case in self.state.case_results()]


@pytest.fixture(autouse=True)
def quiet_gpu(monkeypatch):
    monkeypatch.setattr(timing.time, "sleep", lambda _: None)
    monkeypatch.setattr(health, "_reasons", lambda _: 0)


@pytest.mark.parametrize("trouble", [BUSY, VARYING, UNSTEADY, FALSE, measured(9, "undecided")])
def test_passing_trouble_causes_a_new_measurement(trouble):
    executor = Scripted(trouble, STEADY, busy_watches=3)
    assert executor.times() == [1, 1]
    assert not executor.state.review + executor.state.doubts()


@pytest.mark.parametrize(
    ("replies", "busy_watches", "reasons", "said"),
    [
        ([BUSY], 0, 0, "another program"),
        ([STEADY], 10**6, 0, "another program"),
        ([UNSTEADY], 0, 0, "unsteady"),
        ([STEADY], 0, pynvml.nvmlClocksEventReasonHwSlowdown, "slowing itself down"),
    ],
)
def test_lasting_trouble_leaves_speed_open_and_correctness_earned(
    replies, busy_watches, reasons, said, monkeypatch
):
    monkeypatch.setattr(health, "_reasons", lambda _: reasons)
    executor = Scripted(*replies, busy_watches=busy_watches)
    assert executor.times() == [None, None]
    state = executor.state
    (group,) = score_groups(executor.assignment, state.case_results(), correctness_only=False)
    assert (group.correctness, group.speed, state.retryable) == (50, None, True)
    assert said in state.doubts()[0]


def test_code_whose_own_times_vary_gets_a_final_time():
    executor = Scripted(VARYING)
    assert executor.times() == [9, 9]
    assert not executor.state.doubts()
    assert "varies" in executor.state.notes[0]


@pytest.mark.parametrize(
    ("reasons", "yardstick_ms"), [(0, 0.5), (pynvml.nvmlClocksEventReasonSwThermalSlowdown, 0.8)]
)
def test_a_slower_yardstick_counts_only_on_a_laptop_that_has_warmed_up(
    reasons, yardstick_ms, monkeypatch
):
    monkeypatch.setattr(health, "_reasons", lambda _: reasons)
    executor = Scripted(measured(yardstick_ms=0.8))
    assert executor.times() == [1, 1]
    assert {case.yardstick_ms for case in executor.state.case_results()} == {yardstick_ms}


def test_a_false_time_is_replaced_and_flagged():
    executor = Scripted(STEADY, FALSE)
    assert executor.times() == [1, 4]
    assert "contradict" in executor.state.review[0]


def test_yardsticks_are_measured_before_any_student_code_runs():
    executor = Scripted(STEADY)
    executor.times()
    assert executor.asked == ["calibrate", "yardstick", "yardstick", "case", "case"]


def test_an_earlier_runners_calibration_serves_until_it_would_blame_someone():
    executor = Scripted(STEADY, FALSE, STEADY)
    executor.has_earlier_calibration = True
    assert executor.times() == [1, 1]
    before, after = " ".join(executor.asked).split(" end ")
    assert (before, after) == ("yardstick yardstick case case", "calibrate yardstick case")
    assert not executor.state.review


@pytest.mark.parametrize("was_running", [True, False])
def test_a_calibration_does_not_serve_code_that_could_have_slowed_it(was_running):
    executor = Scripted(STEADY)
    with executor.state.using_host():
        during = time.monotonic()
    start = during if was_running else time.monotonic() + 1
    executor.has_earlier_calibration, executor.judge.calibration_period = True, (start, start + 1)
    assert executor.times() == [1, 1]
    assert ("calibrate" in executor.asked) == was_running


def test_a_judge_serves_one_runner_after_another(tmp_path):
    builder, assignment = EmulatedBuilder(), load(TRIPLE)
    request, judge, statuses = CaseRequest(assignment.cases[0], 1, 20), None, []
    for number, text in enumerate([HONEST, HONEST.replace("out, n)", "out, n - 1)"), HONEST]):
        (folder := tmp_path / str(number)).mkdir()
        build = BuildFolder(assignment, source.from_bytes("a.cu", text.encode()), folder, "none")
        build.compile(builder)
        build.link(builder)
        with Session(session_config(build, builder, "plain"), judge) as session:
            session.open()
            statuses.append(session.run(request).status)
            judge = session.release_judge()
        assert not session.runner.family()
    judge.stop()
    assert statuses == ["pass", "wrong", "pass"]


@pytest.mark.parametrize(
    ("text", "has_one_queue"),
    [
        ("#include <iostream>\n// the stream of data", True),
        ("cudaStream_t copies;", False),
        ("cuda::stream copies;", False),
        ("cudaGraphLaunch(graph, 0);", False),
    ],
)
def test_only_code_without_streams_gets_one_queue(tmp_path, text, has_one_queue):
    build = BuildFolder(load(TRIPLE), source.from_bytes("a.cu", text.encode()), tmp_path, "none")
    assert (queues.environment(build) == queues.ONE) == has_one_queue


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
    ("gigabytes", "said"),
    [(4, "has 4 GB, and the large cases need 8"), (16, "cannot build for sm_80")],
)
def test_a_gpu_that_cannot_be_used_leaves_the_grading_to_the_emulator(
    warpgrade, newer_toolkit, tmp_path, gigabytes, said
):
    # This nvcc is old enough for the driver, and fails to compile anything.
    nvcc = Path(newer_toolkit["NVCC"])
    nvcc.write_text(nvcc.read_text().replace("13.0", "12.4"))
    variables = {**newer_toolkit, "FAKE_GPU_GB": str(gigabytes)}
    del variables["WARPGRADE_CACHE"]
    assert warpgrade("check", "triple", "--json", tmp_path / "result.json", **variables).ok
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["backend"], result["score"]) == ("cpu", 50)
    assert said in result["notes"][0]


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
