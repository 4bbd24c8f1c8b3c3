"""Builds with nvcc."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warpgrade.model import limits
from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import cached
from warpgrade.model.errors import GraderFault
from warpgrade.model.limits import UNLIMITED
from warpgrade.model.paths import COMMON
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import Completed, run, run_trusted
from warpgrade.toolchain.builder import WRAPPED_COPIES, Builder
from warpgrade.toolchain.toolkit import Toolkit
from warpgrade.toolchain.unit import Unit

# For checking a file where there is no GPU to build for.
DEFAULT_CAPABILITY = (9, 0)
WRAPPED_LAUNCHES = ("cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchKernelExC")
_ALLOCATIONS = ("cudaMalloc", "cudaMallocAsync", "cudaDeviceReset")
_STREAMS = ("cudaStreamCreateWithFlags", "cudaStreamCreateWithPriority")
_IN_PARALLEL = ("bash", str(COMMON / "nvcc_in_parallel.sh"))
_LAMBDAS = "--extended-lambda"
_DEVICE_LAMBDA = re.compile(rb"\]\s*__(host|device)__")


@dataclass(frozen=True)
class NativeBuilder(Builder):
    toolkit: Toolkit
    capability: tuple[int, int] = DEFAULT_CAPABILITY

    @property
    def versions(self) -> dict[str, str]:
        return {"c++": compiler.cxx_version(), "nvcc": self.toolkit.release}

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.toolkit.root,)

    @property
    def architecture(self) -> str:
        # The "a" opens the instructions of just this architecture, such as wgmma.
        return "{}{}".format(*self.capability) + ("a" if self.capability >= (9, 0) else "")

    def target_flags(self) -> list[str]:
        target = self.architecture
        return ["-O3", "-gencode", f"arch=compute_{target},code=sm_{target}", "-DWG_GPU=1"]

    def nvcc(self) -> list[str]:
        return [
            *(str(self.toolkit.nvcc), "-ccbin", compiler.cxx(), compiler.STANDARD),
            *self.target_flags(),
            *("-Xcompiler", f"-fPIC,{compiler.SEPARATE_STACK_SLOTS}"),
            *(_LAMBDAS, "--expt-relaxed-constexpr"),
            # NVTX, which CUB brings along, would load libraries at run time.
            *("-DNVTX_DISABLE", "-DCCCL_DISABLE_NVTX"),
        ]

    def harness_command(self, source: Path) -> list[str]:
        return [
            # nvcc hands any other source straight to the host compiler.
            *(_IN_PARALLEL if source.suffix == ".cu" else ()),
            *self.nvcc(),
            "-Xcompiler",
            ",".join([*compiler.WARNINGS, compiler.KEEP_ROUNDINGS]),
        ]

    def runtime(self) -> list[str]:
        folders = self.toolkit.library_folders
        return [*(flag for each in folders for flag in compiler.search_flags(each)), "-lcudart"]

    def judge_libraries(self, assignment: Assignment) -> list[str]:
        return [*self.runtime(), *(f"-l{name}" for name in assignment.speed.libraries)]

    def library_flags(self, checked: bool) -> list[str]:
        stems = ("launch_log", "streams", "allocations")
        wrappers = self.objects([f"runner/submission/{stem}" for stem in stems])
        wrapped = (*WRAPPED_LAUNCHES, *_STREAMS, *_ALLOCATIONS, *WRAPPED_COPIES, "cudaMemcpyAsync")
        wraps = [f"-Wl,--wrap={name}" for name in wrapped]
        return [*map(str, wrappers), *wraps, "-Wl,-Bsymbolic", *self.runtime()]

    def compile_cuda(self, unit: Unit, jail: Jail | None) -> Completed:
        options: list[str | Path] = ["-lineinfo", "--resource-usage", "-c", "-o", unit.output]
        if jail:  # The PTX is among the files that this keeps.
            kept = unit.kept_folder
            kept.mkdir(exist_ok=True)
            options += ["--keep", "--keep-dir", os.path.relpath(kept, unit.source.parent)]
        return self.run(options, unit, jail, _IN_PARALLEL)

    def check_syntax(self, unit: Unit, jail: Jail | None) -> Completed:
        """Stops before the assembler: enough to find what only nvcc refuses."""
        return self.run(["--ptx", "-Xcicc", "-O0", "-o", unit.output], unit, jail)

    def has_device_printf(self, unit: Unit) -> bool:
        return bool(re.search(r"\.extern \.func.*\bvprintf\b", _ptx(unit)))

    def kernel_instructions(self, unit: Unit, jail: Jail) -> list[list[str]]:
        return [
            re.findall(r"^\t(?:@!?%\w+ )?([a-z][\w.:]*)[ \t;]", text, re.MULTILINE)
            for text in re.split(r"\.entry ", _ptx(unit))[1:]
        ]

    def works(self) -> bool:
        """Whether nvcc compiles anything at all. It refuses a host compiler that is too new,
        and a GPU that is too new or too old for it."""

        def build(folder: Path) -> None:
            (folder / "empty.cu").touch()
            run_trusted([*self.nvcc(), "--ptx", "empty.cu"], cwd=folder)

        try:  # Only success is remembered, since a failure may pass.
            cached("nvcc-works", [*self.nvcc(), *self.versions.values()], build)
        except GraderFault:
            return False
        return True

    def run(
        self,
        options: Sequence[str | Path],
        unit: Unit,
        jail: Jail | None,
        driver: Sequence[str] = (),
    ) -> Completed:
        """`driver` is a command that runs nvcc's steps in its place."""
        # nvcc passes these through a shell, so they are relative and hold no name of a user's.
        last_folders = [os.path.relpath(each, unit.source.parent) for each in unit.last_folders]
        searches = [f"-Xcompiler=-idirafter,{folder}" for folder in last_folders]
        flags = [*compiler.include_flags(), *searches, *unit.flags]

        def attempt(nvcc: list[str]) -> Completed:
            return run(
                [*driver, *nvcc, *flags, *options, unit.source.name],
                cwd=unit.source.parent,
                env=compiler.HUGE_PAGES | ({"TMPDIR": str(jail.scratch)} if jail else {}),
                jail=jail,
                limits=limits.COMPILE if jail else UNLIMITED,
            )

        # The option for lambdas includes <functional>, which nearly doubles a short file's time.
        # A file may rely on it in ways that do not show, so a failure without it proves nothing.
        if not _has_device_lambda(unit):
            done = attempt([word for word in self.nvcc() if word != _LAMBDAS])
            if done.ok or done.exceeded:
                return done
        return attempt(self.nvcc())


def definition_flags(definitions: Sequence[str]) -> list[str]:
    # nvcc splits an option's value at each bare comma.
    return ["-D" + each.replace(",", "\\,") for each in definitions]


def _has_device_lambda(unit: Unit) -> bool:
    paths = (unit.source, *(unit.source.parent / name for name in unit.headers))
    return any(_DEVICE_LAMBDA.search(path.read_bytes()) for path in paths)


def _ptx(unit: Unit) -> str:
    return "".join(path.read_text("utf-8", "replace") for path in unit.kept_folder.glob("*.ptx"))
