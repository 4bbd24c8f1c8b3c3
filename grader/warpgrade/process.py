"""The one way to start a process: limited, optionally jailed, and gone when its owner is done."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from warpgrade.errors import GraderFault
from warpgrade.jail import Jail

Command = Sequence[str | Path]

_WATCH_INTERVAL_S = 0.1
_KEPT_OUTPUT_BYTES = 1 << 20


@dataclass(frozen=True)
class Limits:
    """What a process and all its descendants may use together. None means no limit."""

    wall_s: float | None = None
    cpu_s: float | None = None
    memory_bytes: int | None = None
    processes: int | None = None
    output_bytes: int | None = None
    file_bytes: int | None = None


UNLIMITED = Limits()


@dataclass(frozen=True)
class Completed:
    """How a process ended. `exceeded` names the field of Limits that stopped it."""

    returncode: int
    output: str
    exceeded: str | None = None

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and self.exceeded is None


class Process:
    """A running process whose stdout and stderr are collected together."""

    def __init__(
        self,
        command: Command,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        jail: Jail | None = None,
        limits: Limits = UNLIMITED,
        pass_fds: Sequence[int] = (),
    ) -> None:
        words = [str(word) for word in command]
        self._limits = limits
        self._cpu_limit_s = limits.cpu_s
        self._output = bytearray()
        self._output_bytes = 0
        self._exceeded: str | None = None
        try:
            self._child = subprocess.Popen(
                jail.wrap(words) if jail else words,
                cwd=cwd or (jail.scratch if jail else None),
                env={**os.environ, "LC_ALL": "C", **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            raise GraderFault(f"Cannot start {words[0]}: {error.strerror}.") from error
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def family(self) -> list[psutil.Process]:
        """This process and its living descendants."""
        try:
            root = psutil.Process(self._child.pid)
            return [root, *root.children(recursive=True)]
        except psutil.Error:
            return []

    def allow_cpu(self, seconds: float) -> None:
        """Move the CPU limit to `seconds` beyond what has been used so far."""
        self._cpu_limit_s = self._usage()[0] + seconds

    def wait(self, timeout_s: float | None = None) -> Completed:
        """Wait for the end, and force it after `timeout_s`."""
        self._watcher.join(timeout_s)
        if self._watcher.is_alive():
            self._kill()
            self._watcher.join()
        return Completed(self._child.wait(), self._output.decode(errors="replace"), self._exceeded)

    def stop(self) -> Completed:
        return self.wait(0)

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)

    def _usage(self) -> tuple[float, int, int]:
        cpu_s, memory, family = 0.0, 0, self.family()
        for member in family:
            with contextlib.suppress(psutil.Error):
                cpu_s += sum(member.cpu_times()[:4])
                memory += member.memory_info().rss
        return cpu_s, memory, len(family)

    def _first_exceeded(self, wall_s: float) -> str | None:
        cpu_s, memory, processes = self._usage()
        for name, used, limit in (
            ("wall_s", wall_s, self._limits.wall_s),
            ("cpu_s", cpu_s, self._cpu_limit_s),
            ("memory_bytes", memory, self._limits.memory_bytes),
            ("processes", processes, self._limits.processes),
            ("output_bytes", self._output_bytes, self._limits.output_bytes),
        ):
            if limit is not None and used > limit:
                return name
        return None

    def _watch(self) -> None:
        assert self._child.stdout
        started = checked = time.monotonic()
        with self._child.stdout as pipe, open(os.pidfd_open(self._child.pid), "rb") as ended:
            watched = [pipe, ended]
            while True:
                ready = select.select(watched, [], [], _WATCH_INTERVAL_S)[0]
                if pipe in ready:
                    chunk = os.read(pipe.fileno(), 1 << 16)
                    self._output += chunk[: _KEPT_OUTPUT_BYTES - len(self._output)]
                    self._output_bytes += len(chunk)
                    if not chunk:
                        watched.remove(pipe)
                elif ended in ready:
                    break
                now = time.monotonic()
                if self._limits != UNLIMITED and now - checked >= _WATCH_INTERVAL_S:
                    checked = now
                    self._exceeded = self._exceeded or self._first_exceeded(now - started)
                    if self._exceeded:
                        self._kill()
        self._kill()


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    jail: Jail | None = None,
    limits: Limits = UNLIMITED,
) -> Completed:
    """Run a command to its end."""
    with Process(command, cwd=cwd, env=env, jail=jail, limits=limits) as process:
        return process.wait()


def run_trusted(command: Command, *, cwd: Path | None = None) -> str:
    """Run a command of our own and return its output. Its failure is a fault of the grader."""
    done = run(command, cwd=cwd)
    if not done.ok:
        raise GraderFault(f"{' '.join(map(str, command))} failed:\n{done.output}")
    return done.output
