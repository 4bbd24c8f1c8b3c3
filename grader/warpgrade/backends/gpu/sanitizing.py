"""Checked cases under one of compute-sanitizer's tools."""

from dataclasses import replace
from pathlib import Path

from warpgrade.backends.gpu import queues, sanitizer
from warpgrade.backends.running.checkers import Checker
from warpgrade.backends.running.replies import CaseReply
from warpgrade.backends.running.session import SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model import limits
from warpgrade.model.cases import Case
from warpgrade.model.errors import GraderFault
from warpgrade.model.places import FileNames
from warpgrade.sandbox.memory_file import Log

# A tool can spend minutes on the millions of errors from one faulty line. Once a group has failed,
# it gets this long to say where, and less if that is already known.
_PATIENCE_S = 10.0
_PATIENCE_FOR_MORE_S = 2.0


class SanitizerChecker(Checker):
    def __init__(
        self, state: GradingState, plain: SessionConfig, program: Path, tool: str, files: FileNames
    ) -> None:
        def config() -> SessionConfig:
            log = Log()
            jail = replace(plain.jail, tool=sanitizer.command(program, tool, log.descriptor))
            env = {**plain.env, **queues.ONE}  # The tools run kernels one at a time anyway.
            return replace(plain, memory="separate", jail=jail, env=env, log=log)

        super().__init__(state, config)
        self._files = files
        # An access outside its buffer can always fault. The other tools' reports may be false.
        self._report = state.find if tool == "memcheck" else state.find_unconfirmed

    def has_seen_enough(self, case: Case, seconds: float) -> bool:
        unread = self.config.log.peek() if self.config and self.config.log else ""
        patience_s = _PATIENCE_FOR_MORE_S if case.group in self.state.explained else _PATIENCE_S
        return (
            super().has_seen_enough(case, seconds)
            or sanitizer.has_whole_report(unread)
            or (case.group in self.state.failed and seconds > patience_s)
        )

    def run(self) -> None:
        state, is_spoilt, works = self.state, False, True
        for request in self.requests(self.checked_cases, limits.SANITIZED_CALL_S):
            case = request.case
            # A new session takes a second, which is spent only on groups that may still pass.
            if is_spoilt and case.group in state.failed | state.explained:
                continue
            try:
                reply = self.ask(request) if works else CaseReply("harness")
            except GraderFault:
                reply = CaseReply("harness")
            log = self.log()
            found, said = sanitizer.read_log(log, self._files), sanitizer.failure(log)
            self._report(case, found)
            if found or said or not reply.was_compared:
                is_spoilt = True
                self.end()
                if sanitizer.cannot_follow_barriers(log) and not found:
                    continue
                if not found and not self.cancelled:
                    state.unchecked(case, "compute-sanitizer" + (f" ({said})" if said else ""))
                    works = reply.status != "harness"
        self.end()
