"""Runs the checked cases under the emulator's checks. Both back ends use it."""

from collections.abc import Callable
from dataclasses import replace

from warpgrade.backends.emulator import environment, findings, suspects
from warpgrade.backends.emulator.environment import Perturbation
from warpgrade.backends.emulator.findings import EmulatorLog, Suspect
from warpgrade.backends.emulator.suspects import Rerun
from warpgrade.backends.running.checkers import Checker
from warpgrade.backends.running.executor import Executor
from warpgrade.backends.running.replies import CaseReply
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import KEPT_OUTPUT, GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.errors import Rejected
from warpgrade.model.rules import MEASURES
from warpgrade.sandbox.memory_file import Log
from warpgrade.toolchain.build_folder import BuildFolder, Variant
from warpgrade.toolchain.emulated_submissions import build_library
from warpgrade.toolchain.emulator_builder import EmulatedBuilder

# The checks slow a kernel down by much more than this, but their cases are the smallest.
_PATIENCE = 3
_WALL_S = _PATIENCE * limits.EMULATED_CALL_WALL_S
# A perturbed value may make a loop endless. Such a run gets this many times the first one's time.
_PERTURBED_PATIENCE = 20
_LEAST_PERTURBED_CPU_S = 2.0


def session_config(build: BuildFolder, builder: EmulatedBuilder, variant: Variant) -> SessionConfig:
    log = Log()
    return SessionConfig(
        build.judge(builder),
        build.runner(builder),
        build.library(variant),
        build.run_jail(builder, gpu=False),
        env={
            **environment.logging_to(log.descriptor),
            **environment.grading(builder.capability, KEPT_OUTPUT),
        },
        log=log,
    )


def read_log(build: BuildFolder, executor: Executor) -> EmulatorLog:
    """What the runner has logged since the last call. Raises if the code needs a GPU."""
    config = executor.config
    assert config
    log = findings.read_log(executor.log(), config.library, build.file_names, config.jail)
    if log.needs_gpu:
        raise Rejected("needs-gpu", log.needs_gpu)
    return log


class EmulatorChecker(Checker):
    def __init__(self, state: GradingState, build: BuildFolder, builder: EmulatedBuilder) -> None:
        super().__init__(state, self._config)
        self._build = build
        self._builder = builder
        self._races = Log()
        self._perturbation: Perturbation | None = None
        self._quantities = [r.quantity for r in build.assignment.rules if r.quantity.is_counted]
        self._blanked = ""
        self._first_replies: dict[Case, CaseReply] = {}
        # The cases that it could not see through to their end.
        self.unfinished: list[Case] = []

    def run(self, is_valid: Callable[[], bool] = lambda: True) -> None:
        """Raises Rejected if the emulator cannot build or run the code. See `build_library`."""
        if not self.checked_cases:
            return
        try:
            is_ptx = build_library(self._build, self._builder, "checked", is_valid)
        except Rejected as rejection:
            reason = "The emulator's checks cannot be built into it."
            raise Rejected("needs-gpu", reason, rejection.output) from rejection
        self.state.counted_optimised_code = is_ptx
        to_test: dict[Case, list[Suspect]] = {}
        for request in self.requests(self.checked_cases, _WALL_S):
            case = request.case
            reply = self.ask(request, _PATIENCE * limits.EMULATED_CALL_CPU_S)
            log = read_log(self._build, self)
            self.state.find(case, log.findings)
            if log.global_bytes is not None:
                self.state.traffic[case] = log.global_bytes
            self._first_replies[case] = reply
            if not reply.was_compared:
                self.unfinished.append(case)
            elif log.counts is not None:
                self.state.counts[case] = log.counts
            # Wrong values are best explained by the suspects, and no test could clear the case.
            tested = [
                each
                for each in log.suspects
                if reply.status == "pass" or (reply.was_compared and each.test == "reorder")
            ]
            self.state.find(case, suspects.untested([e for e in log.suspects if e not in tested]))
            if tested:
                to_test[case] = tested
        for case, found in suspects.decide(to_test, self._perturb).items():
            self.state.find(case, found)
        self._find_unused_carriers()
        self.end()

    def _config(self) -> SessionConfig:
        plain, races = session_config(self._build, self._builder, "checked"), self._races.descriptor
        env = {**plain.env, **environment.checking(races, self._perturbation)}
        if self._quantities:
            env |= environment.counting(self._blanked)
        return replace(plain, memory="separate", env=env, descriptors=(races,))

    def _perturb(self, perturbation: Perturbation, cases: list[Case]) -> Rerun[Case]:
        self.end()
        self._perturbation = perturbation
        changed, fillers = set(), []
        for request in self.requests(cases, _WALL_S):
            if self._answers_otherwise(request):
                changed.add(request.case)
            fillers += findings.suggested_fillers(self.log())
        return Rerun(changed, fillers)

    def _find_unused_carriers(self) -> None:
        """Memory or a tensor core carries data only if zeros from it spoil the answer."""
        for measure in {MEASURES[each.measure] for each in self._quantities}:
            reading = [
                case
                for case, counts in self.state.counts.items()
                if any(count.what in measure.counts for count in counts)
            ]
            if measure.carrier and reading:
                self.end()
                self._perturbation, self._blanked = None, measure.carrier
                if not any(map(self._answers_otherwise, self.requests(reading, _WALL_S))):
                    self.state.unused_carriers.add(measure.carrier)

    def _answers_otherwise(self, request: CaseRequest) -> bool:
        first = self._first_replies[request.case]
        cpu_s = _LEAST_PERTURBED_CPU_S + _PERTURBED_PATIENCE * first.call_ms / 1000
        reply = self.ask(request, min(cpu_s, _PERTURBED_PATIENCE * limits.EMULATED_CALL_CPU_S))
        # Another order of a sum changes its last bits, and is right all the same.
        return reply.status != "pass" and reply.digest != first.digest
