"""Has the judge forge outputs from the reference, to see whether the cases reject them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from warpgrade.assignment import Assignment
from warpgrade.authoring.check import Check
from warpgrade.cases import Case
from warpgrade.errors import GraderFault
from warpgrade.gpu.probe import Device
from warpgrade.running.lone_judge import lone_judge
from warpgrade.running.session import order

# As common/harness/forgery.cpp names them.
RIGHT, LOWER_PRECISION = "right answer", "lower precision"
WRONG_ANYWHERE = ("zeros", "NaN", "one wrong element")


@dataclass(frozen=True)
class Forgery:
    case: Case
    way: str
    output: str
    # How many elements have a reference, and how many of those the forgery gets wrong.
    compared: float
    altered: float
    passed: bool
    # The largest share of a tolerance that it used.
    used: float


def forge(assignment: Assignment, device: Device | None, seed: int) -> list[Forgery]:
    """Without a device, only for the small cases."""
    cases = [case for case in assignment.graded_cases if device or case.is_small]
    found = []
    with lone_judge(assignment, device) as judge:
        for case in cases:
            try:
                reply = judge.ask("forge", order(case, seed, limit_s=0))
            except GraderFault as fault:
                raise GraderFault(f"{assignment.main} cannot pose {case.name}. {fault}") from fault
            found += [_read(case, record.fields) for record in reply.details]
    return found


def _read(case: Case, fields: Mapping[str, str]) -> Forgery:
    return Forgery(
        case,
        fields["way"],
        fields["output"],
        float(fields["compared"]),
        float(fields["altered"]),
        fields["passed"] == "1",
        float(fields["used"]),
    )


def checks(forgeries: Sequence[Forgery]) -> Iterator[Check]:
    yield _right_answer([each for each in forgeries if each.way == RIGHT])
    for way in WRONG_ANYWHERE:
        yield _rejection(way, _altered(forgeries, way))
    yield _rejection(LOWER_PRECISION, clearest_lower_precision(forgeries))


def clearest_lower_precision(forgeries: Iterable[Forgery]) -> list[Forgery]:
    """For each group and output, the case that shows lower precision best.

    One such case is enough. In others the answer may be short, or need few digits.
    """
    ascending = sorted(_altered(forgeries, LOWER_PRECISION), key=lambda each: each.used)
    return list({(each.case.group, each.output): each for each in ascending}.values())


def _altered(forgeries: Iterable[Forgery], way: str) -> list[Forgery]:
    return [each for each in forgeries if each.way == way and each.altered]


def _right_answer(forgeries: Sequence[Forgery]) -> Check:
    if not forgeries:
        return Check(RIGHT, "failed", "pose() declares no output.")
    compared = {each.output for each in forgeries if each.compared}
    for each in forgeries:
        if each.output not in compared:
            return Check(RIGHT, "failed", f"No case fills in `expected` for {each.output}.")
        if not each.passed:
            problem = f"{each.case.name} rejects its own reference, once it is rounded."
            return Check(RIGHT, "failed", f"{problem} Raise the tolerance.")
    return Check(RIGHT, "ok", f"passes {_count(forgeries)}")


def _rejection(way: str, forgeries: Sequence[Forgery]) -> Check:
    if not forgeries:
        return Check(way, "skipped", "it changes no output")
    if accepted := next((each for each in forgeries if each.passed), None):
        problem = f"{accepted.case.name} accepts it for {accepted.output}."
        return Check(way, "failed", f"{problem} Lower the tolerance or the scale.")
    rejecters = "every group" if way == LOWER_PRECISION else _count(forgeries)
    return Check(way, "ok", f"rejected by {rejecters}")


def _count(forgeries: Sequence[Forgery]) -> str:
    count = len({each.case for each in forgeries})
    return f"{count} case{'s' * (count != 1)}"
