"""Grades on a GPU: small cases and the checks side by side, then timing with the GPU alone."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from warpgrade.backends.backend import Backend
from warpgrade.backends.gpu import lock, queues, resources, spare_judge
from warpgrade.backends.gpu.checks import GpuChecks
from warpgrade.backends.gpu.probe import Device
from warpgrade.backends.gpu.timing import TimingExecutor
from warpgrade.backends.running import host_answers
from warpgrade.backends.running.executor import Executor
from warpgrade.backends.running.replies import CaseReply
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import KEPT_OUTPUT, GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.errors import GraderFault
from warpgrade.sandbox import compiler, isolation
from warpgrade.sandbox.memory_file import Log
from warpgrade.toolchain import toolkit
from warpgrade.toolchain.build_folder import BuildFolder, Variant
from warpgrade.toolchain.nvcc_builder import NativeBuilder

_SHARED_CALL_S = 2.0
# With fewer, compilers would disturb a calibration.
_CORES_TO_CALIBRATE_AHEAD = 8
_PRINTS = (
    "Its kernels call printf, which is slow on a GPU. It was graded and timed with those calls "
    "left out. The output above comes from a separate run of the first cases."
)


@dataclass(frozen=True)
class GpuBackend(Backend):
    device: Device
    fallback: Backend | None = None

    name = "gpu"
    description = "a GPU"
    measures_speed = True
    # Enough that others have compiled by the time that one submission leaves the GPU.
    useful_jobs = 6

    @property
    def builder(self) -> NativeBuilder:
        kit = toolkit.find()
        assert kit, "a device is usable only with a toolkit"
        return NativeBuilder(kit, self.device.capability)

    def runs(self, case: Case) -> bool:
        return True

    def meets(self, needs: Sequence[str]) -> bool:
        return all(
            tuple(map(int, release.groups())) <= self.builder.toolkit.version
            if (release := re.fullmatch(r"cuda-(\d+)\.(\d+)", need))
            else need in ("gpu", "nvcc", self.device.architecture)
            for need in needs
        )

    def release(self) -> None:
        spare_judge.stop(self.device)

    def prove_isolation(self, chosen: str | None) -> str:
        with lock.shared(self.device):  # Another grading may be timing on it.
            return isolation.proven_method(chosen, gpu=True)

    @contextlib.contextmanager
    def _judging(self, config: SessionConfig, *, timed: bool) -> Iterator[SessionConfig]:
        with lock.memory_share(self.device), (lock.alone if timed else lock.shared)(self.device):
            yield replace(config, place="device", env=self.device.environment)

    def build(self, build: BuildFolder) -> tuple[str, bool]:
        """Returns what the compiler printed, and whether printf had to be left out.

        In both cases `build.library()` is the one to grade.
        """
        builder = self.builder
        done = build.compile(builder)
        if not done.ok:
            raise build.rejection(builder, replace(done, output=resources.warnings(done.output)))
        build.link(builder)
        if not builder.has_device_printf(build.unit()):
            return done.output, False
        if not (silent := build.compile(builder, "no-printf")).ok:
            return done.output, False
        build.link(builder, "no-printf")
        build.library().replace(build.library("printing"))
        build.library("no-printf").replace(build.library())
        return silent.output, True

    def session_config(self, build: BuildFolder, variant: Variant = "plain") -> SessionConfig:
        return SessionConfig(
            build.judge(self.builder),
            build.runner(self.builder),
            build.library(variant),
            build.run_jail(self.builder, gpu=True),
            env={**self.device.environment, **queues.environment(build)},
        )

    def timing_executor(self, build: BuildFolder, state: GradingState) -> TimingExecutor:
        """All its sessions add to one log of launches."""
        plain, log = self.session_config(build), Log()
        env = {**plain.env, "WARPGRADE_LAUNCH_LOG": str(log.descriptor)}
        config = replace(plain, place="device", env=env, log=log)
        return TimingExecutor(state, lambda: config, self.device, build.assignment.speed)

    def grade(self, build: BuildFolder, state: GradingState) -> None:
        device = self.device
        state.toolchain = self.builder.versions
        state.gpu = device.describe(build.assignment.speed)
        state.progress("Building the harness")
        with GpuChecks(state, build, self.builder) as checks, ThreadPoolExecutor() as pool:
            built = pool.submit(state.using_host()(self.build), build)
            checks.begin_emulator()
            build.build_ahead(self.builder, pool)
            plain = self.session_config(build)
            checks.prepare_sanitizers(plain)
            state.progress("Waiting for the GPU")
            with (
                lock.memory_share(device),
                self.timing_executor(build, state) as timing,
                Executor(state, lambda: plain) as small,
                checks.sanitizers_on_gpu(),
            ):
                state.progress("Compiling")
                if not _has_failed(built):
                    self._start_ahead(built, small, timing, checks)
                said, prints = built.result()
                state.add_output(build.own_words(resources.warnings(said)))
                small.quiet = timing.quiet = prints
                self._run_small_cases(build, small, checks, timing)
                checks.finish(lock.shared(device))
                if prints:
                    self._show_printing(build, state)
                self._run_large_cases(timing)
                state.review += build.review()
                state.kernels = resources.kernels(said, timing.log())

    def _start_ahead(
        self,
        built: Future[tuple[str, bool]],
        small: Executor,
        timing: TimingExecutor,
        checks: GpuChecks,
    ) -> None:
        """Contexts take long to make, and clocks to calibrate. While nvcc works, that is free."""
        state = timing.state
        with lock.shared(self.device), ThreadPoolExecutor() as pool:
            if _has_failed(built):  # It may have done so during the wait for the lock.
                return
            times = _needs_timing_judge(timing)
            starting = [pool.submit(each.start) for each in ([timing, small] if times else [small])]
            checks.warm_up()
            for each in starting:
                each.result()
        # A stranger's code could load the host from the emulator, and so widen its own tolerance.
        if times and state.is_own_file and compiler.CORES >= _CORES_TO_CALIBRATE_AHEAD:
            with lock.alone(self.device):
                timing.calibrate_until(built.done)

    def _run_small_cases(
        self, build: BuildFolder, small: Executor, checks: GpuChecks, timing: TimingExecutor
    ) -> None:
        """They share the GPU, so a call that seems endless is tried again with the GPU alone."""
        replies: dict[Case, CaseReply] = {}
        with lock.shared(self.device):
            checks.begin_sanitizers()
            if small.run_small_cases(replies, _SHARED_CALL_S, stops_at_timeout=True):
                _finish_small_cases(build, small, replies, checks, timing)
                return
            checks.cancel_sanitizers()
        with lock.alone(self.device):
            if obstacle := timing.wait_for_idle_gpu():
                raise GraderFault(f"A call ran out of time while {obstacle}. Grade it again later.")
            small.run_small_cases(replies, limits.GPU_CALL_S)
        with lock.shared(self.device):
            checks.begin_sanitizers()
            _finish_small_cases(build, small, replies, checks, timing)

    def _show_printing(self, build: BuildFolder, state: GradingState) -> None:
        """Only for the output, so it does not matter how a call ends."""
        state.notes.append(_PRINTS)
        config = self.session_config(build, "printing")
        with lock.shared(self.device), Executor(state, lambda: config) as printing:
            for case in (each for each in state.cases if each.is_small):
                runner = printing.ready().runner
                reply = printing.ask(CaseRequest(case, state.seed, _SHARED_CALL_S, pictures=False))
                if reply.spoils_session or runner.printed_bytes > KEPT_OUTPUT:
                    break

    def _run_large_cases(self, timing: TimingExecutor) -> None:
        state = timing.state
        if cases := [case for case in state.cases if not case.is_small and not state.skips(case)]:
            state.progress("Waiting for the GPU")
            with lock.alone(self.device):
                timing.run(cases)
                # Destroying contexts would disturb the next grading's times.
                if state.is_one_of_many:
                    timing.keep_judge()
                timing.end()
        timing.end()


def _finish_small_cases(
    build: BuildFolder,
    small: Executor,
    replies: dict[Case, CaseReply],
    checks: GpuChecks,
    timing: TimingExecutor,
) -> None:
    timing.note_paces(replies)
    small.refuse_vendor_libraries()
    host_answers.check(small, replies, build.symbols, 2 * limits.GPU_CALL_S)
    small.end()
    if _needs_timing_judge(timing):
        timing.ready()
    small.state.progress("Looking for races and bad accesses")
    checks.finish_sanitizers()


def _has_failed(built: Future[tuple[str, bool]]) -> bool:
    return built.done() and built.exception() is not None


def _needs_timing_judge(timing: TimingExecutor) -> bool:
    state = timing.state
    is_left = any(not case.is_small and case.group not in state.failed for case in state.cases)
    return is_left and not timing.expects_spare_judge
