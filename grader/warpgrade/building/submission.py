"""A student's file in a scratch folder of its own, and the libraries built from it."""

import re
import shutil
from pathlib import Path

from warpgrade import compiler, limits
from warpgrade.assignment import Assignment
from warpgrade.building.builder import Builder
from warpgrade.building.symbols import Symbols, check_calls, check_entry_points, unusual_calls
from warpgrade.errors import GraderFault, Rejected
from warpgrade.jail import Jail
from warpgrade.paths import COMMON, cache_root
from warpgrade.process import Completed, run
from warpgrade.result import Source

# What compilers say when the disk is full, or the kernel ends one of their parts for its memory.
_STRAINED = re.compile(r"No space left on device|Killed signal terminated|died due to signal 9")


class Submission:
    def __init__(
        self, assignment: Assignment, source: Source, scratch: Path, isolation: str
    ) -> None:
        self.assignment = assignment
        self.source = source
        self._isolation = isolation
        # Filled in by `link`.
        self.review: list[str] = []
        # A running submission may write only to the second, so it cannot change what was built.
        self._build_folder, self._run_folder = scratch / "build", scratch / "run"
        self._build_folder.mkdir()
        self._run_folder.mkdir()
        for header in assignment.headers:
            shutil.copyfile(header, self._build_folder / header.name)
        # Under the skeleton's name, so that no command line holds a name that a student chose.
        self.path = self._build_folder / assignment.skeleton.name
        self.path.write_text(source.text, encoding="utf-8", errors="replace")

    def library(self, checked: bool = False) -> Path:
        """Where `link` puts it."""
        return self._build_folder / ("checked.so" if checked else "submission.so")

    def build_jail(self, builder: Builder) -> Jail:
        return Jail(self._isolation, self._build_folder, (COMMON, cache_root(), *builder.folders))

    def run_jail(self, builder: Builder, *, gpu: bool) -> Jail:
        """Each session makes a scratch folder of its own inside this jail's."""
        readable = (self._build_folder, builder.runner().parent, *builder.folders)
        return Jail(self._isolation, self._run_folder, readable, gpu)

    def compile(self, builder: Builder, checked: bool = False) -> Completed:
        unit = self.library(checked).with_suffix(".o")
        jail = self.build_jail(builder)
        return builder.compile_cuda(self.path, unit, [], checked=checked, jail=jail)

    def link(self, builder: Builder, checked: bool = False) -> None:
        library, jail = self.library(checked), self.build_jail(builder)
        unit, caller = library.with_suffix(".o"), builder.caller(self.assignment)
        if not checked:
            symbols = Symbols.of(unit, jail)
            check_calls(symbols)
            self.review = unusual_calls(symbols)
            check_entry_points(self.assignment, symbols, Symbols.of(caller, jail))
        command = [
            compiler.cxx(),
            "-shared",
            str(unit),
            str(caller),
            *builder.library_flags(checked),
        ]
        done = run([*command, "-o", library], jail=jail, limits=limits.COMPILE)
        if not done.ok:
            raise self.rejection(builder, done)

    def rejection(self, builder: Builder, done: Completed) -> Rejected:
        """The verdict on a failed build. Raises if the fault is the machine's."""
        if done.exceeded == "wall_s" or done.killed_from_outside or _STRAINED.search(done.output):
            raise GraderFault(f"The machine is too busy or too full to compile:\n{done.output}")
        # The compiler removes a file that grew too large before the grader can measure it.
        if exceeded := done.exceeded or (
            "File size limit exceeded" in done.output and "file_bytes"
        ):
            limit = limits.describe(limits.COMPILE, exceeded)
            return Rejected("refused", f"Compiling it takes more than the limit of {limit}.")
        name = re.escape(self.path.name)
        if not re.search(rf"{name}[:(]\d+.*\berror\b", done.output):
            self._prove_compiler(builder)
        return Rejected("compile-error", "The compiler found errors.", self.own_words(done.output))

    def own_words(self, output: str) -> str:
        """A tool's output, with the student's name for the file and without scratch paths."""
        output = output.replace(f"{self._build_folder}/", "")
        return re.sub(rf"(?<![\w.]){re.escape(self.path.name)}", lambda _: self.source.name, output)

    def _prove_compiler(self, builder: Builder) -> None:
        """An error that is on none of the student's lines may be the compiler's own."""
        probe = self._build_folder / "probe.cu"
        probe.write_text(f'#include "{self.assignment.name}.h"\n__global__ void probe() {{}}\n')
        jail = self.build_jail(builder)
        done = builder.compile_cuda(probe, probe.with_suffix(".o"), [], checked=False, jail=jail)
        if not done.ok:
            raise GraderFault(f"The compiler fails on a correct file too:\n{done.output}")
