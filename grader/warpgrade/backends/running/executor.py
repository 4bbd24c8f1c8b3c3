"""Runs cases one after another in a session, and starts a new session when one is spoilt."""

import contextlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from warpgrade.backends.running.case_results import bare, compared
from warpgrade.backends.running.explanations import describe_cuda_error, describe_exit
from warpgrade.backends.running.judge import fault
from warpgrade.backends.running.replies import CaseReply
from warpgrade.backends.running.requests import CaseRequest
from warpgrade.backends.running.session import Session, SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.errors import GraderFault, Rejected
from warpgrade.model.result import CaseResult, Finding
from warpgrade.sandbox.process import Completed
from warpgrade.toolchain.symbols import VENDOR_LIBRARIES, demangle

_EXIT_WAIT_S = 5
# A runner that wants to run, and gets less than this share of a core, is being starved.
_LEAST_CPU_SHARE = 0.25
_ENDLESS = "Look for a loop that never ends, or a thread that waits for another block."
_FLOOD_BYTES = limits.MIB
_FLOODS = (
    "It printed megabytes before it ran out of time, so it may be right but for the printing. "
    "Take that out."
)
# common/harness/runner/submission/allocations.cpp prints this.
_NO_ROOM = "The GPU has no room for an allocation"
_RAN_OUT = "The GPU had no room for an allocation, so the failure may not be this code's fault."


class Executor:
    def __init__(
        self, state: GradingState, config: Callable[[], SessionConfig], *, quiet: bool = False
    ) -> None:
        """A quiet one repeats cases that another has run, so what the program prints is dropped."""
        self.state = state
        self.session: Session | None = None
        self.config: SessionConfig | None = None
        self.ended = Completed(0, "")
        self.quiet = quiet
        self._make_config = config

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def start(self) -> None:
        self.config = self._make_config()
        self.session = self.new_session(self.config)
        self.open(self.session)

    def new_session(self, config: SessionConfig) -> Session:
        return Session(config)

    def open(self, session: Session) -> None:
        session.open()

    def ready(self) -> Session:
        if self.session is None:
            self.start()
        assert self.session
        return self.session

    def end(self, wait_s: float = 0) -> None:
        """With a wait, the runner gets that long to exit by itself."""
        if session := self.session:
            self.session = None
            with session:
                session.hang_up()
                self.ended = session.runner.wait(wait_s) if wait_s else session.runner.stop()
            if not self.quiet:
                self.state.add_printed(self.ended.output)
            if _NO_ROOM in self.ended.output and self.state.failed:
                self.state.doubt(_RAN_OUT, retryable=True)

    def log(self) -> str:
        return self.config.log.news() if self.config and self.config.log else ""

    def ask(self, request: CaseRequest, cpu_s: float | None = None) -> CaseReply:
        """A failure that is the machine's or the harness's gets a second try, in a new session."""
        for _ in range(2):
            session = self.ready()
            runner = session.runner
            started, used_s = time.monotonic(), runner.cpu_seconds()
            if cpu_s:
                runner.allow_cpu_until(used_s + cpu_s)
            reply = session.run(request)
            trouble = reply.message if reply.status == "harness" else None
            if reply.status == "timeout":
                share = (runner.cpu_seconds() - used_s) / (time.monotonic() - started)
                if share < _LEAST_CPU_SHARE and not runner.is_asleep():
                    trouble = "the machine was too busy to give it a core"
            if reply.spoils_session:
                self.end(0 if reply.status in ("timeout", "unsteady") else _EXIT_WAIT_S)
            if trouble is None:
                return reply
            if symbol := re.search(r"undefined symbol: (\w+)", trouble):
                name = demangle(symbol[1])
                raise Rejected("compile-error", f"It uses {name}, which is never defined.")
        raise fault(f"The runner failed twice: {trouble}.")

    def run_small_cases(
        self, replies: dict[Case, CaseReply], limit_s: float, *, stops_at_timeout: bool = False
    ) -> bool:
        """Adds to `replies`. False if it stopped at a timeout, for which it records no result."""
        state = self.state
        for case in state.cases:
            if case.is_small and not state.skips(case):
                state.progress(f"Running {case.name}")
                reply = replies[case] = self.ask(CaseRequest(case, state.seed, limit_s))
                if stops_at_timeout and reply.status == "timeout":
                    return False
                state.record(case, self.result(case, reply, f"{limit_s:g} s"))
        return True

    def refuse_vendor_libraries(self) -> None:
        for member in self.session.runner.family() if self.session else ():
            with contextlib.suppress(OSError):
                maps = Path(f"/proc/{member.pid}/maps").read_bytes()
                if loaded := re.search(rf"/(lib(?:{VENDOR_LIBRARIES})\w*)\.so".encode(), maps):
                    why = "The work must be done by your own kernels."
                    raise Rejected("refused", f"It loads {loaded[1].decode()}. {why}")

    def result(self, case: Case, reply: CaseReply, limit: str) -> CaseResult:
        """`limit` describes the time that the call was given."""
        result = self._outcome(case, reply, limit)
        if result.verdict == "timeout" and self.ended.printed_bytes > _FLOOD_BYTES:
            self.state.doubt(_FLOODS)
        if result.verdict in ("crash", "timeout"):
            if _NO_ROOM in self.ended.output:
                self.state.doubt(_RAN_OUT, retryable=True)
            # A GPU that fails looks the same. Then this raises, and the student is not blamed.
            self.ready()
        return result

    def _outcome(self, case: Case, reply: CaseReply, limit: str) -> CaseResult:
        status, exceeded = reply.status, self.ended.exceeded
        if reply.comparison:
            return compared(case, reply, reply.comparison)
        error = describe_cuda_error(reply.message)
        if status == "launch":
            message = f"A launch or another CUDA call failed: {error}"
            self.state.find(case, [Finding("invalid-launch", "error", message)])
            return bare(case, "wrong", message)
        if status == "fault" and "timed out" in error:
            return bare(case, "timeout", f"A kernel was stopped. {_ENDLESS}")
        if status == "fault":
            return bare(case, "crash", f"The call failed: {error}")
        if status == "timeout" or exceeded == "cpu_s":
            return bare(case, "timeout", f"It was stopped after {limit}. {_ENDLESS}")
        if exceeded:
            used = limits.describe(limits.RUN, exceeded)
            raise Rejected("refused", f"Running it takes more than the limit of {used}.")
        if self.ended.killed_from_outside:
            raise GraderFault("The program was killed from outside. The machine may lack memory.")
        if status == "garbled":
            self.state.review.append("The submission wrote on the runner's socket to the judge.")
            return bare(case, "crash", "It wrote to a descriptor that is not its own.")
        return bare(case, "crash", describe_exit(self.ended.returncode))
