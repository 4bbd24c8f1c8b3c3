"""Builds for the emulator."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warpgrade.model import limits
from warpgrade.model.assignment import Assignment
from warpgrade.model.limits import UNLIMITED
from warpgrade.model.paths import tool_prefix
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import Completed, run
from warpgrade.toolchain.builder import HARNESS, WRAPPED_COPIES, Builder
from warpgrade.toolchain.emulation import compiling, extensions
from warpgrade.toolchain.unit import Unit

# Of the functions in an object, only device code reads these.
_BUILT_INS = ("threadIdx", "blockIdx")


@dataclass(frozen=True)
class EmulatedBuilder(Builder):
    # What `__CUDA_ARCH__` says. Beside a GPU grading, it is that GPU's.
    capability: tuple[int, int] = compiling.CAPABILITY

    timing_stems = ()

    @property
    def versions(self) -> dict[str, str]:
        return {"c++": compiler.cxx_version()}

    @property
    def folders(self) -> tuple[Path, ...]:
        return (tool_prefix(),)

    def harness_command(self, source: Path) -> list[str]:
        options = (compiler.STANDARD, *compiler.WARNINGS, "-fPIC", "-DWG_GPU=0", "-x", "c++")
        # References vectorise at -O3. The rest is quicker to build, and no slower, at -O2.
        level = "-O3" if source.suffix == ".cu" and not source.is_relative_to(HARNESS) else "-O2"
        return [
            compiler.cxx(),
            *options,
            level,
            "-ffp-contract=off",
            compiler.KEEP_ROUNDINGS,
            compiler.SEPARATE_STACK_SLOTS,
            *compiling.host_flags(),
        ]

    def runtime(self) -> list[str]:
        return [*map(str, compiling.runtime_objects()), *compiling.link_flags()]

    def judge_libraries(self, assignment: Assignment) -> list[str]:
        return []

    def library_flags(self, checked: bool) -> list[str]:
        wrapped = (*WRAPPED_COPIES, "cudaMemcpyAsync", "cudaMemcpy2DAsync", "__wg_launch")
        wraps = [f"-Wl,--wrap={name}" for name in wrapped]
        return [*compiling.library_flags(checked), *wraps]

    def extensions(self, objects: Sequence[Path]) -> list[Path]:
        return extensions.needed_by(objects)

    def compile_cuda(self, unit: Unit, jail: Jail | None) -> Completed:
        return compiling.compile_unit(
            replace(unit, flags=(*compiler.include_flags(), "-DWG_GPU=0", *unit.flags)),
            jail=jail,
            limits=limits.COMPILE if jail else UNLIMITED,
            capability=self.capability,
        )

    def kernel_instructions(self, unit: Unit, jail: Jail) -> list[list[str]]:
        command = [compiler.binutils("objdump"), "-dr", "--no-show-raw-insn", str(unit.output)]
        functions = run(command, jail=jail, limits=limits.COMPILE).output.split("\n\n")
        return [
            re.findall(r"^ +[0-9a-f]+:\t(?!nop|cs |data16|xchg +%ax)(\S+)", text, re.MULTILINE)
            for text in functions
            if any(name in text for name in _BUILT_INS)
        ]
