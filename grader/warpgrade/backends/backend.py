"""What grading needs of the place where a submission runs."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from warpgrade.backends.running.session import Session, SessionConfig
from warpgrade.backends.running.state import GradingState
from warpgrade.model.assignment import Assignment
from warpgrade.model.cases import Case
from warpgrade.model.result import BackendName
from warpgrade.sandbox.jail import Jail
from warpgrade.sandbox.scratch import scratch_folder
from warpgrade.toolchain.build_folder import BuildFolder
from warpgrade.toolchain.builder import Builder


class Backend(ABC):
    # As results and the command line have it.
    name: ClassVar[BackendName]
    # For a sentence, as in "built for the emulator".
    description: ClassVar[str]
    measures_speed: ClassVar[bool]
    # How many gradings at a time keep it busy.
    useful_jobs: ClassVar[int]
    # What to tell the student about why this one was chosen.
    note: str = ""
    # The one to use if this one turns out to be too small.
    fallback: "Backend | None" = None

    @property
    @abstractmethod
    def builder(self) -> Builder: ...

    def has(self, case: Case) -> bool:
        """Whether a grading here lists the case, if only as one that was not run."""
        return True

    def catches(self, places: Sequence[str]) -> bool:
        """`places` are the words of a mistake's `// Caught on:` line."""
        return self.name in places

    @abstractmethod
    def runs(self, case: Case) -> bool: ...

    @abstractmethod
    def meets(self, needs: Sequence[str]) -> bool:
        """`needs` are the words of a solution's `// Needs:` line."""

    @abstractmethod
    def grade(self, build: BuildFolder, state: GradingState) -> None:
        """Builds the submission and puts it through the cases. Raises Rejected or GraderFault."""

    def release(self) -> None:  # noqa: B027
        """Ends whatever it has kept from one grading for the next."""

    @abstractmethod
    def prove_isolation(self, chosen: str | None) -> str:
        """The chosen method, else the strongest, once it has been proved to work here."""

    @abstractmethod
    def _judging(
        self, config: SessionConfig, *, timed: bool
    ) -> contextlib.AbstractContextManager[SessionConfig]:
        """Holds whatever a judge needs in order to pose the largest cases that run here."""

    @contextlib.contextmanager
    def judge_alone(self, assignment: Assignment, *, timed: bool = False) -> Iterator[Session]:
        """A judge with no submission, for questions about an assignment itself.

        One that is `timed` has the device to itself.
        """
        programs = (self.builder.judge(assignment), self.builder.runner())
        with scratch_folder() as scratch:
            plain = SessionConfig(*programs, Path("none.so"), Jail("none", scratch))
            with self._judging(plain, timed=timed) as config, Session(config) as session:
                session.open(ipc=timed)
                yield session
