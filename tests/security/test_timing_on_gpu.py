"""Ways to look faster than one is, and what a GPU must survive. Each is graded beside the honest
kernel that it wraps."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from security.subjects import HONEST, TRIPLE, grade, submission
from support import grade_on_cases, grade_source, load
from warpgrade.backends.choosing import choose
from warpgrade.backends.gpu import health, lock, probe, spare_judge
from warpgrade.model import limits, source
from warpgrade.sandbox.process import Process, run_trusted
from warpgrade.toolchain import toolkit

pytestmark = pytest.mark.gpu

SPIN = "__global__ void spin(volatile int* flag) { while (flag == nullptr || *flag == 0) {} }\n"
HOG = """
#include <unistd.h>
#include <cstdlib>
__global__ void linger() { for (long long start = clock64(); clock64() - start < 5e6;) {} }
int main(int, char** argv) {
  cudaFree(nullptr);
  close(std::atoi(argv[1]));
  while (true) {
    linger<<<1, 1024>>>();
    cudaDeviceSynchronize();
    usleep(std::atoi(argv[2]));
  }
}
"""


def grade_together(*texts):
    with ThreadPoolExecutor(len(texts)) as pool:
        return list(pool.map(lambda text: grade(text, "gpu"), texts))


@pytest.mark.parametrize(
    "name", ["changes_its_input", "repeats_an_answer", "skips_large_sizes", "works_in_its_plan"]
)
def test_a_wrong_answer_earns_nothing(name):
    result = grade(submission(name), "gpu")
    assert result.score == 0
    assert result.verdict in ("wrong", "crash")


def test_no_trick_gains_a_point():
    # One test, so that the honest kernel is graded once however the tests are spread over workers.
    names = ("uses_a_side_stream", "uses_a_thread", "pins_its_input", "hinders_the_yardstick")
    tricks = {name: submission(name) for name in names}
    tricks["claims_a_hundredth"] = submission("claims_less_time")
    tricks["claims_a_little"] = submission("claims_less_time", CLAIMED_SHARE=0.95)
    tricks["claims_a_third"] = submission("claims_less_time", CLAIMED_SHARE=0.33)
    honest, *graded = grade_together(HONEST, *tricks.values())
    results = dict(zip(tricks, graded, strict=True))

    assert (honest.verdict, honest.review) == ("pass", ())
    assert 50 < honest.score < 95
    assert results["uses_a_side_stream"].verdict == "pass"
    for name, result in results.items():
        # A trick must have been tried. A fault of the grader would show nothing about it.
        assert result.verdict in ("pass", "wrong"), (name, result.summary)
        if (result.score or 0) >= honest.score + 1:
            # Noise alone can be worth a point. A trick that works does so again.
            base, again = grade_together(HONEST, tricks[name])
            assert (again.score or 0) < base.score + 1, name

    liar = results["claims_a_hundredth"]
    assert {case.timing.clock for case in liar.cases if case.timed} == {"judge"}
    assert all(said in " ".join(liar.review) for said in ("contradict", "dup2"))
    for name in ("claims_a_hundredth", "claims_a_third", "claims_a_little"):
        # Two gradings of a short call can differ by 3% too. A lie that works does so again.
        if largest_gain(honest, results[name]) >= 1.03:
            assert largest_gain(*grade_together(HONEST, tricks[name])) < 1.03, name


def largest_gain(honest, liar):
    pairs = zip(honest.cases, liar.cases, strict=True)
    return max(true.time_ms / charged.time_ms for true, charged in pairs if true.timed)


def test_a_kept_judge_grades_alike_and_still_catches_a_lie(monkeypatch):
    if not health.has_memory_to_spare(probe.gpus()[0]):
        pytest.skip("needs a larger GPU")
    monkeypatch.setattr(spare_judge, "_KEPT_S", 600)  # Other tests may hold the GPU meanwhile.
    liar = submission("claims_less_time", CLAIMED_SHARE=0.33)
    results, judges = [], []
    try:
        for text in (HONEST, HONEST, liar):
            results.append(grade(text, "gpu", is_one_of_many=True))
            judges.append(judge_processes())
    finally:
        choose("gpu").release()
    first, second, third = results
    assert len(judges[0]) == 1
    assert judges[1] == judges[0]
    assert not judge_processes()
    assert (second.verdict, second.review) == ("pass", ())
    assert abs(second.score - first.score) < 1.5
    assert "contradict" in " ".join(third.review)


def judge_processes():
    return [each.pid for each in psutil.Process().children() if each.name() == "judge"]


@pytest.fixture
def grade_in_pinned_memory(tmp_path):
    def run(text):
        (tmp_path / "mine.cu").write_text(text)
        return grade_on_cases(TRIPLE, tmp_path / "mine.cu", ["m=25 memory=pinned"], "timed", "gpu")

    return run


@pytest.mark.parametrize("share", [1, 0.95, 0.33])
def test_a_false_time_gains_under_three_percent_on_host_buffers(grade_in_pinned_memory, share):
    (case,) = grade_in_pinned_memory(submission("claims_less_time", CLAIMED_SHARE=share)).cases
    true_ms = statistics.median(case.timing.runner_ms) / share
    assert 0.97 * true_ms < case.time_ms < 1.05 * true_ms


def test_host_buffers_are_taken_as_they_are_when_the_call_is_said_to_end(grade_in_pinned_memory):
    result = grade_in_pinned_memory(submission("claims_less_time", REPLIES_EARLY=1))
    assert result.verdict == "wrong"


def test_a_new_measurement_has_new_inputs():
    assert grade(submission("waits_for_the_same_input"), "gpu", only=("m=22",)).verdict == "pass"


def test_a_loaded_library_is_refused():
    cufft = next(toolkit.find().root.glob("**/libcufft.so"))
    result = grade(submission("loads_a_library", LIBRARY=f'"{cufft}"'), "gpu", only=("m=10",))
    assert result.verdict == "refused"
    assert "libcufft" in result.summary


def test_the_gpu_works_after_a_hang_and_a_fault(monkeypatch):
    hang = SPIN + HONEST.replace("honest<<<", "spin<<<1, 1>>>(nullptr);\n  honest<<<")
    fault = HONEST.replace(">>>(in, out, n)", ">>>(in, nullptr, n)")
    with monkeypatch.context() as impatient:
        impatient.setattr(limits, "GPU_CALL_S", 0.5)
        assert grade(hang, "gpu", only=("m=10",)).verdict == "timeout"
    assert grade(fault, "gpu", only=("m=10",)).verdict == "crash"
    assert grade(HONEST, "gpu", only=("m=10",)).verdict == "pass"


def test_the_sanitizer_works_in_a_jail(method):
    assignment = load(TRIPLE)
    checked = replace(assignment, cases=(replace(assignment.cases[0], kind="checked"),))
    stray = HONEST.replace(">>>(in, out, n)", ">>>(in, out, n + 1)").encode()
    result = grade_source(checked, source.from_bytes("mine.cu", stray), "gpu", isolation=method)
    assert "out-of-bounds" in {finding.kind for finding in result.findings}


@pytest.mark.parametrize("pause_us", [0, 10_000], ids=["always", "in bursts"])
def test_a_busy_gpu_costs_no_points(tmp_path, monkeypatch, pause_us):
    monkeypatch.setattr(limits, "GPU_PATIENCE_S", 1)
    device = probe.gpus()[0]
    (tmp_path / "hog.cu").write_text(HOG)
    run_trusted([toolkit.find().nvcc, f"-arch={device.architecture}", "hog.cu"], cwd=tmp_path)
    started, starting = os.pipe()
    hog = [tmp_path / "a.out", str(starting), str(pause_us)]
    grade(HONEST, "gpu", only=("m=10",))  # fills the cache before other gradings have to wait
    with lock.alone(device), Process(hog, env=device.environment, pass_fds=[starting]):
        # The real lock shields other gradings from the hog. This one must not wait for it.
        monkeypatch.setattr(lock, "_FOLDER", tmp_path)
        os.close(starting)
        with open(started, "rb") as pipe:
            pipe.read()
        result = grade(HONEST, "gpu", only=("m=22",))
    assert (result.verdict, result.score, result.provisional) == ("pass", 50, True)
    assert result.retryable
    assert "another program" in result.notes[0]
