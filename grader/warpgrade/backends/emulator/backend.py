"""Grades on the emulator: values in the fast build and, beside it, findings in the checked one."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from warpgrade.backends.backend import Backend
from warpgrade.backends.emulator.checker import EmulatorChecker, read_log, session_config
from warpgrade.backends.running import host_answers
from warpgrade.backends.running.checkers import CheckerPool
from warpgrade.backends.running.executor import Executor
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.sandbox import isolation
from warpgrade.sandbox.compiler import CORES
from warpgrade.toolchain import toolkit
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.emulated_submissions import build_library
from warpgrade.toolchain.emulator_builder import EmulatedBuilder
from warpgrade.toolchain.nvcc_builder import NativeBuilder
from warpgrade.toolchain.ptx import nvcc


@dataclass(frozen=True)
class EmulatorBackend(Backend):
    note: str = ""

    name = "cpu"
    description = "the emulator"
    measures_speed = False
    useful_jobs = CORES

    @property
    def builder(self) -> EmulatedBuilder:
        return EmulatedBuilder()

    def runs(self, case: Case) -> bool:
        return case.is_small

    def meets(self, needs: Sequence[str]) -> bool:
        return all(need == "nvcc" and nvcc.find(may_fetch=True) for need in needs)

    def prove_isolation(self, chosen: str | None) -> str:
        return isolation.proven_method(chosen, gpu=False)

    def _judging(
        self, config: SessionConfig, *, timed: bool
    ) -> contextlib.AbstractContextManager[SessionConfig]:
        return contextlib.nullcontext(config)

    def grade(self, build: BuildFolder, state: GradingState) -> None:
        builder = self.builder
        state.toolchain = builder.versions
        state.progress("Building the harness")
        checker = EmulatorChecker(state, build, builder)
        with (
            Executor(state, lambda: session_config(build, builder, "plain")) as fast,
            CheckerPool([checker]) as checks,
            ThreadPoolExecutor() as pool,
        ):
            nvcc_accepts = pool.submit(_ask_nvcc, build, state)
            checks.begin(lambda checker: checker.run(nvcc_accepts.result))
            built = pool.submit(build_library, build, builder, "plain", nvcc_accepts.result)
            build.build_ahead(builder, pool)
            # A frozen main that does not compile shows here, before the submission can be blamed.
            fast.start()
            state.progress("Compiling")
            built.result()
            _run_cases(build, fast, nvcc_accepts)
            nvcc_accepts.result()
            state.progress("Looking for races and bad accesses")
            checks.finish()
        for case in checker.unfinished:
            state.unchecked(case, "The emulator's checks")


def _ask_nvcc(build: BuildFolder, state: GradingState) -> bool:
    """The host compiler accepts things that nvcc refuses. False if there is no nvcc to ask."""
    kit = toolkit.find()
    if kit is None or not (builder := NativeBuilder(kit)).works():
        return False
    state.toolchain = builder.versions
    unit = build.unit()
    unit = replace(unit, output=unit.output.with_name("syntax.ptx"))
    done = build.with_stand_ins(lambda: builder.check_syntax(unit, build.build_jail(builder)))
    if not done.ok:
        raise build.rejection(builder, done)
    return True


def _run_cases(build: BuildFolder, executor: Executor, nvcc_accepts: Future[bool]) -> None:
    state, wall_s, cpu_s = executor.state, limits.EMULATED_CALL_WALL_S, limits.EMULATED_CALL_CPU_S
    replies = {}
    for case in state.cases:
        if nvcc_accepts.done():
            nvcc_accepts.result()
        if case.is_small and not state.skips(case):
            state.progress(f"Running {case.name}")
            reply = replies[case] = executor.ask(CaseRequest(case, state.seed, wall_s), cpu_s)
            state.find(case, read_log(build, executor).findings)
            limit = f"{wall_s:g} s" if reply.status == "timeout" else f"{cpu_s:g} s of CPU time"
            state.record(case, executor.result(case, reply, limit))
    host_answers.check(executor, replies, build.symbols, wall_s, cpu_s)
