"""Builds whole CUDA programs for the emulator and runs them."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

from warpgrade.cache import cached
from warpgrade.compiler import cxx
from warpgrade.emulator import toolchain
from warpgrade.emulator.findings import EmulatorLog, read_log
from warpgrade.process import Limits, Process, run_trusted


@functools.cache
def loader() -> Path:
    source = Path(__file__).with_name("loader.cpp")
    parts = [*map(str, toolchain.runtime_objects()), *toolchain.link_flags()]

    def link(folder: Path) -> None:
        run_trusted([cxx(), source, *parts, "-o", "loader"], cwd=folder)

    return cached("emulator-test-loader", [source, *parts], link) / "loader"


@dataclass(frozen=True)
class Run:
    returncode: int
    output: str
    log: EmulatorLog


@dataclass(frozen=True)
class Program:
    source: Path
    library: Path
    checked: bool

    @staticmethod
    def build(source: Path, folder: Path, *, checked: bool) -> "Program":
        unit = folder / f"{source.stem}-{'checked' if checked else 'fast'}.o"
        done = toolchain.compile_unit(source, unit, flags=[], checked=checked, jail=None)
        assert done.ok, done.output
        library = unit.with_suffix(".so")
        run_trusted([cxx(), "-shared", unit, *toolchain.library_flags(checked), "-o", library])
        return Program(source, library, checked)

    def run(self, *arguments: str) -> Run:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            with Process(
                [loader(), self.library, *arguments],
                env=toolchain.environment(self.checked, log.fileno()),
                limits=Limits(cpu_s=30),
                pass_fds=[log.fileno()],
            ) as process:
                done = process.wait()
            log.seek(0)
            found = read_log(log.read(), self.library, self.source.name)
        return Run(done.returncode, done.output, found)
