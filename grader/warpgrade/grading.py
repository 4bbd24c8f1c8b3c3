"""Grades one file: build, run and judge, score."""

import secrets
import traceback
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from warpgrade import __version__, limits, scoring
from warpgrade.assignment import Assignment
from warpgrade.building.submission import Submission
from warpgrade.cases import Case, select
from warpgrade.errors import GraderFault, Rejected, UsageError
from warpgrade.gpu import probe, sanitizer
from warpgrade.jail import scratch_folder
from warpgrade.result import FAILED, Result, Source, Verdict
from warpgrade.running import on_emulator, on_gpu
from warpgrade.running.sheet import Progress, Sheet
from warpgrade.source import too_large

Backend = Literal["auto", "gpu", "cpu"]

_DISPUTED = (
    "The values are right and only compute-sanitizer objects. It is sometimes wrong about "
    "hand-made synchronisation and partly used vectors, so a person must confirm this grade."
)
_SEED_BITS = 48
_KEPT_MESSAGES = 20_000


@dataclass(frozen=True)
class Options:
    backend: Backend = "auto"
    seed: int | None = None
    # Globs that choose cases. A grade on some of the cases is provisional.
    only: tuple[str, ...] = ()
    isolation: str = "none"
    # All points go to correctness, and a grade from the emulator is final.
    correctness_only: bool = False
    # An index into probe.gpus().
    gpu: int = 0


def fresh_seed() -> int:
    return secrets.randbits(_SEED_BITS)


def choose_backend(backend: Backend) -> Literal["gpu", "cpu"]:
    if backend == "auto":
        return "gpu" if probe.gpus() else "cpu"
    return backend


def require_gpu(index: int = 0) -> probe.Device:
    survey = probe.survey()
    if index >= len(survey.usable):
        raise GraderFault(f"No GPU can be used. {survey.problem or 'None was found.'}")
    return survey.usable[index]


def grade(
    assignment: Assignment, source: Source, options: Options, progress: Progress | None = None
) -> Result:
    """Whatever the file does, this returns a result. It raises only UsageError."""
    backend = choose_backend(options.backend)
    seed = fresh_seed() if options.seed is None else options.seed
    sheet = Sheet(_cases(assignment, options, backend), seed, progress)
    if backend == "cpu" and options.backend == "auto" and (problem := probe.survey().problem):
        sheet.notes.append(f"This machine's GPU was not used. {problem}")
    result = Result(
        assignment=assignment.id,
        title=assignment.title,
        backend=backend,
        seed=seed,
        verdict="grader-fault",
        score=None,
        max_score=assignment.points,
        provisional=bool(options.only) or (backend == "cpu" and not options.correctness_only),
        summary="",
        source=source,
        assignment_sha256=assignment.sha256,
        graded_at=datetime.now(UTC).isoformat(timespec="seconds"),
        isolation=options.isolation,
        correctness_only=options.correctness_only,
        only=options.only,
        yardstick=assignment.speed.yardstick,
        rate_unit=assignment.speed.unit,
        ladder=assignment.ladder,
    )
    try:
        _run(assignment, source, options, backend, sheet)
        result = _scored(result, assignment, sheet)
    except Rejected as rejection:
        is_held = rejection.verdict == "needs-gpu"
        result = replace(
            result,
            verdict=rejection.verdict,
            score=None if is_held else 0.0,
            provisional=result.provisional or is_held,
            summary=str(rejection),
            output=rejection.output[:_KEPT_MESSAGES],
        )
    except GraderFault as fault:
        summary, _, details = str(fault).partition("\n")
        result = replace(result, provisional=True, summary=summary, output=details[:_KEPT_MESSAGES])
        if sheet.results:  # A student can still use what was found before the fault.
            result = replace(result, cases=sheet.case_results(), findings=sheet.findings())
    except Exception as error:  # A bug or a full disk must not end a class, or cost anyone points.
        summary = f"The grader failed: {error}"
        result = replace(result, provisional=True, summary=summary, output=traceback.format_exc())
    return replace(
        result,
        toolchain={"warpgrade": __version__, **sheet.toolchain},
        gpu=sheet.gpu,
        notes=(*sheet.notes, *result.notes),
    )


def _cases(assignment: Assignment, options: Options, backend: str) -> list[Case]:
    cases = select(assignment.graded_cases, options.only)
    if not cases:
        example = assignment.graded_cases[0].name
        raise UsageError(f"No case matches {' or '.join(options.only)}. One is named '{example}'.")
    if backend == "cpu" and not any(case.is_small for case in cases):
        raise UsageError("The cases that you chose are large, and run only on a GPU.")
    if options.correctness_only:
        return [replace(case, kind="large") if case.is_timed else case for case in cases]
    return cases


def _run(
    assignment: Assignment, source: Source, options: Options, backend: str, sheet: Sheet
) -> None:
    if too_large(source):
        raise Rejected("refused", f"The file is over the limit of {limits.SOURCE_BYTES:,} bytes.")
    with scratch_folder() as scratch:
        submission = Submission(assignment, source, scratch, options.isolation)
        if backend == "gpu":
            on_gpu.grade(submission, sheet, require_gpu(options.gpu))
        else:
            on_emulator.grade(submission, sheet)


def _scored(result: Result, assignment: Assignment, sheet: Sheet) -> Result:
    cases, findings = sheet.case_results(), sheet.findings()
    groups = scoring.score_groups(assignment, cases, correctness_only=result.correctness_only)
    ran = [case for case in cases if case.verdict not in ("not-run", "too-slow")]
    failed = [case for case in ran if case.verdict != "pass"]
    verdict: Verdict = next(
        (worst for worst in ("crash", "timeout") if any(case.verdict == worst for case in failed)),
        "wrong" if failed else "pass",
    )
    count = f"{len(ran)} case{'s' * (len(ran) != 1)}"
    doubts = sheet.doubts()
    has_right_values = all(case.verdict not in FAILED for case in sheet.results.values())
    is_disputable = sanitizer.may_be_mistaken(findings, result.source.text)
    if result.backend == "gpu" and has_right_values and is_disputable:
        doubts.append(_DISPUTED)
    return replace(
        result,
        verdict=verdict,
        score=scoring.total(groups),
        provisional=result.provisional or bool(doubts),
        summary=f"{len(failed)} of {count} failed." if failed else f"{count} passed.",
        cases=cases,
        groups=groups,
        findings=findings,
        kernels=sheet.kernels,
        output=sheet.output,
        notes=tuple(doubts),
        review=tuple(dict.fromkeys([*sheet.review, *doubts])),
    )
