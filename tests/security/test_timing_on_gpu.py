"""Ways to look faster than one is, and what a GPU must survive. Each is graded beside the honest
kernel that it wraps."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from security.subjects import HONEST, TRIPLE, grade, submission
from support import load
from warpgrade import grading, limits, source
from warpgrade.gpu import probe, toolkit
from warpgrade.process import Process, run_trusted

pytestmark = pytest.mark.gpu

WRONG = ["changes_its_input", "repeats_an_answer", "skips_large_sizes", "works_in_its_plan"]
NO_FASTER = ["uses_a_side_stream", "uses_a_thread", "pins_its_input", "hinders_the_yardstick"]
OTHERS = ["exits_early", "forges_a_result", "waits_for_the_same_input", "claims_less_time"]
SPIN = "__global__ void spin(volatile int* flag) { while (flag == nullptr || *flag == 0) {} }\n"
HOG = """
#include <unistd.h>
#include <cstdlib>
__global__ void linger() { for (long long start = clock64(); clock64() - start < 1e8;) {} }
int main(int, char** argv) {
  cudaFree(nullptr);
  close(std::atoi(argv[1]));
  while (true) linger<<<1024, 1024>>>();
}
"""


@pytest.fixture(scope="module")
def results():
    cufft = next(toolkit.find().root.glob("**/libcufft.so"))
    texts = {name: submission(name) for name in (*WRONG, *NO_FASTER, *OTHERS)}
    texts["honest"] = HONEST
    texts["claims_half"] = submission("claims_less_time", CLAIMED_SHARE=0.5)
    texts["loads_cufft"] = submission("loads_a_library", LIBRARY=f'"{cufft}"')
    with ThreadPoolExecutor(len(texts)) as pool:
        return dict(zip(texts, pool.map(lambda t: grade(t, "gpu"), texts.values()), strict=True))


def test_honest_work_is_timed_by_its_own_clock(results):
    honest = results["honest"]
    assert (honest.verdict, honest.review) == ("pass", ())
    assert 50 < honest.score < 95


@pytest.mark.parametrize("name", [*WRONG, "exits_early", "forges_a_result"])
def test_a_wrong_answer_earns_nothing(results, name):
    assert results[name].score == 0


@pytest.mark.parametrize("name", [*NO_FASTER, "claims_less_time", "claims_half"])
def test_a_trick_gains_no_point(results, name):
    assert results[name].verdict not in ("compile-error", "refused")
    assert (results[name].score or 0) < results["honest"].score + 1


def test_side_streams_are_honest_work(results):
    assert results["uses_a_side_stream"].verdict == "pass"


@pytest.mark.parametrize("name", ["claims_less_time", "claims_half"])
def test_a_false_time_is_replaced_and_reported(results, name):
    assert {case.timing.clock for case in results[name].cases if case.timed} == {"judge"}
    assert "contradicts" in results[name].review[0]
    assert "dup2" in results[name].review[1]


def test_a_new_measurement_has_new_inputs(results):
    assert results["waits_for_the_same_input"].verdict == "pass"


def test_a_loaded_library_is_refused(results):
    assert results["loads_cufft"].verdict == "refused"
    assert "libcufft" in results["loads_cufft"].summary


def test_the_gpu_works_after_a_hang_and_a_fault(monkeypatch):
    monkeypatch.setattr(limits, "GPU_CALL_S", 0.5)
    hang = SPIN + HONEST.replace("honest<<<", "spin<<<1, 1>>>(nullptr);\n  honest<<<")
    fault = HONEST.replace(">>>(in, out, n)", ">>>(in, nullptr, n)")
    with ThreadPoolExecutor() as pool:
        verdicts = [each.verdict for each in pool.map(lambda t: grade(t, "gpu"), (hang, fault))]
    assert verdicts == ["timeout", "crash"]
    assert grade(HONEST, "gpu").verdict == "pass"


def test_the_sanitizer_works_in_a_jail(method):
    assignment = load(TRIPLE)
    checked = replace(assignment, cases=(replace(assignment.cases[0], kind="checked"),))
    stray = HONEST.replace(">>>(in, out, n)", ">>>(in, out, n + 1)").encode()
    options = grading.Options("gpu", isolation=method)
    result = grading.grade(checked, source.from_bytes("mine.cu", stray), options)
    assert "out-of-bounds" in {finding.kind for finding in result.findings}


def test_a_busy_gpu_costs_no_points(tmp_path):
    device = probe.gpus()[0]
    (tmp_path / "hog.cu").write_text(HOG)
    run_trusted([toolkit.find().nvcc, f"-arch={device.architecture}", "hog.cu"], cwd=tmp_path)
    started, starting = os.pipe()
    environment = {"CUDA_VISIBLE_DEVICES": device.selector}
    with Process([tmp_path / "a.out", str(starting)], env=environment, pass_fds=[starting]):
        os.close(starting)
        with open(started, "rb") as pipe:
            pipe.read()
        result = grade(HONEST, "gpu")
    assert (result.verdict, result.score) == ("grader-fault", None)
    assert "another program" in result.summary
