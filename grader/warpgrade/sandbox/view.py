"""Which files a jailed process sees, whichever method enforces it."""

import functools
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from warpgrade.model import paths
from warpgrade.sandbox import compiler

_TOP = Path("/")
_PREFIXES = ("/", "/usr", "/usr/local", "/usr/local/nvidia")
# The parts of a prefix that programs need. share/ and src/ often hold people's own files.
_PROGRAM_FOLDERS = ("bin", "lib", "lib64", "libexec", "include", "*-linux-gnu")
_PYTHON_PACKAGES = ("lib/python3*/*-packages",)
_SYSTEM = ("etc/ld.so.cache", "etc/alternatives", "etc/nvcc.profile", "usr/local/cuda*")
_HARDWARE = ("sys/devices/system/cpu",)
_GPU_HARDWARE = ("sys/bus", "sys/class", "sys/dev", "sys/devices", "sys/module")
_DEVICES = ("dev/null", "dev/zero", "dev/random", "dev/urandom")
_GPU_DEVICES = ("dev/nvidiactl", "dev/nvidia[0-9]*", "dev/nvidia-uvm*", "dev/dxg")
# The slices of a partitioned GPU. Those that only root may read would repartition it.
_GPU_SLICES = ("dev/nvidia-caps/*",)


@dataclass(frozen=True)
class View:
    """Paths without links in them. Of `shown` and `hidden`, the nearest above a file decides."""

    shown: frozenset[Path]
    hidden: frozenset[Path]
    # Links by which shown folders are also known, such as /lib.
    links: frozenset[Path]
    scratch: Path
    devices: tuple[Path, ...]

    def shows(self, path: Path) -> bool:
        parts = path.parts
        while parts and parts not in self._is_shown:
            parts = parts[:-1]
        return self._is_shown.get(parts, False)

    @functools.cached_property
    def _is_shown(self) -> dict[tuple[str, ...], bool]:
        """By a path's parts, which are many times quicker to walk than its parents."""
        return {path.parts: path in self.shown for path in self.shown | self.hidden}

    def roots(self) -> list[Path]:
        """The shown paths that no folder above them already shows."""
        return sorted(path for path in self.shown if not self.shows(path.parent))

    def holes(self) -> list[Path]:
        """The hidden folders that would otherwise be seen."""
        return sorted(path for path in self.hidden if self.shows(path.parent))


class Views:
    """Working a view out takes hundreds of system calls, which are slow among Python's threads. So
    the jails of one grading share all of it but the scratch folder."""

    def __init__(self) -> None:
        self._views: dict[tuple[tuple[Path, ...], bool], View] = {}
        self._lock = threading.Lock()

    def of(self, scratch: Path, readable: tuple[Path, ...], gpu: bool) -> View:
        with self._lock:
            if (readable, gpu) not in self._views:
                self._views[readable, gpu] = _view(readable, gpu)
        seen = self._views[readable, gpu]
        links = seen.links | set(filter(None, [_first_link(scratch.absolute())]))
        return replace(seen, links=links, scratch=scratch.resolve())


def _view(readable: Iterable[Path], gpu: bool) -> View:
    private = frozenset(path.resolve() for path in _existing(_private()) if path.is_dir())
    # Clusters name their compilers' and drivers' libraries here.
    libraries = [
        path for path in _existing(search_path("LD_LIBRARY_PATH")) if path.resolve() not in private
    ]
    named = [path.absolute() for path in _existing((*_system(gpu), *libraries, *readable))]
    shown = frozenset(path.resolve() for path in named)
    return View(
        shown=shown,
        hidden=private - shown,
        links=frozenset(filter(None, map(_first_link, named))),
        scratch=Path(),
        devices=(*_matching(_TOP, _DEVICES), *(_gpu_devices() if gpu else ())),
    )


def search_path(variable: str) -> list[Path]:
    """The absolute folders in a variable such as PATH."""
    return [path for path in map(Path, os.environ.get(variable, "").split(":")) if path.root]


def _prefixes() -> set[Path]:
    compilers = Path(compiler.cxx()).resolve().parent.parent
    return {*map(Path, _PREFIXES), paths.tool_prefix(), compilers}


def _system(gpu: bool) -> list[Path]:
    return [
        *(folder for prefix in _prefixes() for folder in _matching(prefix, _PROGRAM_FOLDERS)),
        *_matching(_TOP, _SYSTEM + (_GPU_HARDWARE if gpu else _HARDWARE)),
        *search_path("WARPGRADE_JAIL_SHOW"),
        Path(compiler.cxx()),
    ]


def _gpu_devices() -> list[Path]:
    slices = [path for path in _matching(_TOP, _GPU_SLICES) if path.stat().st_mode & stat.S_IROTH]
    return [*_matching(_TOP, _GPU_DEVICES), *slices]


def _private() -> list[Path]:
    """Hidden even inside a folder that is shown, as when Warpgrade is installed under /usr."""
    courses = (paths.ROOT, paths.course_root())
    pythons = {*_prefixes(), Path(sys.prefix), Path(sys.base_prefix)}
    return [
        *courses,
        *(course / "solutions" for course in courses),
        paths.PACKAGE,
        # Other copies of Warpgrade, and of the vendor's libraries.
        *(path for prefix in pythons for path in _matching(prefix, _PYTHON_PACKAGES)),
        paths.cache_root(),
        Path.home(),
        Path(tempfile.gettempdir()),
    ]


def _existing(candidates: Iterable[Path]) -> list[Path]:
    """Path.exists would raise for a path inside a folder that this user may not enter."""
    return list(filter(os.path.exists, candidates))


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _first_link(path: Path) -> Path | None:
    return next((part for part in (*reversed(path.parents), path) if part.is_symlink()), None)
