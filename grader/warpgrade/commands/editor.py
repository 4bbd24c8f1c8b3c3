import json
from pathlib import Path

import click

from warpgrade.model import assignment as assignments
from warpgrade.model.paths import COMMON, course_root
from warpgrade.model.writing import write_whole
from warpgrade.sandbox.compiler import STANDARD
from warpgrade.toolchain.emulation.compiling import INCLUDE

_CLANG = (
    *("clang++", "-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", STANDARD),
    *("-Wno-unknown-cuda-version", "-Xclang", "-fcuda-allow-variadic-functions", "-D__CUDACC__"),
    *("-isystem", str(INCLUDE), f"-I{COMMON}", "-include", str(COMMON / "editor" / "clang_cuda.h")),
)
_COMMANDS = {"cuda": _CLANG, "opencl": ("clang++", STANDARD, f"-I{COMMON}")}


def _solutions(assignment: assignments.Assignment) -> list[Path]:
    return sorted(assignment.solutions.rglob(f"*{assignment.suffix}"))


@click.command()
def command() -> None:
    """Write compile_commands.json, with which editors understand the kernel files."""
    root = course_root()
    entries = [
        {
            "directory": str(root),
            "file": str(file),
            "arguments": [*_COMMANDS[assignment.api], f"-I{assignment.folder}", "-c", str(file)],
        }
        for assignment in map(assignments.load, assignments.available())
        for file in (assignment.skeleton, *_solutions(assignment))
    ]
    write_whole(root / "compile_commands.json", json.dumps(entries, indent=2) + "\n")
    print(f"Wrote {root / 'compile_commands.json'}. clangd finds it there.")
