"""A judge and a runner, and what the grader can ask of the two."""

import contextlib
import os
import socket
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from warpgrade.backends.running import replies
from warpgrade.backends.running.judge import Judge, Place, fault
from warpgrade.backends.running.replies import CaseReply, Mutation
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.model import limits
from warpgrade.model.errors import GraderFault
from warpgrade.sandbox import memory_file
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.memory_file import Log
from warpgrade.sandbox.process import Process

# Sparse: only what a case touches takes memory.
_SHARED_BYTES = 16 << 30
# A GPU's temperature and its host's load drift, so a later runner gets a calibration of its own.
_CALIBRATION_LIFE_S = 30


@dataclass(frozen=True)
class SessionConfig:
    """How to start the two processes."""

    judge: Path
    runner: Path
    library: Path
    jail: Jail
    place: Place = "host"
    # See DeviceBuffers::Mode in the runner.
    memory: Literal["mirrored", "separate"] = "mirrored"
    env: Mapping[str, str] = field(default_factory=dict)
    log: Log | None = None
    # Further descriptors that the runner inherits.
    descriptors: tuple[int, ...] = ()


class Session:
    def __init__(self, config: SessionConfig, judge: Judge | None = None) -> None:
        """It takes over `judge`, or else starts one."""
        # Whether the judge's clocks are calibrated already, from its time with an earlier runner.
        self.has_earlier_calibration = False
        with contextlib.ExitStack() as kept:
            self._judge: Judge | None = judge or Judge(config.judge, config.place, config.env)
            kept.callback(self._stop_judge)
            # Until the judge has them.
            self._ends = kept.enter_context(contextlib.ExitStack())
            pair = socket.socketpair(type=socket.SOCK_SEQPACKET)
            to_runner, to_judge = (self._ends.enter_context(each).fileno() for each in pair)
            memory = memory_file.create("case", _SHARED_BYTES)
            self._ends.callback(os.close, memory)
            self._judges_descriptors = (to_runner, memory)
            scratch = Path(tempfile.mkdtemp(dir=config.jail.scratch))
            runner = (config.runner, to_judge, memory, config.library, config.memory)
            log = [config.log.descriptor] if config.log else []
            self.runner = kept.enter_context(
                Process(
                    [str(each) for each in runner],
                    env=config.env,
                    jail=replace(config.jail, scratch=scratch),
                    limits=limits.RUN,
                    pass_fds=[to_judge, memory, *log, *config.descriptors],
                )
            )
            pair[1].close()
            self._kept = kept.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kept.close()

    @property
    def judge(self) -> Judge:
        assert self._judge, "it has been released"
        return self._judge

    def cpu_seconds(self) -> float:
        return self.runner.cpu_seconds() + self.judge.process.cpu_seconds()

    def hang_up(self) -> None:
        if self._judge:
            self._judge.hang_up()

    def open(self, *, ipc: bool = False, warm_up: CaseRequest | None = None) -> None:
        """Waits for both processes. Posing `warm_up` makes the vendor's library start meanwhile."""
        fields = {**({"ipc": 1} if ipc else {}), **(warm_up.fields() if warm_up else {})}
        try:
            with self._ends:
                reply, _ = self.judge.ask("open", fields, self._judges_descriptors)
        except GraderFault as failure:
            raise fault(f"{failure}\n{self.runner.stop().output}".strip()) from failure
        age_s = time.monotonic() - self.judge.calibration_period[0]
        self.has_earlier_calibration = (
            bool(reply.number("calibrated")) and age_s < _CALIBRATION_LIFE_S
        )

    def release_judge(self) -> Judge:
        """Ends the runner. The caller gets the judge, which has dropped all that the two shared."""
        self.runner.stop()
        self.judge.ask("close", {})
        judge, self._judge = self.judge, None
        return judge

    def run(self, request: CaseRequest) -> CaseReply:
        return replies.case_reply(*self.judge.ask("case", request.fields()))

    def gpu_is_busy(self, watch_ms: float) -> bool:
        return self.judge.ask("watch", {"ms": watch_ms})[0].kind == "busy"

    def calibrate(self) -> None:
        """Measures what a call costs. No student code may have been loaded yet."""
        started = time.monotonic()
        self.judge.ask("calibrate", {})
        self.judge.calibration_period = (started, time.monotonic())

    def time_yardstick(self, request: CaseRequest) -> float:
        """Also calibrates the judge's clocks for this case, so it must come before any `run`."""
        reply, _ = self.judge.ask("yardstick", request.fields())
        if not self.has_earlier_calibration:
            self.judge.calibration_period = (self.judge.calibration_period[0], time.monotonic())
        return reply.number("yardstick_ms") or 0

    def mutate(self, request: CaseRequest) -> list[Mutation]:
        return list(map(replies.mutation, self.judge.ask("mutate", request.fields())[1]))

    def dump(self, request: CaseRequest, folder: Path) -> Mapping[str, str]:
        """Writes a case's buffers and answers to files. Returns what the runner would be told."""
        return self.judge.ask("dump", {**request.fields(), "folder": folder})[0].fields

    def _stop_judge(self) -> None:
        if self._judge:
            self._judge.stop()
