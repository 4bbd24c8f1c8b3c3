"""Grades on an OpenCL device: small cases beside Oclgrind, then timing with the device alone."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from warpgrade.backends.backend import Backend
from warpgrade.backends.gpu import lock
from warpgrade.backends.opencl import oclgrind, sessions
from warpgrade.backends.opencl.executor import OpenClExecutor
from warpgrade.backends.opencl.probe import Device
from warpgrade.backends.running import host_answers
from warpgrade.backends.running.checkers import CheckerPool
from warpgrade.backends.running.replies import CaseReply
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.errors import Rejected
from warpgrade.sandbox import isolation
from warpgrade.toolchain import opencl_files
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.opencl_builder import OpenClBuilder
from warpgrade.toolchain.symbols import Symbols

_UNCHECKED = "Oclgrind is not installed, so races and bad accesses were not looked for."


@dataclass(frozen=True)
class OpenClBackend(Backend):
    device: Device
    note: str = ""

    name = "opencl"
    description = "an OpenCL device"
    measures_speed = True
    useful_jobs = 2

    @property
    def builder(self) -> OpenClBuilder:
        return OpenClBuilder(self.device.selector)

    def has(self, case: Case) -> bool:
        return case.device in (None, self.device.kind)

    def runs(self, case: Case) -> bool:
        return self.has(case)

    def meets(self, needs: Sequence[str]) -> bool:
        return all(need == self.device.kind for need in needs)

    def catches(self, places: Sequence[str]) -> bool:
        return self.device.kind in places or (
            "oclgrind" in places and bool(opencl_files.oclgrind())
        )

    def prove_isolation(self, chosen: str | None) -> str:
        """A device that does not work in the jail shows as a fault before any submission runs."""
        return isolation.proven_method(chosen, gpu=False)

    @contextlib.contextmanager
    def _judging(self, config: SessionConfig, *, timed: bool) -> Iterator[SessionConfig]:
        with (lock.alone if timed else lock.shared)(self.device):
            yield sessions.on_device(config, self.builder, self.device)

    def build(self, build: BuildFolder) -> str:
        """Returns what the compiler printed."""
        builder = self.builder
        if not (done := build.compile(builder)).ok:
            raise build.rejection(builder, done)
        build.link(builder)
        calls = {name for name in build.symbols.wanted if re.match(r"cl[A-Z]|clfft", name)}
        if calls and (unknown := calls - self._offered_calls(build)):
            summary = f"It calls {min(unknown)}, which graded host code cannot use."
            raise Rejected("refused", f"{summary} docs/opencl.md lists what it can.")
        return done.output

    def timing_executor(self, build: BuildFolder, state: GradingState) -> OpenClExecutor:
        config = sessions.on_device(self._plain_config(build), self.builder, self.device)
        return OpenClExecutor(state, lambda: config, self.device, build)

    def grade(self, build: BuildFolder, state: GradingState) -> None:
        device = self.device
        state.toolchain = {**self.builder.versions, "opencl": device.platform}
        state.gpu = device.describe()
        state.progress("Building the harness")
        timed = [case for case in state.cases if case.is_timed]
        checkers = oclgrind.checkers(state, build, self._plain_config(build), self.builder, device)
        state.notes += [_UNCHECKED] * (not opencl_files.oclgrind())
        state.progress("Waiting for the device")
        with (
            lock.memory_share(device),
            self.timing_executor(build, state) as executor,
            CheckerPool(checkers) as checks,
        ):
            state.progress("Compiling")
            with lock.shared(device), ThreadPoolExecutor() as pool:
                starting = [
                    pool.submit(executor.start),
                    *(pool.submit(c.warm_up) for c in checkers),
                ]
                state.add_output(build.own_words(self.build(build)))
                for each in starting:
                    each.result()
            if timed:
                with lock.alone(device):
                    executor.measure_yardsticks(timed)
            with lock.shared(device):
                checks.begin(oclgrind.Oclgrind.run)
                self._run_small_cases(build, executor)
                state.progress("Looking for races and bad accesses")
                checks.finish()
                for checker in checkers:
                    checker.settle()
                executor.run([case for case in state.cases if case.kind == "large"])
            if timed := [case for case in timed if not state.skips(case)]:
                self._time(executor, timed)
            executor.doubt_unexplained_aborts()
        state.review += build.review()

    def _offered_calls(self, build: BuildFolder) -> frozenset[str]:
        return Symbols.of(self.builder.host_program(), build.build_jail(self.builder)).defined

    def _plain_config(self, build: BuildFolder) -> SessionConfig:
        builder = self.builder
        jail = build.run_jail(builder, gpu=False)
        return SessionConfig(build.judge(builder), build.runner(builder), build.library(), jail)

    def _run_small_cases(self, build: BuildFolder, executor: OpenClExecutor) -> None:
        limit_s = limits.OPENCL_CALL_S[self.device.kind]
        replies: dict[Case, CaseReply] = {}
        executor.run_small_cases(replies, limit_s)
        executor.note_paces(replies)
        host_answers.check(executor, replies, build.symbols, limit_s)

    def _time(self, executor: OpenClExecutor, cases: Sequence[Case]) -> None:
        state = executor.state
        if not executor.is_calibrated:
            executor.end()  # That takes a session which has not loaded the submission.
        state.progress("Waiting for the device")
        with lock.alone(self.device):
            executor.run(cases)
