"""Has the judge alter each reference on purpose, to see whether the cases reject the result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from warpgrade.authoring.check import Check
from warpgrade.backends.backend import Backend
from warpgrade.backends.running.replies import Mutation
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.model.assignment import Assignment
from warpgrade.model.cases import EXACT, Case
from warpgrade.model.errors import GraderFault

# As common/harness/judge/mutation.cu names them.
RIGHT, LOWER_PRECISION = "right answer", "lower precision"
WRONG_ANYWHERE = ("zeros", "NaN", "one wrong element")


@dataclass(frozen=True)
class Mutant(Mutation):
    case: Case


def mutate(assignment: Assignment, backend: Backend, seed: int) -> list[Mutant]:
    found = []
    with backend.judge_alone(assignment) as judge:
        for case in filter(backend.runs, assignment.graded_cases):
            try:
                mutations = judge.mutate(CaseRequest(case, seed))
            except GraderFault as fault:
                raise GraderFault(f"{assignment.main} cannot pose {case.name}. {fault}") from fault
            found += [Mutant(**vars(each), case=case) for each in mutations]
    return found


def checks(mutants: Sequence[Mutant]) -> Iterator[Check]:
    yield _right_answer([each for each in mutants if each.way == RIGHT])
    for way in WRONG_ANYWHERE:
        yield _rejection(way, _altered(mutants, way))
    yield _rejection(LOWER_PRECISION, clearest_lower_precision(mutants))


def clearest_lower_precision(mutants: Iterable[Mutant]) -> list[Mutant]:
    """For each group and output, the case that shows lower precision best.

    One such case is enough. In others the answer may be short, or need few digits.
    """
    ascending = sorted(_altered(mutants, LOWER_PRECISION), key=lambda each: each.used)
    return list({(each.case.group, each.output): each for each in ascending}.values())


def _altered(mutants: Iterable[Mutant], way: str) -> list[Mutant]:
    return [each for each in mutants if each.way == way and each.altered]


def _right_answer(mutants: Sequence[Mutant]) -> Check:
    if not mutants:
        return Check(RIGHT, "failed", "pose() declares no output.")
    compared = {each.output for each in mutants if each.compared}
    for each in mutants:
        if each.output not in compared:
            problem = f"No case fills in `expected` for {each.output}."
            fix = "If it is only an input that may be overwritten, declare it with scratch_input()."
            return Check(RIGHT, "failed", f"{problem} {fix}")
        if not each.passed:
            problem = f"{each.case.name} rejects its own reference, once it is rounded."
            is_exact = each.case.tolerance == EXACT
            fix = "Floating point needs a [tolerance]." if is_exact else "Raise the tolerance."
            return Check(RIGHT, "failed", f"{problem} {fix}")
    return Check(RIGHT, "ok", f"passes {_count(mutants)}")


def _rejection(way: str, mutants: Sequence[Mutant]) -> Check:
    if not mutants:
        return Check(way, "skipped", "it changes no output")
    if accepted := next((each for each in mutants if each.passed), None):
        problem = f"{accepted.case.name} accepts it for {accepted.output}."
        return Check(way, "failed", f"{problem} Lower the tolerance or the scale.")
    rejecters = "every group" if way == LOWER_PRECISION else _count(mutants)
    return Check(way, "ok", f"rejected by {rejecters}")


def _count(mutants: Sequence[Mutant]) -> str:
    count = len({each.case for each in mutants})
    return f"{count} case{'s' * (count != 1)}"
