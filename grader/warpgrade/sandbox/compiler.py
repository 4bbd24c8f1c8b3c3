"""The host compiler, and the flags that every build shares."""

import functools
import os
import shutil
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from warpgrade.model.cache import digest
from warpgrade.model.errors import GraderFault
from warpgrade.model.paths import COMMON, tool_prefix
from warpgrade.sandbox.process import run_trusted

STANDARD = "-std=c++17"
WARNINGS = ("-Wall", "-Wextra")
# Without this, g++ 12 can drop a rounding from double to float and back.
KEEP_ROUNDINGS = "-fno-tree-slp-vectorize"
# Without this, g++ 13 at -O3 can put a launch's argument in a stack slot that is still in use.
SEPARATE_STACK_SLOTS = "-fstack-reuse=none"
# A compiler's heap then grows in huge pages, which saves nvcc up to a tenth of its time.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"}
# Of common/harness. No CUDA build includes its headers.
OPENCL_FOLDER = "opencl"
CORES = len(os.sched_getaffinity(0))

T = TypeVar("T")
R = TypeVar("R")

_reading_headers = threading.Lock()


@functools.cache
def cxx() -> str:
    """The path of the C++ compiler: $CXX, else g++."""
    found = shutil.which(os.environ.get("CXX", "g++"))
    if found is None:
        raise GraderFault("No C++ compiler was found. Install one: sudo apt install g++")
    return found


@functools.cache
def cxx_version() -> str:
    return run_trusted([cxx(), "--version"]).splitlines()[0]


@functools.cache
def binutils(program: str) -> str:
    """It comes with the linker, which may be in the compiler's own folder and not on PATH."""
    return run_trusted([cxx(), f"-print-prog-name={program}"]).strip()


def include_flags() -> list[str]:
    """Finds common/, and the headers of packages that set-up installed without root."""
    local = tool_prefix() / "include"
    return [f"-I{COMMON}", *(["-isystem", str(local)] if local.is_dir() else [])]


def library_flags() -> list[str]:
    """Finds the libraries of packages that set-up installed without root."""
    local = tool_prefix() / "lib"
    return search_flags(local) if local.is_dir() else []


def search_flags(folder: Path) -> list[str]:
    """Finds shared libraries in `folder`, when linking and when running."""
    return [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))


def headers_digest(*versions: str) -> str:
    """Changes whenever a compiler, or a header that any build may include, does."""
    with _reading_headers:  # A grading's threads all ask at once, and one reading serves them.
        return digest([*versions, _headers_digest()])


@functools.cache
def _headers_digest() -> str:
    folders = (COMMON / "harness", COMMON / "emulator" / "include")
    headers = [*COMMON.glob("*.h"), *(path for each in folders for path in each.rglob("*.h"))]
    opencl = f"{folders[0] / OPENCL_FOLDER}/"
    return digest(sorted((path for path in headers if not str(path).startswith(opencl)), key=str))
