"""The checks of a GPU grading.

The emulator's checks run on the CPU meanwhile, and find the same as they do without a GPU. Of
compute-sanitizer, memcheck always runs. Its other tools also object to safe code, and each costs a
CUDA context. So they run only if the emulator could not check the very code that the GPU runs.
"""

import contextlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from warpgrade.backends.emulator.checker import EmulatorChecker
from warpgrade.backends.gpu import sanitizer
from warpgrade.backends.gpu.sanitizing import SanitizerChecker
from warpgrade.backends.running.checkers import CheckerPool
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model.errors import GraderFault, Rejected
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.emulation import compiling
from warpgrade.toolchain.emulator_builder import EmulatedBuilder
from warpgrade.toolchain.nvcc_builder import NativeBuilder
from warpgrade.toolchain.ptx import nvcc

# The emulator takes the GPU's architecture, so these macros are all that can differ between them.
_TELLS_THEM_APART = re.compile(
    r"WARPGRADE_EMULATOR|WG_GPU|__SANITIZE_THREAD__|CUDA(RT)?_VERSION|__CUDACC_VER|__has_include"
)
_NO_EMULATOR = (
    "Races in global memory were not looked for. That takes the emulator, and so Boost.Context: "
    "sudo apt install libboost-context-dev"
)


class GpuChecks:
    def __init__(self, state: GradingState, build: BuildFolder, builder: NativeBuilder) -> None:
        self._state = state
        self._build = build
        self._program = builder.toolkit.tool("compute-sanitizer")
        self._emulated = EmulatedBuilder(builder.capability)
        self._emulator = EmulatorChecker(state, build, self._emulated)
        self._is_older_than_ptx = builder.capability < nvcc.CAPABILITY
        self._emulation = CheckerPool([self._emulator])
        self._memcheck: CheckerPool[SanitizerChecker] = CheckerPool([])
        self._others: CheckerPool[SanitizerChecker] = CheckerPool([])
        self._others_have_begun = False
        self._emulator_suffices = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._emulation.__exit__()

    def begin_emulator(self) -> None:
        self._emulation.begin(self._emulate)

    def prepare_sanitizers(self, plain: SessionConfig) -> None:
        if not (program := self._program) or not self._emulator.checked_cases:
            return
        memcheck, *others = (
            SanitizerChecker(self._state, plain, program, tool, self._build.file_names)
            for tool in sanitizer.TOOLS
        )
        self._memcheck, self._others = CheckerPool([memcheck]), CheckerPool(others)

    @contextlib.contextmanager
    def sanitizers_on_gpu(self) -> Iterator[None]:
        """At its end, none of them has a context."""
        with self._memcheck, self._others:
            yield

    def warm_up(self) -> None:
        """Starts the tools that are known to be needed."""
        self._memcheck.begin(SanitizerChecker.warm_up)
        self._memcheck.finish()
        if self._needs_other_tools():
            self._others.begin(SanitizerChecker.warm_up)
            self._others.finish()

    def begin_sanitizers(self) -> None:
        self._memcheck.begin(SanitizerChecker.run)
        self._others_have_begun = self._needs_other_tools()
        if self._others_have_begun:
            self._others.begin(SanitizerChecker.run)

    def cancel_sanitizers(self) -> None:
        self._memcheck.cancel()
        self._others.cancel()

    def finish_sanitizers(self) -> None:
        self._memcheck.finish()
        self._others.finish()

    def finish(self, sharing_gpu: contextlib.AbstractContextManager[None]) -> None:
        """Other gradings have the GPU, unless the emulator leaves something to the sanitizers."""
        self._emulation.finish()
        if self._needs_other_tools() and not self._others_have_begun:
            with sharing_gpu:
                self._others.begin(SanitizerChecker.run)
                self._others.finish()
        if not self._program and not self._emulator_suffices:
            for case in self._emulator.checked_cases:
                self._state.unchecked(case, "compute-sanitizer, which is not installed,")

    def _needs_other_tools(self) -> bool:
        return self._emulation.is_done() and not self._emulator_suffices

    def _emulate(self, checker: EmulatorChecker) -> None:
        if not checker.checked_cases:
            return
        if not compiling.is_installed():
            self._state.notes.append(_NO_EMULATOR)
            return
        try:
            with self._state.using_host(), ThreadPoolExecutor() as pool:
                pool.submit(self._build.judge, self._emulated)
                self._build.build_ahead(self._emulated, pool, checked=True)
                checker.run()
        except Rejected:
            return
        except GraderFault as fault:
            summary = str(fault).partition("\n")[0]
            self._state.doubt(f"The emulator's checks failed. {summary}", retryable=True)
            return
        is_same_code = not any(map(_TELLS_THEM_APART.search, self._build.source.files.values()))
        if self._state.counted_optimised_code and self._is_older_than_ptx:
            is_same_code = False
        self._state.counted_other_code = not is_same_code
        # In a group that has failed, more checks would change nothing.
        is_complete = all(case.group in self._state.failed for case in checker.unfinished)
        self._emulator_suffices = is_same_code and is_complete
