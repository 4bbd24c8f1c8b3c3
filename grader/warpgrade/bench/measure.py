"""Runs files through an assignment's timed and bench cases. Every repetition is checked."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from warpgrade import compiler, grading, source
from warpgrade.assignment import Assignment
from warpgrade.building.submission import Submission
from warpgrade.cases import Case, select
from warpgrade.errors import Rejected
from warpgrade.gpu import lock
from warpgrade.gpu.probe import Device
from warpgrade.jail import scratch_folder
from warpgrade.running import on_gpu
from warpgrade.running.sheet import Progress, Sheet

# A grade averages over many cases and forgives 2% in each. A benchmark compares them one by one.
_SHORT_EFFORT = 4


@dataclass(frozen=True)
class Measurement:
    assignment: str
    # A file's stem, or a peer's name.
    entrant: str
    case: str
    # False for a case that only `warpgrade bench` runs.
    graded: bool
    verdict: str
    message: str = ""
    time_ms: float | None = None
    yardstick_ms: float | None = None
    rate: float | None = None
    nrmse: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.yardstick_ms / self.time_ms if self.yardstick_ms and self.time_ms else None


def bench_cases(assignment: Assignment, only: Sequence[str]) -> list[Case]:
    timed = select([case for case in assignment.cases if case.is_timed], only)
    # A bench case that repeats a graded one adds nothing.
    graded = {case.parameters for case in timed if case.kind == "timed"}
    return [case for case in timed if case.kind == "timed" or case.parameters not in graded]


def measure(
    assignment: Assignment,
    files: Sequence[Path],
    cases: Sequence[Case],
    device: Device,
    progress: Progress,
) -> Iterator[Measurement]:
    builder = on_gpu.builder_for(device)

    def build(submission: Submission) -> Rejected | None:
        try:
            on_gpu.build(submission, builder)
        except Rejected as rejection:
            return rejection
        return None

    with contextlib.ExitStack() as folders:
        submissions = [
            Submission(
                assignment, source.read(file), folders.enter_context(scratch_folder()), "none"
            )
            for file in files
        ]
        progress(f"{assignment.id}: compiling")
        for submission, rejection in zip(
            submissions, compiler.in_parallel(build, submissions), strict=True
        ):
            if rejection:
                name, why = submission.source.name, f"{rejection}\n{rejection.output}".strip()
                yield Measurement(assignment.id, Path(name).stem, "", True, rejection.verdict, why)
            else:
                yield from _time(submission, cases, device, progress)


def _time(
    submission: Submission, cases: Sequence[Case], device: Device, progress: Progress
) -> Iterator[Measurement]:
    name, entrant = submission.assignment.id, Path(submission.source.name).stem
    sheet = Sheet(cases, grading.fresh_seed(), lambda step: progress(f"{name} {entrant}: {step}"))
    plain = on_gpu.plain_launch(submission, on_gpu.builder_for(device), device)
    with (
        lock.seat(device),
        lock.alone(device),
        on_gpu.timing_lane(submission, sheet, plain, device) as lane,
    ):
        lane.run(cases, _SHORT_EFFORT)
    for case, result in zip(cases, sheet.case_results(), strict=True):
        yield Measurement(
            *(name, entrant, case.name, case.kind == "timed", result.verdict, result.message),
            *(result.time_ms, result.yardstick_ms, result.rate, result.nrmse),
        )
