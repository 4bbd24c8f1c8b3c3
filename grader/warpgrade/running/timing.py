"""Large and timed cases, which the judge draws and checks on the GPU."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from warpgrade import limits
from warpgrade.assignment import Speed
from warpgrade.cases import Case
from warpgrade.errors import GraderFault
from warpgrade.gpu import health
from warpgrade.gpu.probe import Device
from warpgrade.result import CaseResult
from warpgrade.running import replies
from warpgrade.running.lane import Lane
from warpgrade.running.session import Launch, Reply, order
from warpgrade.running.sheet import Sheet

# Each new measurement of a case may take this many times the usual repetitions.
_EFFORTS = (1, 2, 4, 8)
_PAUSE_S = 0.5
# A microsecond is over 0.5% of a shorter call.
_SHORT_MS = 0.2
# The standard error of a case's ratio. 3% moves that case's speed points by about 1%.
_MOST_NOISE = 0.03
_BUSY = "another program is using the GPU"
# A call that is stopped counts as slow, and not as endless, if the pace of a smaller case
# explains this share of its time.
_EXPLAINED = 1 / 8


class TimingLane(Lane):
    """Its owner holds the GPU alone during `run`."""

    def __init__(
        self, sheet: Sheet, launch: Callable[[], Launch], device: Device, speed: Speed
    ) -> None:
        super().__init__(sheet, launch)
        self._device = device
        self._speed = speed
        self._is_calibrated = False
        # For each group, the last timed case's time over the yardstick's, and the reply on the
        # largest case that passed.
        self._slowdown: dict[str, float] = {}
        self._pace: dict[str, Mapping[str, str]] = {}
        self._stopped: set[str] = set()
        self._yardstick_ms: dict[Case, str] = {}
        self._measured: dict[Case, Mapping[str, str]] = {}

    def start(self, **opening: object) -> Reply:
        # Posing a case makes the vendor's library start up while the compiler is still at work.
        first = next((case for case in self.sheet.cases if case.is_timed), None)
        ready = super().start(ipc=1, **(order(first, 0, 1) if first else {}))
        self._is_calibrated = False
        return ready

    def run(self, cases: Sequence[Case], short_effort: int = 1) -> None:
        """Cases with a short yardstick get `short_effort` times the usual repetitions."""
        self.calibrate()
        for case in cases:
            if case.is_timed and case.group not in self.sheet.failed:
                reply = self.ready().ask("yardstick", order(case, self.sheet.seed, 1))
                self._yardstick_ms[case] = reply.fields["yardstick_ms"]
        for case in cases:
            if not self.sheet.skips(case):
                self.sheet.progress(f"{'Timing' if case.is_timed else 'Running'} {case.name}")
                self.sheet.record(case, self._run(case, short_effort))
                self.refuse_vendor_libraries()
        if any(fields["believed"] != "1" for fields in self._measured.values()):
            self._charge_by_judges_clock()

    def _charge_by_judges_clock(self) -> None:
        """A short call's time is hard to check, so one false time discredits them all."""
        self.sheet.review.append("The judge's clock contradicts the submission's times.")
        for case, fields in self._measured.items():
            result = replace(self.sheet.results[case], message="Timed by the judge's clock.")
            doubted = {**fields, "believed": "0"}
            self.sheet.record(case, replies.timed(result, doubted, self._speed.unit))

    def _run(self, case: Case, short_effort: int) -> CaseResult:
        if case.group in self._stopped:
            return replies.bare(case, "too-slow", "An earlier case was past the time limit.")
        self.calibrate()
        if case.is_timed:
            reply = self._measure(case, short_effort)
        else:
            reply = self.ask(order(case, self.sheet.seed, 2 * limits.GPU_CALL_S))
        fields = reply.fields
        limit_ms = replies.number(fields, "limit_ms") or 1000 * limits.GPU_CALL_S
        if fields["status"] == "too-slow":
            expected = f"It would take about {float(fields['time_ms']) / 1000:.0f} s"
            return replies.bare(
                case, "too-slow", f"{expected}; the limit is {limit_ms / 1000:.0f}."
            )
        stopped_after = f"{2 * limit_ms / 1000:.0f} s"
        if fields["status"] == "timeout" and self._pace_explains(case, fields, 2 * limit_ms):
            self._stopped.add(case.group)
            self.sheet.review.append(f"It was too slow for {case.name} to be checked.")
            return replies.bare(case, "too-slow", f"It was stopped after {stopped_after}.")
        result = self.result(case, reply, stopped_after)
        if result.verdict == "pass" and case.is_timed:
            result = replies.timed(result, fields, self._speed.unit)
            self._slowdown[case.group] = 1 / (result.ratio or 1)
            self.note_pace(case, {**fields, "call_ms": str(result.time_ms)})
            self._measured[case] = fields
        return result

    def calibrate(self) -> None:
        """Measures what a call costs with no student code loaded."""
        session = self.ready()
        for _ in _EFFORTS:
            if self._is_calibrated or session.ask("calibrate").kind == "ready":
                self._is_calibrated = True
                return
            time.sleep(_PAUSE_S)
        raise GraderFault(f"No time can be trusted: {_BUSY}. Grade again when it is free.")

    def _measure(self, case: Case, short_effort: int) -> Reply:
        request = order(case, self.sheet.seed, limits.GPU_CALL_S)
        request |= {"timed": 1, "limit_yardsticks": limits.GPU_CALL_YARDSTICKS}
        request["yardstick_ms"] = self._yardstick_ms[case]
        request["slowdown"] = self._slowdown.get(case.group, 0)
        factor = short_effort if float(self._yardstick_ms[case]) < _SHORT_MS else 1
        for effort in _EFFORTS:
            reply = self.ask({**request, "effort": factor * effort})
            trouble = self._trouble(reply.fields)
            if trouble:
                time.sleep(_PAUSE_S)
            elif reply.fields.get("believed") != "0" or effort > _EFFORTS[0]:
                return reply
        raise GraderFault(f"{case.name} cannot be timed: {trouble}. Grade again later.")

    def _trouble(self, fields: Mapping[str, str]) -> str | None:
        if fields["status"] == "busy":
            return _BUSY
        if fields["status"] != "pass":
            return None
        if health.is_throttled(self._device):
            return "the GPU is slowing itself down, from heat or a weak power supply"
        noise = replies.number(fields, "noise") or 0
        is_noisy = noise > _MOST_NOISE and fields["believed"] == "1"
        return f"its times vary by {noise:.0%}" if is_noisy else None

    def note_pace(self, case: Case, fields: Mapping[str, str]) -> None:
        if float(fields["bytes"]) >= float(self._pace.get(case.group, {}).get("bytes", 0)):
            self._pace[case.group] = fields

    def _pace_explains(self, case: Case, fields: Mapping[str, str], spent_ms: float) -> bool:
        earlier = self._pace.get(case.group, {})
        growth = max(
            (replies.number(fields, work) or 0) / (replies.number(earlier, work) or float("inf"))
            for work in ("flops", "bytes", "points")
        )
        return (replies.number(earlier, "call_ms") or 0) * growth >= _EXPLAINED * spent_ms
