"""Builds an OpenCL assignment's host code. Its kernels are built by the driver, as it runs."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from warpgrade.model import limits
from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import digest
from warpgrade.model.limits import UNLIMITED
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import Completed, run
from warpgrade.toolchain import kernel_files, opencl_files
from warpgrade.toolchain.builder import HARNESS, Builder, stems_in, table_object
from warpgrade.toolchain.emulator_builder import EmulatedBuilder
from warpgrade.toolchain.unit import Unit

_OWN = HARNESS / compiler.OPENCL_FOLDER
# Host code is not timed, so it is built for a quick compile.
_HOST_FLAGS = (compiler.STANDARD, "-fPIC", "-O0", "-g1")
_HELPERS = "opencl/helpers"
_DEVICE = "opencl/device"


@dataclass(frozen=True)
class OpenClBuilder(Builder):
    # The device on which a stand-alone program runs.
    selector: str = ""

    timing_stems = ("judge/timing/case_timer", "judge/timing/opencl_timer")
    kernel_qualifier = ""

    @property
    def versions(self) -> dict[str, str]:
        return EmulatedBuilder().versions

    @property
    def folders(self) -> tuple[Path, ...]:
        return EmulatedBuilder().folders

    def harness_command(self, source: Path) -> list[str]:
        """The judge works on the host, so it is the emulator's, and shares its objects."""
        command = EmulatedBuilder().harness_command(source)
        if not source.is_relative_to(HARNESS):
            return [*command, "-DWG_OPENCL=1"]
        if source.is_relative_to(_OWN) or source.stem == "opencl_solver":
            return [*command, "-O0", f"-DWG_OPENCL_HEADERS={_own_headers()}"]
        return command

    def runtime(self) -> list[str]:
        return [*compiler.library_flags(), f"-l:{opencl_files.LOADER_NAME}"]

    def judge_libraries(self, assignment: Assignment) -> list[str]:
        return [f"-l{name}" for name in assignment.speed.libraries]

    def library_flags(self, checked: bool) -> list[str]:
        """The OpenCL calls stay undefined, for the host process to supply."""
        return [*map(str, self.objects([_HELPERS]))]

    def has_headers(self) -> bool:
        flags = [*compiler.include_flags(), "-include", "clhelpers.h"]
        return run([compiler.cxx(), *flags, "-fsyntax-only", "-xc++", os.devnull]).ok

    def runner(self) -> Path:
        stems = [*stems_in("protocol", "opencl/runner"), _DEVICE, _HELPERS]
        return self._program("opencl-runner", stems, self.runtime())

    def host_program(self) -> Path:
        stems = [*stems_in("protocol", "opencl/host"), "../jail/syscalls"]
        return self._program("opencl-host", stems, ["-rdynamic", "-ldl"])

    def solver_objects(self) -> list[Path]:
        device = table_object("warpgrade_device", [self.selector.encode()])
        return [*self.objects(["standalone/opencl_solver", _DEVICE, _HELPERS]), device]

    def compile_cuda(self, unit: Unit, jail: Jail | None) -> Completed:
        folder, table = unit.source.parent, unit.output.with_suffix(".kernels.h")
        frozen = (path.name for path in folder.glob("*.h")) if unit.headers else ()
        texts = {name: (folder / name).read_text("utf-8", "replace") for name in unit.headers}
        texts |= {name: (folder / name).read_text("utf-8", "replace") for name in frozen}
        table.write_text(kernel_files.table(texts) if unit.headers else "")
        searches = [word for each in unit.last_folders for word in ("-idirafter", os.fspath(each))]
        flags = [
            *_HOST_FLAGS,
            *compiler.include_flags(),
            *searches,
            *unit.flags,
            f"-include{table}",
        ]
        return run(
            [compiler.cxx(), *flags, "-xc++", "-c", unit.source.name, "-o", unit.output],
            cwd=folder,
            jail=jail,
            limits=limits.COMPILE if jail else UNLIMITED,
        )

    def kernel_instructions(self, unit: Unit, jail: Jail) -> list[list[str]]:
        """Only the driver sees them."""
        return []


@functools.cache
def _own_headers() -> str:
    return digest(sorted(_OWN.rglob("*.h")))
