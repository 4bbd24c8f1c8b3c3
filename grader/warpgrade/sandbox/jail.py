"""One jail: the command line and the environment that confine a process."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from warpgrade.model.errors import UsageError
from warpgrade.model.limits import UNLIMITED, Limits
from warpgrade.sandbox import bubblewrap, landlock
from warpgrade.sandbox.privilege import spare_user
from warpgrade.sandbox.programs import program
from warpgrade.sandbox.view import View, Views, search_path

# Strongest first.
METHODS = ("bubblewrap", "landlock", "none")
# For an autograder's container, where none of those may work. It hides no file, so it is not fit
# for a class. A submission can change no file, and reach no other process.
LAST_RESORT = "seccomp"

_KEPT_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS")
# The kernel's limit on tasks only holds a flood back until the grader counts the processes.
_THREADS_PER_PROCESS = 64
_PROCESSES_BY_DEFAULT = 64


@dataclass(frozen=True)
class Jail:
    """Confines a process to the system folders, `readable` and `scratch`.

    With the method "none" it hides nothing, but still lets no process outlive its grading.
    """

    method: str
    scratch: Path
    readable: tuple[Path, ...] = ()
    gpu: bool = False
    # A program of ours, with its options, that starts the command: compute-sanitizer, say.
    # The command must then be ours too, and do what common/harness/runner/seal.h asks.
    tool: tuple[str, ...] = ()
    # Whether the command holds a student's code, as opposed to a compiler of ours that reads it.
    runs_submission: bool = False
    # Device nodes beyond those that `gpu` gives.
    devices: tuple[Path, ...] = ()
    views: Views = field(default_factory=Views, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.method not in (*METHODS, LAST_RESORT):
            raise UsageError(f"Isolation is one of {', '.join(METHODS)}, not {self.method!r}.")

    def wrap(
        self, command: Sequence[str], limits: Limits = UNLIMITED, report_fd: int = -1
    ) -> list[str]:
        """The command that runs `command` inside this jail, as a child of this process.

        common/jail/startup.h says what is written to `report_fd`.
        """
        supervisor = (program("supervisor"), os.getpid(), limits.file_bytes or -1)
        if self.method == "none":
            return [*map(str, (*supervisor, report_fd, *self.tool, *command))]

        namespaces = self.method == "bubblewrap"
        user = spare_user(namespaces, self.gpu)
        tasks = _THREADS_PER_PROCESS * (limits.processes or _PROCESSES_BY_DEFAULT)
        confine = program("confine")
        first = (confine, "--user", user or 0, "--tasks", tasks, "--report", report_fd)
        if namespaces:
            words = [*bubblewrap.command(self._view, user is not None), *first, "--", *self.tool]
        elif self.method == LAST_RESORT:
            words = [*first, "--exposed", "read" if self.runs_submission else "write", "--"]
        elif self.tool:
            # Landlock can grant a process its own part of /proc only once it has its number.
            words = [*first, "--connect", "yes", *landlock.rules(self._view, whole_proc=True)]
            words += ["--", *self.tool]
            words += [confine, *landlock.rules(self._view), "--"]
        else:
            words = [*first, *landlock.rules(self._view), "--"]
        return [*map(str, (*supervisor, -1, *words, *command))]

    def environment(self) -> dict[str, str]:
        """All that the process learns of the grader's environment."""
        scratch = str(self.scratch.absolute())
        if self.method == "none":
            return {**os.environ, "TMPDIR": scratch}
        variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        for name in ("PATH", "LD_LIBRARY_PATH"):
            if seen := [path for path in search_path(name) if self._view.shows(path.resolve())]:
                variables[name] = ":".join(map(str, seen))
        if self.method == "landlock" and self.tool:
            variables["WARPGRADE_JAIL_UNSEALED"] = "1"
        return {**variables, "HOME": scratch, "TMPDIR": scratch, "CUDA_CACHE_DISABLE": "1"}

    @cached_property
    def _view(self) -> View:
        seen = self.views.of(self.scratch, (*self.readable, program("confine")), self.gpu)
        return replace(seen, devices=(*seen.devices, *self.devices))
