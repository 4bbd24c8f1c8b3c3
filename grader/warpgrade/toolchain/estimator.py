"""Builds the estimator of common/estimate, and a submission's machine code for it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from warpgrade.model import limits
from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import cached
from warpgrade.model.errors import GraderFault, UsageError
from warpgrade.model.paths import COMMON
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import run, run_trusted
from warpgrade.toolchain import toolkit
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.builder import link_command, stems_in
from warpgrade.toolchain.emulator_builder import EmulatedBuilder
from warpgrade.toolchain.nvcc_builder import NativeBuilder
from warpgrade.toolchain.ptx import fetching, nvcc
from warpgrade.toolchain.unit import Unit

SOURCES = COMMON / "estimate"
_DISASSEMBLER = "nvidia-cuda-nvdisasm>=13,<14"


@dataclass(frozen=True)
class EstimatorBuilder(NativeBuilder):
    """Compiles a submission as for a GPU. The estimator is its runner and its CUDA runtime."""

    assignment: Assignment = field(kw_only=True)
    disassembler: Path = field(kw_only=True)

    @property
    def folders(self) -> tuple[Path, ...]:
        return (*super().folders, self.disassembler.parent)

    def nvcc(self) -> list[str]:
        # A library with unique symbols cannot be unloaded.
        return [*super().nvcc(), "-Xcompiler", "-fno-gnu-unique"]

    def library_flags(self, checked: bool) -> list[str]:
        return ["-Wl,-Bsymbolic", "-Wl,-z,lazy"]

    def runner(self) -> Path:
        # The emulator's grading has built all of these.
        stems = [stem for stem in stems_in("protocol", "api") if stem != "api/place"]
        harness = EmulatedBuilder().objects(stems, self.assignment)
        own = compiler.in_parallel(self._compile, sorted(SOURCES.rglob("*.cpp")))
        link = link_command("estimator", [*own, *harness], ["-rdynamic", "-ldl"])
        return cached("estimator", link, lambda folder: run_trusted(link, cwd=folder)) / "estimator"

    def build(self, build: BuildFolder) -> None:
        """Raises Rejected as a grading would."""
        with ThreadPoolExecutor() as pool:
            ours = [pool.submit(self.runner), pool.submit(self.caller, self.assignment)]
            done = build.compile(self)
            for each in ours:
                each.result()
        if not done.ok:
            raise build.rejection(self, done)
        build.link(self)

    def disassemble(self, unit: Unit, jail: Jail) -> tuple[Path, Path]:
        """The cubin of a unit that has been compiled, and its listing."""
        cubin, listing = min(unit.kept_folder.glob("*.cubin")), unit.output.with_suffix(".sass")
        script = 'exec "$0" --print-code --print-line-info-inline "$1" > "$2"'
        command: list[str | Path] = ["sh", "-c", script, self.disassembler, cubin, listing]
        if not (done := run(command, jail=jail, limits=limits.COMPILE)).ok:
            raise GraderFault(f"nvdisasm cannot read what nvcc made:\n{done.output}")
        return cubin, listing

    def _compile(self, source: Path) -> Path:
        command = [
            *(compiler.cxx(), compiler.STANDARD, *compiler.WARNINGS, "-O2", "-DWG_GPU=0"),
            *(*compiler.include_flags(), "-isystem", str(self.toolkit.root / "include")),
            *("-c", str(source), "-o", "unit.o"),
        ]
        key: list[str | Path] = [self.common_key(), *command, source, *sorted(SOURCES.rglob("*.h"))]
        return cached(source.stem, key, lambda into: run_trusted(command, cwd=into)) / "unit.o"


def builder_for(assignment: Assignment, capability: tuple[int, int]) -> EstimatorBuilder:
    """Fetches NVIDIA's compiler and disassembler if they are missing."""
    if (kit := nvcc.find(may_fetch=True)) is None:
        raise UsageError(f"An estimate needs NVIDIA's compiler: {toolkit.PIP_COMMAND}")
    found = kit.tool("nvdisasm") or fetching.program("nvdisasm", _DISASSEMBLER, may_fetch=True)
    if found is None:
        raise UsageError(f"An estimate needs NVIDIA's disassembler: pip install '{_DISASSEMBLER}'")
    return EstimatorBuilder(kit, capability, assignment=assignment, disassembler=found.resolve())
