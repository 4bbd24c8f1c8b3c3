"""Late penalties and extensions, read from a small TOML file."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TypeVar

from warpgrade.course.intake import Submission
from warpgrade.table import Table

T = TypeVar("T")

_DAY = timedelta(days=1)
_MOST_DAYS = 1000
_SETTINGS = ("due", "percent_per_day", "most_percent", "grace_minutes", "marked_late_days")


@dataclass(frozen=True)
class Lateness:
    """`days` is None when the work is late by an unknown time, which holds the grade back."""

    days: int | None = 0
    percent: float = 0.0
    note: str = ""


class Policy:
    """The late file, applied to one class."""

    def __init__(self, path: Path, submissions: Iterable[Submission]) -> None:
        # Not an error: whoever has an extension has often handed in nothing yet.
        self.unknown_students: list[str] = []
        self._keys_by_name: dict[str, set[str]] = defaultdict(set)
        for each in submissions:
            for name in (each.key, each.student.id, each.student.email, each.student.name):
                self._keys_by_name[_folded(name)].add(each.key)

        top = self._top = Table.read(path)
        top.allow(*_SETTINGS, "extensions", "submitted")
        self._due = _time(top, "due")
        self._per_day = top.number("percent_per_day", most=100)
        self._most = top.number("most_percent", 100, most=100)
        self._grace = timedelta(minutes=top.number("grace_minutes", 0, most=_MOST_DAYS * 24 * 60))
        self._marked = _days(top, "marked_late_days") if "marked_late_days" in top.values else None
        self._deadlines = self._by_student(top.table("extensions"), self._deadline)
        self._submitted = self._by_student(top.table("submitted"), _time)

    def knows_time(self, submission: Submission) -> bool:
        """Canvas gives no times, but it marks all that is late."""
        return bool(
            submission.key in self._submitted
            or submission.submitted_at
            or submission.marked_late
            or submission.student.platform == "canvas"
        )

    def assess(self, submission: Submission) -> Lateness:
        deadline = self._deadlines.get(submission.key, self._due)
        note = f"Extended to {deadline:%Y-%m-%d %H:%M}." if deadline != self._due else ""
        submitted = self._submitted.get(submission.key, submission.submitted_at)
        if submitted:
            late = self._between(deadline, submitted) - self._grace
        elif not submission.marked_late:
            return Lateness()
        elif self._marked is None:
            fix = "give the time under [submitted], or set marked_late_days"
            return Lateness(None, note=f"It is marked late, with no time. In the late file, {fix}.")
        else:
            late = self._marked - self._between(self._due, deadline)
        days = max(0, math.ceil(late / _DAY))
        return Lateness(days, min(days * self._per_day, self._most), note)

    def _between(self, start: datetime, end: datetime) -> timedelta:
        """A time with no zone is in the zone of the due date."""
        zone = self._due.tzinfo
        if zone is None and (start.tzinfo or end.tzinfo):
            example = f"{self._due:%Y-%m-%dT%H:%M:%S}-05:00"
            self._top.refuse("due", f"needs a time zone, since other times have one: {example}.")
        return end.replace(tzinfo=end.tzinfo or zone) - start.replace(tzinfo=start.tzinfo or zone)

    def _by_student(self, table: Table, read: Callable[[Table, str], T]) -> dict[str, T]:
        values: dict[str, T] = {}
        for name in table.values:
            keys = self._keys_by_name.get(_folded(name), set())
            if name in _SETTINGS:
                table.refuse(name, "belongs above the first [table]. Move it there.")
            if isinstance(table.values[name], dict):
                table.refuse(name, 'starts a name with a dot in it. Put that in "double quotes".')
            if len(keys) > 1:
                table.refuse(name, f"could be {' or '.join(sorted(keys))}. Write one of those.")
            if keys & values.keys():
                table.refuse(name, "is listed already, under another name. Remove one of the two.")
            if not keys:
                self.unknown_students.append(name)
            values |= dict.fromkeys(keys, read(table, name))
        return values

    def _deadline(self, table: Table, key: str) -> datetime:
        is_time = isinstance(table.values[key], date | str)
        return _time(table, key) if is_time else self._due + _days(table, key)


def _days(table: Table, key: str) -> timedelta:
    return table.number(key, most=_MOST_DAYS) * _DAY


def _time(table: Table, key: str) -> datetime:
    """A date alone means the end of that day."""
    value = table.values.get(key)
    if not isinstance(value, date):
        table.refuse(key, "must be a time, without quotes, as in 2027-03-01T23:59:00.")
    return value if isinstance(value, datetime) else datetime.combine(value, time.max)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
