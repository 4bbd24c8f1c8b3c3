"""Finds the one file to grade in what a student handed in, or says why there is none."""

import contextlib
import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from warpgrade import source
from warpgrade.assignment import Assignment
from warpgrade.cache import digest
from warpgrade.course.archives import Refused, Unpacker
from warpgrade.course.download import Delivery, Student, Upload
from warpgrade.paths import COMMON

Problem = Literal["missing", "ambiguous", "unreadable"]

_CODE = (".cu", ".cuh", ".h", ".hpp")
# How Canvas, browsers and file managers rename a second upload: bmm-1.cu, bmm (1).cu
_REVISION = re.compile(r"(?:-\d{1,3}| ?\(\d{1,3}\))+(?=\.|$)")
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Submission:
    """What is known of a student's work before it is graded."""

    student: Student
    key: str
    # Where the graded file was, among the student's files.
    path: str = ""
    problem: Problem | None = None
    marked_late: bool = False
    submitted_at: datetime | None = None
    team: str = ""
    notes: tuple[str, ...] = ()
    # Reasons for a person to look at it. With a problem, the first one explains that.
    review: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Candidate:
    upload: Upload
    fingerprint: str
    defines_entry: bool

    @property
    def path(self) -> str:
        return self.upload.entry.path

    @property
    def version(self) -> tuple[int, list[list[int]]]:
        renamings = ("".join(_REVISION.findall(part)) for part in self.upload.entry.parts)
        return self.upload.order, [list(map(int, re.findall(r"\d+", each))) for each in renamings]


class _NoChoice(Exception):
    def __init__(self, problem: Problem, message: str) -> None:
        super().__init__(message)
        self.problem = problem


def keys(students: Iterable[Student]) -> dict[Student, str]:
    """Folder names that differ even where the file system ignores letter case."""
    alike: dict[str, list[Student]] = defaultdict(list)
    for student in students:
        alike[student.key.casefold()].append(student)
    return {
        student: student.key if len(group) == 1 else f"{student.key}-{digest([repr(student)])[:6]}"
        for group in alike.values()
        for student in group
    }


class Intake:
    """Applies one assignment's rules to each delivery."""

    def __init__(self, assignment: Assignment) -> None:
        self._wanted = assignment.skeleton.name
        self._entry_points = assignment.entry_points
        self._skeleton = _fingerprint(source.decode(assignment.skeleton.read_bytes()))
        self._frozen = {
            _plain_name(path.name): _fingerprint(source.decode(path.read_bytes()))
            for path in (*COMMON.iterdir(), *assignment.folder.iterdir())
            if path.suffix in _CODE and path.name != self._wanted
        }

    def take(
        self, delivery: Delivery, key: str, override: Path | None = None
    ) -> tuple[Submission, bytes | None]:
        """The submission and the bytes to grade. A file at `override` replaces the student's."""
        submission = Submission(
            delivery.student,
            key,
            marked_late=any(upload.marked_late for upload in delivery.uploads),
            submitted_at=delivery.submitted_at,
            team=delivery.team,
        )
        if override and override.is_file():
            path = f"{override.parent.name}/{override.name}"
            note = f"Graded {path}, which the instructor put in place of the submission."
            return dataclasses.replace(submission, path=path, notes=(note,)), override.read_bytes()
        try:
            with contextlib.ExitStack() as stack:
                return self._search(submission, delivery.uploads, Unpacker(stack))
        except (Refused, _NoChoice) as error:
            problem = error.problem if isinstance(error, _NoChoice) else "unreadable"
            return dataclasses.replace(submission, problem=problem, review=(str(error),)), None

    def _search(
        self, submission: Submission, uploads: list[Upload], unpacker: Unpacker
    ) -> tuple[Submission, bytes]:
        files = [
            each if entry is each.entry else Upload(entry, each.order, each.marked_late)
            for each in uploads
            for entry in unpacker.expand(each.entry)
            if entry.parts[-1]
        ]
        notes: list[str] = []
        chosen = self._choose(files, notes)
        data = chosen.upload.entry.read_source()
        if chosen.fingerprint == self._skeleton:
            notes.append("This is the skeleton, unchanged.")
        edited = [each.entry.path for each in files if self._is_edited_frozen_file(each)]
        if edited:
            notes.append(f"Edited copies of frozen files were ignored: {_listed(edited)}.")
        return dataclasses.replace(
            submission,
            path=chosen.path,
            marked_late=chosen.upload.marked_late,
            notes=tuple(notes),
            review=tuple(self._includes_left_out(files, source.decode(data))),
        ), data

    def _choose(self, files: list[Upload], notes: list[str]) -> _Candidate:
        sources = [each for each in files if each.entry.opener and _name(each).endswith(".cu")]
        wanted = _plain_name(self._wanted)
        named = [each for each in sources if each.named_for_student or _name(each) == wanted]
        others = [each for each in sources if _name(each) not in (wanted, *self._frozen)]
        found = _latest([self._candidate(each) for each in named], notes)
        if all(each.fingerprint == self._skeleton for each in found):
            renamed = [each for each in map(self._candidate, others) if each.defines_entry]
            renamed = [each for each in renamed if each.fingerprint != self._skeleton]
            if renamed and found:
                raise _NoChoice(
                    "ambiguous",
                    f"{found[0].path} is the unchanged skeleton, and the work may be in "
                    f"{_listed(each.path for each in renamed)}.",
                )
            if renamed:
                found = _latest(renamed, notes)
                notes.append(f"Graded {found[0].path}, the only file that holds this assignment.")
        elif untouched := [each for each in found if each.fingerprint == self._skeleton]:
            found = [each for each in found if each not in untouched]
            notes.append(f"Passed over the unchanged skeleton at {untouched[0].path}.")

        if not found:
            held = _listed(
                each.entry.path + ("" if each.entry.opener else " (a link)") for each in files
            )
            raise _NoChoice(
                "missing", f"There is no {self._wanted}. Handed in: {held or 'nothing'}."
            )
        if len({each.fingerprint for each in found}) > 1:
            paths = _listed(each.path for each in found)
            raise _NoChoice("ambiguous", f"These differ, and none is clearly the latest: {paths}.")
        return min(found, key=lambda each: each.upload.marked_late)

    def _candidate(self, upload: Upload) -> _Candidate:
        text = source.decode(upload.entry.read_source())
        words = set(re.findall(r"\w+", text))
        defines_entry = any(words.issuperset(functions) for functions in self._entry_points)
        return _Candidate(upload, _fingerprint(text), defines_entry)

    def _is_edited_frozen_file(self, upload: Upload) -> bool:
        if _name(upload) not in self._frozen:
            return False
        try:
            text = source.decode(upload.entry.read_source())
        except Refused:
            return True
        return _fingerprint(text) != self._frozen[_name(upload)]

    def _includes_left_out(self, files: list[Upload], text: str) -> Iterable[str]:
        included = {
            _plain_name(name) for name in re.findall(r'include\s*"(?:[^"\n]*/)?([^"/\n]+)"', text)
        }
        own = [each for each in files if _name(each) in included - self._frozen.keys()]
        if own:
            paths = _listed(each.entry.path for each in own)
            yield f"It includes {paths}, but only {self._wanted} is taken from a submission."


def _latest(candidates: list[_Candidate], notes: list[str]) -> list[_Candidate]:
    """Of the files whose paths differ only by renaming, keeps the last upload."""
    histories: dict[tuple[str, ...], list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        histories[tuple(map(_plain_name, candidate.upload.entry.parts))].append(candidate)
    kept = []
    for history in histories.values():
        newest = max(each.version for each in history)
        kept += [each for each in history if each.version == newest]
        if earlier := [each.path for each in history if each.version != newest]:
            notes.append(f"{kept[-1].path} replaces the earlier {_listed(earlier)}.")
    return kept


def _plain_name(name: str) -> str:
    """A file's name without what uploading and Notepad add to it."""
    return re.sub(r"(?<=\.cu)(\.txt|\.cu)$", "", _REVISION.sub("", name.casefold()))


def _name(upload: Upload) -> str:
    return _plain_name(upload.entry.parts[-1])


def _fingerprint(text: str) -> str:
    """The same for copies that differ only in white space."""
    return digest([" ".join(text.split())])


def _listed(paths: Iterable[str]) -> str:
    names = list(paths)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
