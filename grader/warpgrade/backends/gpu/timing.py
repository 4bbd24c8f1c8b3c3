"""Large and timed cases, which the judge draws and checks on the GPU."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, replace

from warpgrade.backends.gpu import health, spare_judge
from warpgrade.backends.gpu.probe import Device
from warpgrade.backends.running.case_results import bare, timed
from warpgrade.backends.running.executor import Executor
from warpgrade.backends.running.replies import CaseReply, Measurement, Work
from warpgrade.backends.running.requests import CaseRequest, TimingRequest
from warpgrade.backends.running.session import Session, SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model import limits
from warpgrade.model.assignment import Speed
from warpgrade.model.cases import Case
from warpgrade.model.errors import GraderFault
from warpgrade.model.result import CaseResult

# A noisy case is measured again with twice the repetitions, up to this many times the usual.
_MOST_EFFORT = 4
_PAUSE_S = 0.25
# Long enough to meet a program that uses the GPU every few frames.
_WATCH_MS = 25
# A microsecond is over 0.5% of a shorter call.
_SHORT_MS = 0.2
# A call that is stopped counts as slow, and not as endless, if the pace of a smaller case
# explains this share of its time.
_EXPLAINED = 1 / 8

_BUSY = "another program was using the GPU"
_SLOWED = "the GPU was slowing itself down, from heat or a weak power supply"
_UNSTEADY = "the machine's own times were too unsteady"
_VARIES = "Its time varies from call to call. The median of many calls counts."
_CONTRADICTED = "The judge's clocks contradict the times that the submission's process reported."


class TimingExecutor(Executor):
    """Its owner holds the GPU alone during `run`, `wait_for_idle_gpu` and any calibration."""

    # As a share of the judge's usual repetitions.
    usual_effort = 1.0
    # The standard error of a case's ratio. 3% moves that case's speed points by about 1%.
    most_noise = 0.03

    def __init__(
        self,
        state: GradingState,
        config: Callable[[], SessionConfig],
        device: Device | None,
        speed: Speed,
    ) -> None:
        """Without a CUDA `device`, nothing is known of the hardware's health."""
        super().__init__(state, config)
        # Cases with a short yardstick get this many times the usual repetitions.
        self.short_effort = 1
        # Off only for code that is trusted.
        self.audits = True
        self._device = device
        self._speed = speed
        self._patience_s = limits.GPU_PATIENCE_S
        # Why nothing more is timed, once that patience has run out.
        self._obstacle: str | None = None
        # The yardsticks of this session, which has been calibrated if there are any.
        self._yardstick_ms: dict[Case, float] = {}
        # For each group, the last timed case's time over the yardstick's, and the work and time of
        # the largest case that passed.
        self._slowdown: dict[str, float] = {}
        self._pace: dict[str, tuple[Work, float]] = {}
        self._stopped: set[str] = set()

    @property
    def expects_spare_judge(self) -> bool:
        """Then it should start only once it has the GPU alone."""
        return bool(self._device and spare_judge.is_expected(self._device, self._make_config()))

    def new_session(self, config: SessionConfig) -> Session:
        return Session(config, spare_judge.take(self._device, config) if self._device else None)

    def keep_judge(self) -> None:
        """Ends the runner, and leaves the judge for the next grading if that can use it."""
        device, session, config = self._device, self.session, self.config
        if device and session and config and not self._obstacle and self._has_memory_to_spare():
            with contextlib.suppress(GraderFault):  # This grading needs nothing more of it.
                spare_judge.keep(device, config, session.release_judge())

    def open(self, session: Session) -> None:
        first = next((case for case in self.state.cases if case.is_timed), None)
        session.open(ipc=True, warm_up=CaseRequest(first, 0) if first else None)
        self._yardstick_ms = {}
        self._is_throttled()  # The first answer is slow, and no other grading is kept waiting now.

    @property
    def is_calibrated(self) -> bool:
        return bool(self._yardstick_ms)

    def run(self, cases: Sequence[Case]) -> None:
        for case in cases:
            if not self.state.skips(case):
                self.measure_yardsticks(cases)
                self.state.progress(f"{'Timing' if case.is_timed else 'Running'} {case.name}")
                self.state.record(case, self._run(case, cases))
                self.refuse_vendor_libraries()
        results = (
            self.state.results[case] for case in cases if case.group not in self.state.failed
        )
        if any(each.timed and each.verdict == "pass" and not each.time_ms for each in results):
            reason = f"Speed was not measured, because {self._obstacle}. Grade it again later."
            self.state.doubt(reason, retryable=True)

    def wait_for_idle_gpu(self) -> str | None:
        """Returns what is in the way if the GPU does not become idle in time."""
        while not self._obstacle and (trouble := self._gpu_trouble()):
            self._pause(trouble, _WATCH_MS / 1000)
        return self._obstacle

    def note_paces(self, replies: Mapping[Case, CaseReply]) -> None:
        for case, reply in replies.items():
            known = self._pace.get(case.group)
            if reply.status == "pass" and (not known or reply.work.bytes >= known[0].bytes):
                self._pace[case.group] = (reply.work, reply.call_ms)

    def _gpu_trouble(self) -> str | None:
        if self.ready().gpu_is_busy(_WATCH_MS):
            return _BUSY
        return _SLOWED if self._is_throttled() else None

    def _has_memory_to_spare(self) -> bool:
        return self._device is not None and health.has_memory_to_spare(self._device)

    def _is_throttled(self) -> bool:
        return self._device is not None and health.is_throttled(self._device)

    def _pause(self, trouble: str, wasted_s: float) -> None:
        self._patience_s -= _PAUSE_S + wasted_s
        if self._patience_s < 0:
            self._obstacle = trouble
        else:
            self.state.progress(f"Waiting, because {trouble}")
            time.sleep(_PAUSE_S)

    def measure_yardsticks(self, cases: Sequence[Case]) -> None:
        """Once for each session, before it loads the student's code."""
        session = self.ready()
        # This submission may have slowed the host then, in order to widen its own tolerance.
        if self.state.used_host_between(*session.judge.calibration_period):
            session.has_earlier_calibration = False
        while (left := self._uncalibrated(cases)) and not self._obstacle:
            if not session.has_earlier_calibration and self.wait_for_idle_gpu():
                return
            started = time.monotonic()
            if trouble := self._calibrate(left):
                self._pause(trouble, time.monotonic() - started)

    def calibrate_until(self, is_time_up: Callable[[], bool]) -> None:
        """Does what it can of `measure_yardsticks`, and waits for nothing."""
        cases = self._uncalibrated(self.state.cases)
        if cases and self._has_memory_to_spare() and not is_time_up() and not self._gpu_trouble():
            self._calibrate(itertools.takewhile(lambda _: not is_time_up(), cases))

    def _uncalibrated(self, cases: Sequence[Case]) -> list[Case]:
        state, done = self.state, {*self.state.results, *self._yardstick_ms}
        return [c for c in cases if c.is_timed and c not in done and c.group not in state.failed]

    def _calibrate(self, cases: Iterable[Case]) -> str | None:
        """Returns what was wrong with the machine meanwhile, if anything."""
        session, seed = self.ready(), self.state.seed
        if not (self.is_calibrated or session.has_earlier_calibration):
            session.calibrate()
        times = {case: session.time_yardstick(CaseRequest(case, seed)) for case in cases}
        trouble = self._gpu_trouble()
        self._yardstick_ms |= times
        if trouble:
            self._yardstick_ms, session.has_earlier_calibration = {}, False
        return trouble

    def _run(self, case: Case, cases: Sequence[Case]) -> CaseResult:
        if case.group in self._stopped:
            return bare(case, "too-slow", "An earlier case was past the time limit.")
        reply = self._measure(case, cases) if case.is_timed else None
        reply = reply or self.ask(CaseRequest(case, self.state.seed, 2 * limits.GPU_CALL_S))
        limit_ms = reply.limit_ms or 1000 * limits.GPU_CALL_S
        if reply.status == "too-slow":
            expected = f"It would take about {reply.call_ms / 1000:.0f} s"
            return bare(case, "too-slow", f"{expected}; the limit is {limit_ms / 1000:.0f}.")
        stopped_after = f"{2 * limit_ms / 1000:.0f} s"
        if reply.status == "timeout" and (trouble := self._gpu_trouble()):
            raise GraderFault(f"A call ran out of time while {trouble}. Grade it again later.")
        if reply.status == "timeout" and self._pace_explains(case, reply.work, 2 * limit_ms):
            self._stopped.add(case.group)
            self.state.review.append(f"It was too slow for {case.name} to be checked.")
            return bare(case, "too-slow", f"It was stopped after {stopped_after}.")
        result = self.result(case, reply, stopped_after)
        if reply.measurement:
            measurement = self._with_fair_yardstick(case, reply.measurement)
            result = timed(result, measurement, reply.work, self._speed.unit)
            self._slowdown[case.group] = 1 / (result.ratio or 1)
        self.note_paces({case: reply})
        return result

    def _measure(self, case: Case, cases: Sequence[Case]) -> CaseReply | None:
        """None if the machine lets no time be measured."""
        effort, attempt, was_contradicted = 1, 0, False
        while not self._obstacle:
            attempt += 1
            yardstick_ms = self._yardstick_ms[case]
            timing = TimingRequest(
                yardstick_ms,
                limits.GPU_CALL_YARDSTICKS,
                self._slowdown.get(case.group, 0),
                effort * self.usual_effort * (self.short_effort if yardstick_ms < _SHORT_MS else 1),
                attempt,
                self.audits,
            )
            started = time.monotonic()
            reply = self.ask(CaseRequest(case, self.state.seed, limits.GPU_CALL_S, timing=timing))
            measurement = reply.measurement
            is_doubted = measurement and measurement.belief in ("contradicted", "undecided")
            if is_doubted and self.ready().has_earlier_calibration:
                self.end()  # Nobody is blamed on the strength of another runner's calibration.
                self.measure_yardsticks(cases)
            elif trouble := self._trouble(reply, effort):
                self._pause(trouble, time.monotonic() - started)
                self.wait_for_idle_gpu()
                self.measure_yardsticks(cases)
            elif measurement and measurement.belief == "contradicted" and not was_contradicted:
                was_contradicted = True
            elif measurement and measurement.noise > self.most_noise and effort < _MOST_EFFORT:
                effort *= 2
            else:
                self._remark_on(measurement)
                return reply
        return None

    def _trouble(self, reply: CaseReply, effort: int) -> str | None:
        """What was wrong with the machine during a measurement, if anything."""
        if reply.status in ("busy", "unsteady"):
            return _BUSY if reply.status == "busy" else _UNSTEADY
        if not (measurement := reply.measurement):
            return None
        if self._is_throttled():
            return _SLOWED
        is_noisy = measurement.yardstick_noise > self.most_noise and effort == _MOST_EFFORT
        return _UNSTEADY if is_noisy or measurement.belief == "undecided" else None

    def _remark_on(self, measurement: Measurement | None) -> None:
        if measurement and measurement.belief == "contradicted":
            self.state.review.append(_CONTRADICTED)
        elif measurement and measurement.call_noise > self.most_noise:
            self.state.notes.append(_VARIES)

    def _with_fair_yardstick(self, case: Case, measurement: Measurement) -> Measurement:
        """The student's code may have got in the yardstick's way. But a laptop that has warmed up
        slows both alike, and then only times that were taken in turns compare."""
        first_ms = self._yardstick_ms[case]
        is_hindered = measurement.yardstick_ms > 1.1 * first_ms + 0.005
        if is_hindered and not (self._device and health.is_at_its_usual_limit(self._device)):
            return replace(measurement, yardstick_ms=first_ms)
        return measurement

    def _pace_explains(self, case: Case, work: Work, spent_ms: float) -> bool:
        if case.group not in self._pace:
            return False
        earlier, earlier_ms = self._pace[case.group]
        pairs = zip(astuple(work), astuple(earlier), strict=True)
        growth: float = max((now / then for now, then in pairs if then), default=0)
        return earlier_ms * growth >= _EXPLAINED * spent_ms
