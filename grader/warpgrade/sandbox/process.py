"""The one way to start a process: limited, optionally jailed, and gone when its owner is done."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import psutil

from warpgrade.model.errors import GraderFault
from warpgrade.model.limits import UNLIMITED, Limits
from warpgrade.sandbox import descendants, usage

Command = Sequence[str | Path]

_WATCH_INTERVAL_S = 0.1
_KEPT_OUTPUT_BYTES = 1 << 20
# How long to wait for the end of the output, which a descendant outside any jail may hold open.
_STRAGGLER_S = 5.0


class Confinement(Protocol):
    """What a process needs of the jail that it runs in. See jail.py."""

    @property
    def scratch(self) -> Path: ...

    def wrap(self, command: Sequence[str], limits: Limits, report_fd: int) -> list[str]: ...

    def environment(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Completed:
    """How a process ended. A negative `returncode` is a signal's number.

    `exceeded` names the field of Limits that stopped it.
    """

    returncode: int
    output: str
    exceeded: str | None = None
    # By a SIGKILL that was not the grader's, as when the machine runs out of memory.
    killed_from_outside: bool = False
    # All that it printed, of which `output` is the start.
    printed_bytes: int = 0

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and self.exceeded is None


class Process:
    """A running process whose stdout and stderr are collected together.

    Give anything that handles a submission a jail, if only of the method "none". Without one, a
    descendant that leaves the process group is not ended, and files are not limited.
    """

    def __init__(
        self,
        command: Command,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        jail: Confinement | None = None,
        limits: Limits = UNLIMITED,
        pass_fds: Sequence[int] = (),
    ) -> None:
        words = [str(word) for word in command]
        self._name = words[0]
        self._jail = jail
        self._limits = limits
        self._cpu_limit_s = limits.cpu_s
        self._given_files = {usage.file_id(os.fstat(each)) for each in pass_fds}
        self._output = bytearray()
        self.printed_bytes = 0
        self._exceeded: str | None = None
        self._launched = jail is None
        self._killed = False
        self._signalling = threading.Lock()
        self._ended = threading.Event()
        report, report_end = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        try:
            self._child = subprocess.Popen(
                jail.wrap(words, limits, report_end) if jail else words,
                cwd=cwd or (jail.scratch if jail else None),
                env={**(jail.environment() if jail else os.environ), "LC_ALL": "C", **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=(*pass_fds, report_end) if jail else pass_fds,
                start_new_session=True,
            )
        except BaseException as error:
            os.close(report)
            if isinstance(error, OSError):
                raise GraderFault(f"Cannot start {self._name}: {error.strerror}.") from error
            raise
        finally:
            os.close(report_end)
        self.pid = self._child.pid
        self._reader = _in_background(self._read)
        self._keeper = _in_background(lambda: self._keep(report))
        if limits != UNLIMITED:
            _in_background(self._enforce)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def family(self) -> list[psutil.Process]:
        """This process and its living descendants. In a jail, the first few are its launchers."""
        if self._ended.is_set():
            return []
        members = []
        for pid in (self.pid, *descendants.of(self.pid)):
            with contextlib.suppress(psutil.Error):
                members.append(psutil.Process(pid))
        return members

    def cpu_seconds(self) -> float:
        return usage.cpu_seconds(self.family())

    def allow_cpu_until(self, seconds: float) -> None:
        """Move the limit on `cpu_seconds`."""
        self._cpu_limit_s = seconds

    def is_asleep(self) -> bool:
        """Whether all its threads wait of their own accord, and not for a core or a disk."""
        return usage.is_asleep(self.family())

    def wait(self, timeout_s: float | None = None) -> Completed:
        """Wait for the end, and force it after `timeout_s`.

        A jail that could not start the command is a GraderFault, and not the command's failure.
        """
        self._keeper.join(timeout_s)
        done = self.stop()
        if not self._launched and not self._killed:
            raise GraderFault(f"Cannot start {self._name}: {done.output.strip()}")
        return done

    def stop(self) -> Completed:
        """End the process now. On return, its descendants have gone too."""
        self._kill()
        self._keeper.join()
        code = self._child.returncode
        if self._jail and code - 128 in range(1, 32):
            code = 128 - code  # launchers report a signal as shells do
        output = self._output.decode(errors="replace")
        from_outside = code == -signal.SIGKILL and not self._killed
        return Completed(code, output, self._exceeded, from_outside, self.printed_bytes)

    def _kill(self) -> None:
        with self._signalling:
            if not self._ended.is_set():
                self._killed = True
                os.kill(self.pid, signal.SIGTERM if self._jail else signal.SIGKILL)

    def _exceed(self, limit: str) -> None:
        self._exceeded = self._exceeded or limit
        self._kill()

    def _keep(self, report: int) -> None:
        # Until it is reaped, the process keeps its number, so no signal can reach a stranger.
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        with self._signalling:
            self._ended.set()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()
        self._reader.join(_STRAGGLER_S)
        with open(report, "rb", buffering=0) as said:
            self._launched |= said.read(2) == b"+"
        if self._child.returncode == 128 + signal.SIGXFSZ or self._files_exceeded([]):
            self._exceed("file_bytes")

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._output += chunk[: _KEPT_OUTPUT_BYTES - len(self._output)]
                self.printed_bytes += len(chunk)
                if _over(self.printed_bytes, self._limits.output_bytes):
                    self._exceed("output_bytes")

    def _enforce(self) -> None:
        started = time.monotonic()
        while not self._ended.wait(_WATCH_INTERVAL_S):
            if limit := self._first_exceeded(time.monotonic() - started):
                self._exceed(limit)
                return

    def _first_exceeded(self, wall_s: float) -> str | None:
        family, limits = self.family(), self._limits
        if _over(len(family), limits.processes):
            return "processes"
        if _over(wall_s, limits.wall_s):
            return "wall_s"
        if _over(usage.cpu_seconds(family), self._cpu_limit_s):
            return "cpu_s"
        if limits.memory_bytes and usage.memory_exceeds(family, limits.memory_bytes):
            return "memory_bytes"
        return "file_bytes" if self._files_exceeded(family) else None

    def _files_exceeded(self, family: usage.Family) -> bool:
        limit = self._limits.file_bytes
        if self._jail is None or limit is None:
            return False
        return usage.files_reach(self._jail.scratch, family, self._given_files, limit)


def _over(used: float, limit: float | None) -> bool:
    return limit is not None and used > limit


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    jail: Confinement | None = None,
    limits: Limits = UNLIMITED,
) -> Completed:
    """Run a command to its end."""
    with Process(command, cwd=cwd, env=env, jail=jail, limits=limits) as process:
        return process.wait()


def run_trusted(
    command: Command, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """Run a command of our own and return its output. Its failure is a fault of the grader."""
    done = run(command, cwd=cwd, env=env)
    if not done.ok:
        line = " ".join(map(str, command))
        raise GraderFault(
            f"{Path(command[0]).name} failed on Warpgrade's own files.\n{done.output}{line}"
        )
    return done.output
