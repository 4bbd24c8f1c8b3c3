"""Splits a download from Canvas, Moodle or Gradescope, or a plain folder, by student."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from warpgrade.cache import digest
from warpgrade.course import archives
from warpgrade.course.archives import Entry
from warpgrade.course.extras import instructor_package
from warpgrade.errors import UsageError

Platform = Literal["canvas", "moodle", "gradescope", "folder"]

_CANVAS = re.compile(
    r"(?:(?P<name>.*?)_)??(?P<late>(?i:late)_)?(?P<id>\d+|anon_[A-Za-z0-9]+)_"
    r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?P<page>text\.html|link\.html))"
)
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
_LATE_MARK = re.compile(r"[_ -]LATE(?![^\W_])")
_GRADESCOPE_INDEX = "submission_metadata.yml"


@dataclass(frozen=True)
class Student:
    platform: Platform
    id: str
    name: str
    email: str = ""

    @property
    def key(self) -> str:
        """A folder name that is this student's alone, and the same on every run."""
        label = self.id if self.id == self.name else f"{self.name}-{self.id}"
        plain = "-".join("".join(map(_letter_or_space, label)).split()).strip(".-")
        short = plain.encode()[:100].decode(errors="ignore")
        if short and (short == label or (self.id.isdecimal() and short.endswith(f"-{self.id}"))):
            return short
        return f"{short}-{digest([label])[:6]}".lstrip("-")


@dataclass(frozen=True)
class Upload:
    """A file as it was handed in. Of two uploads, the one with the higher `order` is the later."""

    entry: Entry
    order: int = 0
    marked_late: bool = False
    # The whole of a student's work in a plain folder, and so named after the student.
    named_for_student: bool = False


@dataclass
class Delivery:
    """All that one student handed in."""

    student: Student
    uploads: list[Upload] = field(default_factory=list)
    submitted_at: datetime | None = None
    # Shared by the members of a team.
    team: str = ""


def split(entries: list[Entry], wanted: str) -> list[Delivery]:
    """One delivery a student. Every file goes to somebody; `wanted` is the file to be graded."""
    entries = _unwrapped(entries, wanted)
    index = next((entry for entry in entries if entry.parts == (_GRADESCOPE_INDEX,)), None)
    teams = dict(_gradescope_teams(index)) if index else {}
    deliveries: dict[Student, Delivery] = {}
    for folder, (members, submitted_at) in sorted(teams.items(), key=lambda team: team[1][1]):
        deliveries |= {each: Delivery(each, [], submitted_at, folder) for each in members}

    is_canvas = _has_canvas_names(entries)
    for entry in entries:
        folder = entry.parts[0]
        if folder in teams:
            for member in teams[folder][0]:
                if deliveries[member].team == folder:
                    deliveries[member].uploads.append(Upload(entry.under(*entry.parts[1:])))
        elif entry is not index:
            student, upload = _moodle(entry) or (is_canvas and _canvas(entry)) or _plain(entry)
            deliveries.setdefault(student, Delivery(student)).uploads.append(upload)
    return list(deliveries.values())


def _letter_or_space(character: str) -> str:
    """Marks count as letters, since many scripts write vowels with them."""
    is_kept = unicodedata.category(character)[0] in "LMN" or character in "_.@-"
    return character if is_kept else " "


def _unwrapped(entries: list[Entry], wanted: str) -> list[Entry]:
    """Drops folders that wrap the whole class, but not the folder of a class of one."""
    inner = entries
    while len({entry.parts[0] for entry in inner}) == 1 and not _moodle(inner[0]):
        if any(len(entry.parts) == 1 for entry in inner):
            break
        inner = [entry.under(*entry.parts[1:]) for entry in inner if entry.parts[1]]
    names = {entry.parts[0] for entry in inner}
    if any(
        name == _GRADESCOPE_INDEX or _MOODLE.fullmatch(name) or _CANVAS.fullmatch(name)
        for name in names
    ):
        return inner
    with_work = {
        entry.parts[0]
        for entry in inner
        if entry.path.casefold().endswith(".cu") or archives.SUFFIX.search(entry.path)
    }
    is_class = len(with_work) > 1 and wanted.casefold() not in map(str.casefold, names)
    return inner if is_class else entries


def _has_canvas_names(entries: list[Entry]) -> bool:
    """Names such as kim_2027_03_x.cu fit Canvas's pattern, but give several people one ID."""
    matches = filter(None, (_CANVAS.fullmatch(entry.parts[0]) for entry in entries))
    people = {(match["id"], match["name"]) for match in matches}
    return all(count == 1 for count in Counter(number for number, _ in people).values())


def _canvas(entry: Entry) -> tuple[Student, Upload] | None:
    match = _CANVAS.fullmatch(entry.parts[0])
    if not match:
        return None
    inner = entry.under(match["file"] or match["page"], *entry.parts[1:])
    student = Student("canvas", match["id"], match["name"] or match["id"])
    return student, Upload(inner, int(match["attachment"] or 0), bool(match["late"]))


def _moodle(entry: Entry) -> tuple[Student, Upload] | None:
    match = _MOODLE.fullmatch(entry.parts[0])
    if not match:
        return None
    parts = (match["file"], *entry.parts[1:]) if match["file"] else entry.parts[1:]
    student = Student("moodle", match["id"] or match["name"], match["name"])
    return student, Upload(entry.under(*parts or entry.parts))


def _plain(entry: Entry) -> tuple[Student, Upload]:
    name, *rest = entry.parts
    if not rest:
        name = re.sub(r"(?i)(?<=.)(\.tar|\.cu)?\.[^.]*$", "", name)
    name, marks = _LATE_MARK.subn("", name)
    upload = Upload(entry.under(*rest) if rest else entry, 0, marks > 0, not rest)
    return Student("folder", name, name), upload


def _gradescope_teams(index: Entry) -> Iterator[tuple[str, tuple[list[Student], datetime]]]:
    yaml = instructor_package("yaml", "Reading a Gradescope export")
    try:
        with index.open() as stream:
            lines = _without_results(io.TextIOWrapper(stream, "utf-8-sig", errors="replace"))
            # BaseLoader builds only text, so an ID keeps its leading zeros.
            records = yaml.load("".join(lines), yaml.BaseLoader)
        for folder, record in records.items():
            fields = _without_colons(record)
            members = [_without_colons(each) for each in fields["submitters"]]
            students = [_gradescope_student(each) for each in members]
            if students:
                yield folder, (students, _gradescope_time(fields["created_at"]))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{_GRADESCOPE_INDEX} does not give each submission's :submitters and :created_at "
            f"({error}). Export the submissions from Gradescope again."
        ) from error


def _without_results(lines: io.TextIOWrapper) -> Iterator[str]:
    """The index holds the output of every attempt, which can run to hundreds of megabytes."""
    keep = True
    for line in lines:
        if line.startswith(("---", "...")):
            continue
        if key := re.match(r"  ['\"]?:?(\w+)['\"]?:", line):
            keep = key[1] in ("submitters", "created_at")
        if keep or not line[0].isspace():
            yield line


def _without_colons(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lstrip(":"): value for key, value in record.items()}


def _gradescope_student(fields: dict[str, str]) -> Student:
    name, email = archives.one_line(fields["name"]), archives.one_line(fields.get("email", ""))
    return Student("gradescope", archives.one_line(fields.get("sid", "")) or email, name, email)


def _gradescope_time(text: str) -> datetime:
    time = datetime.fromisoformat(re.sub(r" (?=Z|[+-])", "", text))
    return time if time.tzinfo else time.replace(tzinfo=UTC)
