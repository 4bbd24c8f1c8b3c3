"""What both back ends build from common/harness and a frozen main. All of it is cached."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import cached
from warpgrade.model.errors import GraderFault
from warpgrade.model.paths import COMMON
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import Completed, run_trusted
from warpgrade.toolchain.frozen_errors import frozen_main_fault
from warpgrade.toolchain.kernel_files import string_table
from warpgrade.toolchain.unit import Unit

HARNESS = COMMON / "harness"
STOPWATCH = "device/stopwatch"
# A submission's calls of these go to common/harness/runner/host_traffic.cpp.
WRAPPED_COPIES = ("cudaMemcpy", "cudaMemcpy2D")


class Builder(ABC):
    # The sources with which its judge measures time.
    timing_stems: tuple[str, ...] = (
        *(STOPWATCH, "judge/timing/case_timer", "judge/timing/cuda_timer"),
    )
    # What marks a kernel in the files that it compiles.
    kernel_qualifier = "__global__"

    @property
    @abstractmethod
    def versions(self) -> dict[str, str]:
        """The compilers in use, for results and cache keys."""

    @property
    @abstractmethod
    def folders(self) -> tuple[Path, ...]:
        """Outside the system's, the folders that its compilers and programs need to read."""

    @abstractmethod
    def harness_command(self, source: Path) -> list[str]:
        """Compiles a source of the harness, or the judge's half of a frozen main."""

    @abstractmethod
    def runtime(self) -> list[str]:
        """Links a program to the CUDA runtime."""

    @abstractmethod
    def judge_libraries(self, assignment: Assignment) -> list[str]: ...

    @abstractmethod
    def library_flags(self, checked: bool) -> list[str]:
        """Links objects from `compile_cuda` into a library for the runner."""

    def extensions(self, objects: Sequence[Path]) -> list[Path]:
        """The shared libraries that objects from `compile_cuda` need beside the runtime."""
        return []

    @abstractmethod
    def compile_cuda(self, unit: Unit, jail: Jail | None) -> Completed:
        """With a jail, the limits apply."""

    @abstractmethod
    def kernel_instructions(self, unit: Unit, jail: Jail) -> list[list[str]]:
        """The instructions of each kernel in a unit that has been compiled, without addresses."""

    def caller(self, assignment: Assignment) -> Path:
        """The runner's half of the frozen main, as an object."""

        def build(folder: Path) -> None:
            unit = Unit(assignment.main, folder / "unit.o", flags=("-DWG_RUNNER=1",))
            if not (done := self.compile_cuda(unit, None)).ok:
                raise frozen_main_fault(assignment.main, done.output)

        key: list[str | Path] = [
            self.common_key(),
            *self.harness_command(assignment.main),
            assignment.main,
        ]
        return cached("caller", [*key, *assignment.headers], build) / "unit.o"

    def runner(self) -> Path:
        stems = [*stems_in("protocol", "runner"), STOPWATCH]
        return self._program("runner", stems, ["-rdynamic", *self.runtime(), "-ldl"])

    def judge(self, assignment: Assignment) -> Path:
        stems = [*stems_in("protocol", "api", "judge"), *self.timing_stems]
        return self._program("judge", stems, self.judge_libraries(assignment), assignment)

    def solver_objects(self) -> list[Path]:
        """What common/harness/standalone/solver.h asks for."""
        stems = ["standalone/cuda_solver", "runner/device_buffers", "runner/host_buffer", STOPWATCH]
        return self.objects(stems)

    def objects(self, stems: Sequence[str], assignment: Assignment | None = None) -> list[Path]:
        """Sources of the harness, and before them the judge's half of an assignment's main."""
        shared = self.common_key()

        def compile_one(job: tuple[Path, list[Path]]) -> Path:
            source, headers = job
            command = [*self.harness_command(source), "-DWG_JUDGE=1", "-c"]

            def build(folder: Path) -> None:
                files = [*compiler.include_flags(), str(source), "-o", str(folder / "unit.o")]
                try:
                    run_trusted([*command, *files], env=compiler.HUGE_PAGES)
                except GraderFault as fault:
                    if assignment and source == assignment.main:
                        raise frozen_main_fault(source, str(fault).partition("\n")[2]) from fault
                    raise

            return cached(source.stem, [shared, *command, source, *headers], build) / "unit.o"

        return [
            *compiler.in_parallel(compile_one, _sources(stems, assignment)),
            *_data_tables(assignment),
        ]

    def common_key(self) -> str:
        return compiler.headers_digest(*self.versions.values())

    def _program(
        self,
        name: str,
        stems: Sequence[str],
        libraries: list[str],
        assignment: Assignment | None = None,
    ) -> Path:
        """It is keyed by its sources, so that a grading need not look for each of its objects."""
        key: list[str | Path] = [self.common_key(), *libraries, *map(str, _data_tables(assignment))]
        for source, headers in _sources(stems, assignment):
            key += [*self.harness_command(source), source, *headers]

        def build(folder: Path) -> None:
            run_trusted(link_command(name, self.objects(stems, assignment), libraries), cwd=folder)

        return cached(name, key, build) / name


def link_command(name: str, objects: Sequence[Path], libraries: Sequence[str]) -> list[str]:
    return [compiler.cxx(), *map(str, objects), *libraries, "-pthread", "-o", name]


def _sources(stems: Sequence[str], assignment: Assignment | None) -> list[tuple[Path, list[Path]]]:
    """Each with its own headers. A frozen main takes the longest to compile, so it comes first."""
    main = [(assignment.main, assignment.headers)] if assignment else []
    return [*main, *((_source(stem), []) for stem in stems)]


def _source(stem: str) -> Path:
    """Only those with kernels end in .cu, since nvcc takes several times as long over these."""
    with_kernels = HARNESS / f"{stem}.cu"
    return with_kernels if with_kernels.exists() else with_kernels.with_suffix(".cpp")


def _data_tables(assignment: Assignment | None) -> list[Path]:
    """An object that tells common/harness/api/data_file.cpp where the data files are, if any."""
    if not (assignment and assignment.data_files):
        return []
    texts = (text for each in assignment.data_files for text in (each.name, str(each.path)))
    return [table_object("warpgrade_data_files", [*map(os.fsencode, texts)])]


def table_object(symbol: str, texts: list[bytes]) -> Path:
    code = string_table(symbol, texts)

    def build(folder: Path) -> None:
        (folder / "table.cpp").write_text(code)
        run_trusted([compiler.cxx(), "-fPIC", "-c", "table.cpp"], cwd=folder)

    return cached("data-table", [code, compiler.cxx_version()], build) / "table.o"


def stems_in(*parts: str) -> list[str]:
    """The sources in these folders of the harness, as `Builder.objects` takes them."""
    return [
        f"{part}/{path.stem}"
        for pattern in ("*.cu", "*.cpp")  # The slowest come first.
        for part in parts
        for path in sorted((HARNESS / part).glob(pattern))
    ]
