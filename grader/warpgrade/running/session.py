"""A judge and a runner, and the grader's line to the judge. common/harness/record.h has the
format of its messages."""

import contextlib
import hashlib
import os
import socket
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from warpgrade import limits
from warpgrade.cases import Case
from warpgrade.errors import GraderFault
from warpgrade.jail import Jail
from warpgrade.process import Process
from warpgrade.running import memory_file

# Sparse: only what a case touches takes memory.
_SHARED_BYTES = 16 << 30
_PACKET_BYTES = 1 << 20
_DETAILS = ("mismatch", "picture", "row", "forgery")
# The judge limits each call of the student's code. This ends a judge that is stuck itself.
_JUDGE_PATIENCE_S = 900


@dataclass(frozen=True)
class Record:
    kind: str
    fields: dict[str, str]


@dataclass(frozen=True)
class Reply(Record):
    """The record that closes an answer, with those that came before it."""

    details: tuple[Record, ...] = ()


class Log:
    """A file in memory, to which the runner or a tool around it can only add."""

    def __init__(self) -> None:
        self.descriptor = memory_file.create("log")
        weakref.finalize(self, os.close, self.descriptor)
        self._read = 0

    def news(self) -> str:
        """What was added since the last call, up to a megabyte of it."""
        end = os.fstat(self.descriptor).st_size
        text, self._read = self.peek(end), end
        return text

    def peek(self, end: int = 1 << 62) -> str:
        data = os.pread(self.descriptor, min(end - self._read, 1 << 20), self._read)
        return data.decode(errors="replace")


@dataclass(frozen=True)
class Launch:
    """How to start the two processes."""

    judge: Path
    runner: Path
    library: Path
    jail: Jail
    # Where the judge draws inputs and checks outputs: "host" or "device".
    place: str = "host"
    # See Stage::Mode in common/harness/stage.h.
    memory: str = "mirrored"
    env: Mapping[str, str] = field(default_factory=dict)
    log: Log | None = None


class Session:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        with contextlib.ExitStack() as passed_on, contextlib.ExitStack() as kept:
            self._line, judge_line = socket.socketpair(type=socket.SOCK_SEQPACKET)
            kept.enter_context(self._line)
            self._line.settimeout(_JUDGE_PATIENCE_S)
            ends = (judge_line, *socket.socketpair(type=socket.SOCK_SEQPACKET))
            to_grader, to_runner, to_judge = (passed_on.enter_context(e).fileno() for e in ends)
            memory = memory_file.create("case", _SHARED_BYTES)
            passed_on.callback(os.close, memory)
            scratch = Path(tempfile.mkdtemp(dir=launch.jail.scratch))
            runner = [
                str(each)
                for each in (launch.runner, to_judge, memory, launch.library, launch.memory)
            ]
            self.runner = kept.enter_context(
                Process(
                    runner,
                    env=launch.env,
                    jail=replace(launch.jail, scratch=scratch),
                    limits=limits.RUN,
                    pass_fds=[to_judge, memory, *([launch.log.descriptor] if launch.log else [])],
                )
            )
            judge_fds = [to_grader, to_runner, memory]
            judge = [str(launch.judge), *map(str, judge_fds), launch.place]
            self._judge = kept.enter_context(Process(judge, env=launch.env, pass_fds=judge_fds))
            self._kept = kept.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._kept.close()

    def hang_up(self) -> None:
        """Makes the judge exit, and after it the runner, in good order."""
        self._line.shutdown(socket.SHUT_RDWR)

    def ask(self, kind: str, fields: Mapping[str, object] | None = None) -> Reply:
        details = []
        try:
            parts = [kind, *(f"{key}={value}" for key, value in (fields or {}).items())]
            self._line.send("\t".join(parts).encode())
            while (record := _parse(self._line.recv(_PACKET_BYTES))).kind in _DETAILS:
                details.append(record)
        except OSError as error:
            raise GraderFault(f"The judge does not answer: {error}.") from error
        if record.kind == "fault":
            said = self.runner.stop().output if kind == "open" else ""
            raise GraderFault(f"The judge failed: {record.fields['message']}.\n{said}".strip())
        if not record.kind:
            raise GraderFault(f"The judge stopped. {self._judge.wait(1).output}".strip())
        return Reply(record.kind, record.fields, tuple(details))


def order(case: Case, seed: int, limit_s: float, *, pictures: bool = True) -> dict[str, object]:
    """The fields that ask for a case. Each case has inputs of its own, whichever others run."""
    own_seed = hashlib.sha256(f"{seed} {case.parameters}".encode()).digest()[:8]
    return {
        "seed": int.from_bytes(own_seed) >> 1,
        "nrmse": case.tolerance.nrmse,
        "element": case.tolerance.element,
        "limit_ms": 1000 * limit_s,
        "parameters": case.parameters,
        **({"pictures": 1} if case.pictures and pictures else {}),
    }


def _parse(packet: bytes) -> Record:
    kind, *fields = packet.decode(errors="replace").split("\t")
    return Record(kind, dict(each.partition("=")[::2] for each in fields))
