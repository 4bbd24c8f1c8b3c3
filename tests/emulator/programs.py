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
    library: Path
    checked: bool

    @staticmethod
    def build(sources: list[Path], folder: Path, *, checked: bool, flags=()) -> "Program":
        units = [folder / f"{source.stem}-{checked}.o" for source in sources]
        for source, unit in zip(sources, units, strict=True):
            done = toolchain.compile_unit(source, unit, flags=flags, checked=checked, jail=None)
            assert done.ok, done.output
        library = units[0].with_suffix(".so")
        run_trusted([cxx(), "-shared", *units, *toolchain.library_flags(checked), "-o", library])
        return Program(library, checked)

    def run(self, source: Path, *arguments: str) -> Run:
        """Findings get their lines from `source`."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            with Process(
                [loader(), self.library, *arguments],
                env=toolchain.environment(self.checked, log.fileno()),
                limits=Limits(cpu_s=30),
                pass_fds=[log.fileno()],
            ) as process:
                done = process.wait()
            log.seek(0)
            found = read_log(log.read(), self.library, source.name)
        return Run(done.returncode, done.output, found)
