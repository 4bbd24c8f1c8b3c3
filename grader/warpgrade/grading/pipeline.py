"""Grades one submission: build, run and judge, score."""

import secrets
import traceback
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from warpgrade import __version__
from warpgrade.backends.backend import Backend
from warpgrade.backends.running.state import GradingState, Progress
from warpgrade.grading import measuring, scoring
from warpgrade.model import cache
from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import digest
from warpgrade.model.cases import Case, select
from warpgrade.model.errors import GraderFault, OutOfGpuMemory, Rejected, UsageError
from warpgrade.model.result import Result, Source
from warpgrade.model.source import past_limit
from warpgrade.sandbox.scratch import scratch_folder
from warpgrade.toolchain.build_folder import BuildFolder

_SEED_BITS = 48
_KEPT_MESSAGES = 20_000
# A shorter kernel compiles to the same instructions whoever writes it.
_LEAST_TELLING_INSTRUCTIONS = 40


@dataclass(frozen=True)
class Options:
    # A method of isolation. There is no default, so that "none" is always somebody's choice.
    isolation: str
    seed: int | None = None
    # Globs that choose cases. A grade on some of the cases is provisional.
    only: tuple[str, ...] = ()
    # All points go to correctness, and a grade from the emulator is final.
    correctness_only: bool = False
    # Put fingerprints of the compiled kernels in the result, for the similarity report.
    fingerprints: bool = False
    # Whoever grades it wrote it, and so has no reason to cheat.
    is_own_file: bool = False
    # More gradings follow, so the back end may keep what they can use, until its `release`.
    is_one_of_many: bool = False


def fresh_seed() -> int:
    return secrets.randbits(_SEED_BITS)


def grade(
    assignment: Assignment,
    source: Source,
    backend: Backend,
    options: Options,
    progress: Progress | None = None,
) -> Result:
    """Whatever the code does, this returns a result. It raises only UsageError."""
    result = _attempt(assignment, source, backend, options, progress)
    # A damaged build of the harness can look like any failure of the submission.
    if result.verdict != "pass" and cache.discard_damaged():
        return _attempt(assignment, source, backend, options, progress)
    return result


def _attempt(
    assignment: Assignment,
    source: Source,
    backend: Backend,
    options: Options,
    progress: Progress | None,
) -> Result:
    seed = fresh_seed() if options.seed is None else options.seed
    state = GradingState(
        _cases(assignment, options, backend), seed, assignment.error_costs, progress
    )
    state.is_own_file, state.is_one_of_many = options.is_own_file, options.is_one_of_many
    state.notes += filter(None, [backend.note])
    leaves_speed_open = assignment.has_timed_cases and not backend.measures_speed
    result = Result(
        assignment=assignment.id,
        title=assignment.title,
        backend=backend.name,
        seed=seed,
        verdict="grader-fault",
        score=None,
        max_score=assignment.points,
        provisional=bool(options.only) or (leaves_speed_open and not options.correctness_only),
        summary="",
        source=source,
        assignment_sha256=assignment.sha256,
        graded_at=datetime.now(UTC).isoformat(timespec="seconds"),
        isolation=options.isolation,
        correctness_only=options.correctness_only,
        only=options.only,
    )
    try:
        compiled = _run(assignment, source, backend, options, state)
        result = _with_cases(replace(result, compiled=compiled), state)
    except Rejected as rejection:
        result = _rejected(result, rejection)
    except GraderFault as fault:
        summary, _, details = str(fault).partition("\n")
        if isinstance(fault, OutOfGpuMemory) and backend.fallback:
            other = _attempt(assignment, source, backend.fallback, options, progress)
            note = "This machine's GPU was not used, because too little of its memory is free."
            return replace(other, notes=(note, *other.notes))
        result = replace(result, provisional=True, summary=summary, output=details[:_KEPT_MESSAGES])
        if state.results:  # A student can still use what was found before the fault.
            result = replace(result, cases=state.case_results(), findings=state.findings())
    except Exception as error:  # A bug or a full disk must not end a class, or cost anyone points.
        summary = f"The grader failed: {error}"
        result = replace(result, provisional=True, summary=summary, output=traceback.format_exc())
    return replace(
        scoring.with_points(replace(result, rules=state.rules, gpu=state.gpu), assignment),
        toolchain={"warpgrade": __version__, **state.toolchain},
        notes=tuple(dict.fromkeys((*state.notes, *result.notes))),
    )


def _cases(assignment: Assignment, options: Options, backend: Backend) -> list[Case]:
    cases = select(assignment.graded_cases, options.only)
    if not cases:
        example = assignment.graded_cases[0].name
        raise UsageError(f"No case matches {' or '.join(options.only)}. One is named '{example}'.")
    if not (cases := list(filter(backend.has, cases))):
        raise UsageError("The cases that you chose are for another kind of device.")
    if not any(map(backend.runs, cases)):
        raise UsageError("The cases that you chose are large, and run only on a GPU.")
    if options.correctness_only:
        return [replace(case, kind="large") if case.is_timed else case for case in cases]
    return cases


def _run(
    assignment: Assignment, source: Source, backend: Backend, options: Options, state: GradingState
) -> dict[str, int]:
    """Returns the fingerprints of the compiled kernels, if they were asked for."""
    if limit := past_limit(source):
        raise Rejected("refused", limit)
    with scratch_folder() as scratch:
        build, builder = (
            BuildFolder(assignment, source, scratch, options.isolation),
            backend.builder,
        )
        state.rules = measuring.measure_libraries(build, builder)
        _refuse_forbidden_libraries(assignment, state)
        backend.grade(build, state)
        state.rules = (
            *measuring.measure_libraries(build, builder),
            *measuring.measure_counts(assignment.rules, state),
        )
        state.notes += build.notes()
        if not options.fingerprints:
            return {}
        kernels = builder.kernel_instructions(build.unit(), build.build_jail(builder))
    return {
        digest([" ".join(each)])[:16]: len(each)
        for each in kernels
        if len(each) >= _LEAST_TELLING_INSTRUCTIONS
    }


def _refuse_forbidden_libraries(assignment: Assignment, state: GradingState) -> None:
    """Before the build, since the emulator could only say that such a file needs a GPU."""
    conditions = [rule for rule in assignment.rules if rule.stops_the_build]
    if broken := [
        each for each in scoring.score_rules(conditions, state.rules, 0) if each.is_broken
    ]:
        raise Rejected("refused", scoring.breach(broken))


def _rejected(result: Result, rejection: Rejected) -> Result:
    needs_gpu = rejection.verdict == "needs-gpu"
    doubts = tuple(filter(None, [rejection.doubt]))
    return replace(
        result,
        verdict=rejection.verdict,
        score=None if needs_gpu else 0.0,
        provisional=result.provisional or needs_gpu or bool(doubts),
        summary=str(rejection),
        output=rejection.output[:_KEPT_MESSAGES],
        notes=doubts,
        review=doubts,
    )


def _with_cases(result: Result, state: GradingState) -> Result:
    cases, doubts = state.case_results(), state.doubts()
    verdict, summary = scoring.outcome(cases)
    return replace(
        result,
        verdict=verdict,
        score=0.0,  # scoring.with_points gives the cases their points.
        provisional=result.provisional or bool(doubts),
        retryable=state.retryable,
        summary=summary,
        cases=cases,
        findings=state.findings(),
        kernels=state.kernels,
        output=state.output,
        notes=tuple(doubts),
        review=tuple(dict.fromkeys([*state.review, *doubts])),
    )
