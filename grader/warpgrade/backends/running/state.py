"""All that one grading has found so far. Several threads add to it."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from warpgrade.backends.running.case_results import bare
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.result import FAILED, CaseResult, Finding, Gpu, Kernel, RuleResult, error_kinds
from warpgrade.model.rules import Count

Progress = Callable[[str], None]

KEPT_OUTPUT = 20_000
_KEPT_FINDINGS = 50
_WITHHELD = "What the program printed is not shown, because some cases are held back."
_UNSETTLED = (
    "The values are right, and only compute-sanitizer objects. It also objects to some safe code, "
    "and the emulator could not check this file, so a person must confirm the grade."
)


class GradingState:
    def __init__(
        self,
        cases: Sequence[Case],
        seed: int,
        error_costs: Mapping[str, float],
        progress: Progress | None = None,
    ) -> None:
        self.cases = cases
        self.seed = seed
        # As in the options of grading/pipeline.py.
        self.is_own_file = self.is_one_of_many = False
        self.progress = progress or (lambda _: None)
        self.results: dict[Case, CaseResult] = {}
        self.traffic: dict[Case, int] = {}
        # For the rules: the emulator's counts in each case that it saw through, the carriers
        # on which no output depends, and whether a GPU may run other code than was counted.
        self.counts: dict[Case, list[Count]] = {}
        self.unused_carriers: set[str] = set()
        self.counted_other_code = False
        self.counted_optimised_code = False
        self.rules: tuple[RuleResult, ...] = ()
        self.output = ""
        self.notes: list[str] = []
        self.review: list[str] = []
        self.toolchain: dict[str, str] = {}
        self.gpu: Gpu | None = None
        self.kernels: tuple[Kernel, ...] = ()
        # Set where the machine was the reason for a doubt, so that another grading may settle it.
        self.retryable = False
        self._error_costs = error_costs
        self._host_periods: list[list[float]] = []
        self._findings: dict[Case, list[Finding]] = {}
        self._unconfirmed: dict[Case, list[Finding]] = {}
        self._unchecked: dict[Case, str] = {}
        self._doubts: list[str] = []
        # The groups that have failed; of those, where a call crashed or never ended; of those,
        # where one never ended.
        self.failed: set[str] = set()
        self._broken: set[str] = set()
        self.hung: set[str] = set()
        # The groups with an error finding.
        self.explained: set[str] = set()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def using_host(self) -> Iterator[None]:
        """Marks a time in which the submission could load the host, without holding the GPU."""
        period = [time.monotonic(), math.inf]
        self._host_periods.append(period)
        try:
            yield
        finally:
            period[1] = time.monotonic()

    def used_host_between(self, start: float, end: float) -> bool:
        return any(first <= end and start <= last for first, last in self._host_periods)

    def record(self, case: Case, result: CaseResult) -> None:
        self.results[case] = result
        if result.verdict in FAILED:
            self.failed.add(case.group)
        if result.verdict in ("crash", "timeout"):
            self._broken.add(case.group)
        if result.verdict == "timeout":
            self.hung.add(case.group)

    def skips(self, case: Case) -> bool:
        """Records a case as skipped, if running it could only repeat an earlier failure."""
        if case in self.results:
            return True
        if case.group in (self._broken if case.is_small else self.failed):
            self.record(case, bare(case, "not-run", "An earlier case failed."))
        elif len(self.hung) >= limits.TIMEOUTS:
            self.record(case, bare(case, "timeout", "Too many earlier cases ran out of time."))
        return case in self.results

    def find(self, case: Case, findings: Iterable[Finding]) -> None:
        found = [replace(finding, case=case.name) for finding in findings]
        self._findings.setdefault(case, []).extend(found)
        if error_kinds(found):
            self.explained.add(case.group)
        if self._failing_kinds(found):
            self.failed.add(case.group)

    def find_unconfirmed(self, case: Case, findings: Iterable[Finding]) -> None:
        """For a tool that also objects to safe code. See `_all_findings`."""
        if found := [replace(finding, case=case.name) for finding in findings]:
            self._unconfirmed.setdefault(case, []).extend(found)
            self.explained.add(case.group)

    def unchecked(self, case: Case, checker: str) -> None:
        """Notes that a checker could not see a case through."""
        self._unchecked.setdefault(case, checker)

    def doubt(self, reason: str, *, retryable: bool = False) -> None:
        """Keeps the grade from being final."""
        self._doubts.append(reason)
        self.retryable |= retryable

    def doubts(self) -> list[str]:
        """Why the points may not be the right ones."""
        unchecked = [
            f"{checker} could not finish {case.name}, so races and bad accesses may have been "
            "missed."
            for case, checker in self._unchecked.items()
            if case.group not in self.failed
        ]
        is_unsettled = any(case.group not in self.failed for case in self._unconfirmed)
        return list(dict.fromkeys([*self._doubts, *[_UNSETTLED] * is_unsettled, *unchecked[:1]]))

    def add_output(self, text: str) -> None:
        with self._lock:
            self.output = (self.output + text)[:KEPT_OUTPUT]

    def add_printed(self, text: str) -> None:
        """What the submission printed as it ran, which could spell out a held-back case."""
        if not any(case.held_back for case in self.cases):
            self.add_output(text)
        elif text and _WITHHELD not in self.notes:
            self.notes.append(_WITHHELD)

    def findings(self) -> tuple[Finding, ...]:
        """One for each kind and pair of lines, errors first, whichever thread was quicker."""
        distinct: dict[object, Finding] = {}
        found = (
            each
            for case in self.cases
            for each in sorted(self._all_findings(case), key=lambda one: one.kind)
        )
        for each in sorted(found, key=lambda one: one.severity != "error"):
            distinct.setdefault((each.kind, each.places), each)
        placed = {each.kind for each in distinct.values() if each.line and each.severity == "error"}
        if "invalid-call" in placed:  # The runner cannot tell a failed call from a failed launch.
            placed.add("invalid-launch")
        kept = [each for each in distinct.values() if each.line or each.kind not in placed]
        # To initcheck, the padding that a stray read lands in is uninitialised too.
        stray = {e.places for e in kept if e.kind == "out-of-bounds" and e.severity == "error"}
        kept = [e for e in kept if e.kind != "uninitialised-read" or e.places not in stray]
        kept.sort(key=lambda each: (each.severity != "error", each.file or "", each.line or 0))
        return tuple(kept[:_KEPT_FINDINGS])

    def case_results(self) -> tuple[CaseResult, ...]:
        return tuple(map(self._with_findings, self.cases))

    def _failing_kinds(self, findings: Iterable[Finding]) -> set[str]:
        return error_kinds(findings) - self._error_costs.keys()

    def _all_findings(self, case: Case) -> list[Finding]:
        """An unconfirmed report is an error in a group that fails anyway, and otherwise advice."""
        unconfirmed = self._unconfirmed.get(case, [])
        if case.group not in self.failed:
            unconfirmed = [replace(each, severity="advice") for each in unconfirmed]
        return [*self._findings.get(case, ()), *unconfirmed]

    def _with_findings(self, case: Case) -> CaseResult:
        result = self.results.get(case) or bare(
            case, "not-run", "" if self.gpu else "It needs a GPU."
        )
        findings = self._all_findings(case)
        kinds, failing = error_kinds(findings), self._failing_kinds(findings)
        if case.group in self.explained and case.group in self.failed:
            # An error on a line says where the NaNs come from, and a list of guesses distracts.
            unguessed = (
                replace(each, explanation="") if each.cause == "not-finite" else each
                for each in result.mismatches
            )
            result = replace(result, mismatches=tuple(unguessed))
        if result.verdict in FAILED and kinds:
            # A race or a stray read explains slightly wrong values better than rounding does.
            unexplained = (
                replace(each, cause="", explanation="") if each.cause == "low-precision" else each
                for each in result.mismatches
            )
            result = replace(result, mismatches=tuple(unexplained))
        elif failing:
            opening = "The values are right, but the" if result.verdict == "pass" else "The"
            message = f"{opening} checks found an error: {', '.join(sorted(kinds))}."
            result = replace(result, verdict="wrong", message=message)
        elif kinds:
            result = replace(result, charged_errors=tuple(sorted(kinds)))
        return replace(result, traffic_bytes=self.traffic.get(case))
