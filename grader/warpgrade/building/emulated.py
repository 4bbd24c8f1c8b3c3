"""Builds for the emulator."""

from collections.abc import Sequence
from pathlib import Path

from warpgrade import compiler, limits
from warpgrade.assignment import Assignment
from warpgrade.building.builder import Builder
from warpgrade.emulator import toolchain
from warpgrade.jail import Jail
from warpgrade.paths import tool_prefix
from warpgrade.process import UNLIMITED, Completed


class EmulatedBuilder(Builder):
    judge_lacks = ("stage", "stopwatch")

    @property
    def versions(self) -> dict[str, str]:
        return {"c++": compiler.cxx_version()}

    @property
    def folders(self) -> tuple[Path, ...]:
        return (tool_prefix(),)

    def harness_command(self, source: Path) -> list[str]:
        options = (compiler.STANDARD, *compiler.WARNINGS, "-fPIC", "-DWG_GPU=0", "-x", "c++")
        # References vectorise at -O3. The rest is quicker to build, and no slower, at -O2.
        level = "-O3" if source.suffix == ".cu" else "-O2"
        return [
            compiler.cxx(),
            *options,
            level,
            "-ffp-contract=off",
            compiler.KEEP_ROUNDINGS,
            *toolchain.host_flags(),
        ]

    def runtime(self) -> list[str]:
        return [*map(str, toolchain.runtime_objects()), *toolchain.link_flags()]

    def judge_libraries(self, assignment: Assignment) -> list[str]:
        return []

    def library_flags(self, checked: bool) -> list[str]:
        return toolchain.library_flags(checked)

    def compile_cuda(
        self, source: Path, output: Path, flags: Sequence[str], *, checked: bool, jail: Jail | None
    ) -> Completed:
        return toolchain.compile_unit(
            source,
            output,
            flags=[*compiler.include_flags(), "-DWG_GPU=0", *flags],
            checked=checked,
            jail=jail,
            limits=limits.COMPILE if jail else UNLIMITED,
        )
