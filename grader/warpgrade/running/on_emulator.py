"""Grades on the emulator: values in the fast build and, beside it, findings in the checked one."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor

from warpgrade import limits
from warpgrade.building.emulated import EmulatedBuilder
from warpgrade.building.native import NativeBuilder
from warpgrade.building.submission import Submission
from warpgrade.cases import Case
from warpgrade.emulator import coverage, findings, toolchain
from warpgrade.errors import Rejected
from warpgrade.gpu import toolkit
from warpgrade.running.checkers import CheckerLane, Checkers
from warpgrade.running.lane import COMPARED, Lane
from warpgrade.running.session import Launch, Log, order
from warpgrade.running.sheet import Sheet

# The checks slow a kernel down by much more than this, but their cases are the smallest.
_CHECKED_PATIENCE = 3


def grade(submission: Submission, sheet: Sheet) -> None:
    builder = EmulatedBuilder()
    sheet.toolchain = builder.versions
    sheet.progress("Building the harness")
    launch = functools.partial(
        Launch,
        builder.judge(submission.assignment),
        builder.runner(),
        jail=submission.run_jail(builder, gpu=False),
    )

    def with_log(checked: bool) -> Launch:
        log = Log()
        memory = "separate" if checked else "mirrored"
        env = toolchain.environment(checked, log.descriptor)
        return launch(submission.library(checked), memory=memory, env=env, log=log)

    sheet.progress("Compiling")
    with (
        Lane(sheet, lambda: with_log(False)) as fast,
        Checkers([CheckerLane(sheet, lambda: with_log(True))]) as checkers,
        ThreadPoolExecutor() as pool,
    ):
        nvcc_accepts = pool.submit(_ask_nvcc, submission, sheet)
        checkers.begin(functools.partial(_run_checks, submission, builder))
        _build(submission, builder, nvcc_accepts)
        _run_cases(submission, fast, nvcc_accepts)
        nvcc_accepts.result()
        sheet.progress("Looking for races and bad accesses")
        checkers.finish()


def _ask_nvcc(submission: Submission, sheet: Sheet) -> bool:
    """The host compiler accepts things that nvcc refuses. False if there is no nvcc to ask."""
    kit = toolkit.find()
    if kit is None or not (builder := NativeBuilder(kit)).works():
        return False
    sheet.toolchain = builder.versions
    done = builder.check_syntax(submission.path, submission.build_jail(builder))
    if not done.ok:
        raise submission.rejection(builder, done)
    return True


def _build(submission: Submission, builder: EmulatedBuilder, nvcc_accepts: Future[bool]) -> None:
    done = submission.compile(builder)
    if done.ok:
        return submission.link(builder)
    is_valid = nvcc_accepts.result()
    if reason := coverage.needs_gpu(submission.source.text, done.output):
        raise Rejected("needs-gpu", reason)
    rejection = submission.rejection(builder, done)
    if is_valid and rejection.verdict == "compile-error":
        raise Rejected("needs-gpu", "nvcc accepts it, but the emulator cannot.", rejection.output)
    raise rejection


def _run_cases(submission: Submission, lane: Lane, nvcc_accepts: Future[bool]) -> None:
    sheet, cpu_s = lane.sheet, limits.EMULATED_CALL_CPU_S
    for case in sheet.cases:
        if nvcc_accepts.done():
            nvcc_accepts.result()
        if case.is_small and not sheet.skips(case):
            sheet.progress(f"Running {case.name}")
            reply = lane.ask(order(case, sheet.seed, limits.EMULATED_CALL_WALL_S), cpu_s)
            _read_log(submission, lane, case)
            slept = reply.fields["status"] == "timeout"
            limit = f"{limits.EMULATED_CALL_WALL_S:g} s" if slept else f"{cpu_s:g} s of CPU time"
            sheet.record(case, lane.result(case, reply, limit))


def _run_checks(submission: Submission, builder: EmulatedBuilder, lane: CheckerLane) -> None:
    sheet = lane.sheet
    if not any(case.kind == "checked" for case in sheet.cases):
        return
    if not submission.compile(builder, checked=True).ok:
        raise Rejected("needs-gpu", "The emulator's checks cannot be built into it.")
    submission.link(builder, checked=True)
    for case, request in lane.orders(_CHECKED_PATIENCE * limits.EMULATED_CALL_WALL_S):
        reply = lane.ask(request, _CHECKED_PATIENCE * limits.EMULATED_CALL_CPU_S)
        _read_log(submission, lane, case)
        if reply.fields["status"] not in COMPARED:
            sheet.unchecked(case, "The emulator's checks")


def _read_log(submission: Submission, lane: Lane, case: Case) -> None:
    assert lane.launch
    launch = lane.launch
    log = findings.read_log(lane.log(), launch.library, submission.path.name, launch.jail)
    for finding in log.findings:
        if finding.kind == "needs-gpu":
            raise Rejected("needs-gpu", finding.message)
    lane.sheet.find(case, log.findings)
    if log.global_bytes is not None:
        lane.sheet.traffic[case] = log.global_bytes
