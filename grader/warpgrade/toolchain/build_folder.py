"""A submission's files in a scratch folder of their own, and the libraries built from them."""

import re
import shutil
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Literal

from warpgrade.model import limits, source
from warpgrade.model.assignment import Assignment
from warpgrade.model.errors import GraderFault, Rejected
from warpgrade.model.paths import COMMON, cache_root
from warpgrade.model.result import Source
from warpgrade.sandbox import compiler
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.process import Completed, Process
from warpgrade.sandbox.view import Views
from warpgrade.toolchain.builder import HARNESS, Builder
from warpgrade.toolchain.symbols import Symbols, check_calls, check_entry_points, unusual_calls
from warpgrade.toolchain.unit import Unit

# "plain" is the build that is graded, and "checked" the one with the emulator's checks. Where a
# GPU build prints, it moves to "printing", and "no-printf" takes its place.
Variant = Literal["plain", "checked", "no-printf", "printing"]

# What compilers say when the disk is full, or the kernel ends one of their parts for its memory.
_STRAINED = re.compile(r"No space left on device|Killed signal terminated|died due to signal 9")
_MISSING_HEADER = re.compile(r"fatal error: (.{1,200}): No such file or directory$", re.MULTILINE)
_MOST_MISSING_HEADERS = 12


class BuildFolder:
    def __init__(self, assignment: Assignment, code: Source, scratch: Path, isolation: str) -> None:
        self.assignment = assignment
        self.source = code
        self._isolation = isolation
        self._views = Views()
        self._programs: dict[tuple[type[Builder], str], Path] = {}
        # The headers that it includes and that are nowhere to be found.
        self.missing_headers: set[str] = set()
        # Filled in by `link`.
        self.symbols = Symbols(frozenset(), frozenset())
        # A running submission may write only to the second, so it cannot change what was built.
        self._build_folder, self._run_folder = scratch / "build", scratch / "run"
        self._run_folder.mkdir()
        # It is deep, so that "../../name.h" stays inside it.
        self._stand_ins = self._build_folder / "stand-ins" / "1" / "2" / "3"
        self._stand_ins.mkdir(parents=True)
        # Under the skeleton's name, so that no command line holds a name that a student chose.
        self.path = self._build_folder / "source" / assignment.skeleton.name
        headers = {
            each.name: each.text
            for each in code.headers
            if source.is_header_name(each.name)
            and source.base_name(each.name) not in assignment.frozen_files
            and each.name != self.path.name
        }
        self._headers = tuple(headers)
        for name, text in {self.path.name: code.text, **headers}.items():
            path = self.path.parent / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="replace")
        for header in assignment.headers:
            shutil.copyfile(header, self.path.with_name(header.name))

    @property
    def file_names(self) -> dict[str, str]:
        """The student's name for each of their files, by the path that it is compiled at."""
        headers = {str(self.path.parent / name): name for name in self._headers}
        return {str(self.path): self.source.name, **headers}

    def unit(self, variant: Variant = "plain") -> Unit:
        no_printf = ("-include", str(HARNESS / "runner" / "submission" / "no_printf.h"))
        return Unit(
            self.path,
            self._build_folder / f"{variant}.o",
            self._headers,
            (self.path.parent, self._stand_ins),
            no_printf if variant == "no-printf" else (),
            checked=variant == "checked",
        )

    def library(self, variant: Variant = "plain") -> Path:
        """Where `link` puts it."""
        return self._build_folder / ("submission.so" if variant == "plain" else f"{variant}.so")

    def runner(self, builder: Builder) -> Path:
        return self._program(builder, "runner", builder.runner)

    def judge(self, builder: Builder) -> Path:
        return self._program(builder, "judge", lambda: builder.judge(self.assignment))

    def build_ahead(self, builder: Builder, pool: Executor, *, checked: bool = False) -> None:
        """Starts what a grading needs besides its judge, so that an empty cache fills on all cores.
        A failure shows again when the part is asked for."""
        pool.submit(self.runner, builder)
        pool.submit(self._caller, builder)
        pool.submit(builder.library_flags, checked)

    def _caller(self, builder: Builder) -> Path:
        return self._program(builder, "caller", lambda: builder.caller(self.assignment))

    def _program(self, builder: Builder, name: str, find: Callable[[], Path]) -> Path:
        """Finding one in the cache takes milliseconds, so a grading does that once."""
        key = (type(builder), name)
        if key not in self._programs:
            self._programs[key] = find()
        return self._programs[key]

    def build_jail(self, builder: Builder) -> Jail:
        readable = (COMMON, cache_root(), *builder.folders)
        return Jail(self._isolation, self._build_folder, readable, views=self._views)

    def run_jail(self, builder: Builder, *, gpu: bool) -> Jail:
        """Each session makes a scratch folder of its own inside this jail's."""
        readable = (self._build_folder, self.runner(builder).parent, *builder.folders)
        return Jail(
            self._isolation,
            self._run_folder,
            readable,
            gpu,
            runs_submission=True,
            views=self._views,
        )

    def compile(self, builder: Builder, variant: Variant = "plain") -> Completed:
        jail = self.build_jail(builder)
        return self.with_stand_ins(lambda: builder.compile_cuda(self.unit(variant), jail))

    def with_stand_ins(self, attempt: Callable[[], Completed]) -> Completed:
        """Compiles again with an empty file for each header that is missing, such as <conio.h>."""
        tried: set[str] = set()
        while not (done := attempt()).ok and (missing := _MISSING_HEADER.search(done.output)):
            name = missing[1]
            if name in tried or len(tried) == _MOST_MISSING_HEADERS or not self._add_stand_in(name):
                break
            tried.add(name)
        return done

    def _add_stand_in(self, name: str) -> bool:
        """A frozen header under another path or letter case gets the real one."""
        frozen = self.assignment.frozen_files.get(source.base_name(name))
        if frozen is None:
            self.missing_headers.add(name)
        text = f"#include <{frozen.name}>\n" if frozen and frozen != self.assignment.main else ""
        try:
            path = (self._stand_ins / name).resolve()
            if not path.is_relative_to(self._build_folder / "stand-ins"):
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)
        except (OSError, ValueError):
            return False
        return True

    def link(self, builder: Builder, variant: Variant = "plain") -> None:
        unit, jail = self.unit(variant), self.build_jail(builder)
        caller = self._caller(builder)
        flags = builder.library_flags(unit.checked)
        for each in builder.extensions([unit.output, caller]):  # A run cannot read the cache.
            flags.append(str(shutil.copy(each, self._build_folder / f"{variant}-{each.name}")))
        command = [compiler.cxx(), "-shared", str(unit.output), str(caller), *flags]
        command += ["-o", str(self.library(variant))]
        with Process(command, jail=jail, limits=limits.COMPILE) as linker:
            if variant == "plain":
                self.symbols = Symbols.of(unit.output, jail)
                check_calls(self.symbols)
                check_entry_points(self.assignment, self.symbols, Symbols.of(caller, None))
            done = linker.wait()
        if not done.ok:
            raise self.rejection(builder, done)

    def review(self) -> list[str]:
        return unusual_calls(self.symbols)

    def notes(self) -> list[str]:
        names = ", ".join(sorted(self.missing_headers))
        return [f"It was built without {names}, which could not be found."] if names else []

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
        names = "|".join(map(re.escape, (self.path.name, *self._headers)))
        if not re.search(rf"(?:{names})[:(]\d+.*\berror\b", done.output):
            self._prove_compiler(builder)
        missing = ", ".join(sorted(self.missing_headers))
        doubt = f"It includes {missing}, which was not handed in and is not on this machine."
        output = self.own_words(done.output)
        return Rejected("compile-error", "The compiler found errors.", output, missing and doubt)

    def own_words(self, output: str) -> str:
        """A tool's output, with the student's name for the file and without scratch paths."""
        output = output.replace(f"{self.path.parent}/", "").replace(f"{self._build_folder}/", "")
        return re.sub(rf"(?<![\w.]){re.escape(self.path.name)}", lambda _: self.source.name, output)

    def _prove_compiler(self, builder: Builder) -> None:
        """An error that is on none of the student's lines may be the compiler's own."""
        probe = self.path.with_name(".probe.cu")
        kernel = f"{builder.kernel_qualifier} void probe() {{}}"
        probe.write_text(f'#include "{self.assignment.name}.h"\n{kernel}\n')
        unit = Unit(probe, self._build_folder / "probe.o")
        if not (done := builder.compile_cuda(unit, self.build_jail(builder))).ok:
            raise GraderFault(f"The compiler fails on a correct file too:\n{done.output}")
