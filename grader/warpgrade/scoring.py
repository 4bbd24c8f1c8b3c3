"""From case results to points. docs/scoring.md explains the rules."""

import math
import statistics
from collections.abc import Sequence

from warpgrade.assignment import Assignment, Group
from warpgrade.result import FAILED, CaseResult, GroupScore


def speed_share(ratio: float, zero_ratio: float, full_ratio: float) -> float:
    """From 0 to 1, linear in the logarithm of the ratio."""
    if ratio <= zero_ratio:
        return 0.0
    return min(1.0, math.log(ratio / zero_ratio) / math.log(full_ratio / zero_ratio))


def score_groups(
    assignment: Assignment, cases: Sequence[CaseResult], *, correctness_only: bool
) -> tuple[GroupScore, ...]:
    """A score for each group that has a case among `cases`."""
    points_per_weight = assignment.points / sum(group.weight for group in assignment.groups)
    timed_groups = {case.group for case in assignment.graded_cases if case.is_timed}
    return tuple(
        _score(
            group,
            own,
            group.weight * points_per_weight,
            assignment.speed.share if group.name in timed_groups and not correctness_only else 0,
        )
        for group in assignment.groups
        if (own := [case for case in cases if case.group == group.name])
    )


def total(groups: Sequence[GroupScore]) -> float:
    return round(sum(group.correctness + (group.speed or 0) for group in groups), 1)


def _score(group: Group, cases: list[CaseResult], points: float, share: float) -> GroupScore:
    verdicts = {case.verdict for case in cases}
    passed = "pass" in verdicts and verdicts.isdisjoint(FAILED)
    timed = [case for case in cases if case.timed and case.verdict != "not-run"]
    ratios = [case.ratio for case in timed if case.verdict == "pass" and case.ratio]
    ratio = statistics.geometric_mean(ratios) if passed and 0 < len(ratios) == len(timed) else None
    speed = points * share * speed_share(ratio or 0, group.zero_ratio, group.full_ratio)
    return GroupScore(
        name=group.name,
        passed=passed,
        correctness=points * (1 - share) if passed else 0.0,
        max_correctness=points * (1 - share),
        speed=speed if timed else None,
        max_speed=points * share,
        ratio=ratio,
        zero_ratio=group.zero_ratio,
        full_ratio=group.full_ratio,
    )
