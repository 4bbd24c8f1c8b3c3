"""A GPU prints the recorded values, and compute-sanitizer gives each case its stated verdict."""

import signal

import pytest

from conformance import on_gpu, suite
from warpgrade.gpu import probe, sanitizer

RUN = [case for case in suite.CASES if on_gpu.tools_for(case)]
# The grader reads no crash from the sanitizer. A bad argument it blames on the kernel, where the
# emulator blames the launch.
LOCATED = [
    case
    for case in suite.CASES
    if case.on_gpu in on_gpu.TOOLS
    and case.findings[0].kind != "crash"
    and case.name != "device_variable_as_an_argument"
]


def name_of(case):
    return f"{case.name}-{case.on_gpu or 'clean'}"


@pytest.fixture(scope="module")
def runs(request):
    """The runs of all selected cases, made in parallel."""
    if probe.gpus()[0].capability < (8, 0):
        pytest.skip("warp reductions and asynchronous copies need compute capability 8.0")
    tests = [item for item in request.session.items if item.path == request.path]
    chosen = {test.callspec.params["case"] for test in tests if hasattr(test, "callspec")}
    return on_gpu.run_cases([case for case in suite.CASES if case in chosen])


@pytest.mark.nvcc
def test_nvcc_accepts_every_case():
    assert on_gpu.build("sm_90").is_file()


@pytest.mark.gpu
@pytest.mark.parametrize("case", RUN, ids=name_of)
def test_verdict_and_values(runs, case):
    statuses = {"crash": -signal.SIGSEGV, **dict.fromkeys(on_gpu.TOOLS, on_gpu.OBJECTED)}
    for tool in on_gpu.tools_for(case):
        done = runs[case.name, tool]
        assert done.returncode == statuses.get(case.on_gpu, 0), f"{tool}: {done.output[-2000:]}"
        assert not suite.differences(case, done.output)


@pytest.mark.gpu
@pytest.mark.parametrize("case", LOCATED, ids=name_of)
def test_the_sanitizer_finds_the_same_kind_on_the_same_line(runs, case):
    (expected,) = case.findings
    # To a GPU, host memory is just out of bounds.
    kind = "out-of-bounds" if expected.kind == "host-pointer" else expected.kind
    findings = list(sanitizer.read_log(runs[case.name, case.on_gpu].output, case.source.name))
    lines = {expected.line, expected.other_line} - {None}
    assert any(each.kind == kind and each.line in lines for each in findings), findings
