"""Builds the small programs of common/jail."""

import functools
from pathlib import Path

from warpgrade.model.cache import cached, digest
from warpgrade.model.paths import COMMON
from warpgrade.sandbox import compiler
from warpgrade.sandbox.process import run_trusted

_FOLDER = COMMON / "jail"
_SOURCES = {
    "supervisor": ("supervisor.cpp",),
    "confine": ("confine.cpp", "landlock.cpp", "syscalls.cpp"),
    "probe": ("probe.cpp",),
}


def program(name: str) -> Path:
    flags = [compiler.STANDARD, *compiler.WARNINGS, f"-I{COMMON}", "-Wl,--as-needed"]

    def build(into: Path) -> None:
        sources = [_FOLDER / source for source in _SOURCES[name]]
        run_trusted([compiler.cxx(), *flags, *sources, "-ldl", "-o", name], cwd=into)

    return cached(name, [compiler.cxx_version(), *flags, _sources_digest()], build) / name


@functools.cache
def _sources_digest() -> str:
    return digest(sorted([*_FOLDER.glob("*.cpp"), *_FOLDER.glob("*.h")]))
