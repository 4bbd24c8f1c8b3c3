"""The class as handed in: its submissions, tied to the gradebook's rows and the late file."""

import contextlib
import dataclasses
import fnmatch
from collections.abc import Sequence
from pathlib import Path

from warpgrade.course import archives, download, intake
from warpgrade.course.batch import Batch
from warpgrade.course.gradebook import Gradebook
from warpgrade.course.intake import Intake, Submission
from warpgrade.course.late import Lateness, Policy
from warpgrade.course.sheet import Row
from warpgrade.errors import UsageError


@dataclasses.dataclass
class Roll:
    submissions: list[Submission]
    rows: dict[str, list[Row]] = dataclasses.field(default_factory=dict)
    lateness: dict[str, Lateness] = dataclasses.field(default_factory=dict)
    warnings: list[str] = dataclasses.field(default_factory=list)

    def tie_to(self, gradebook: Gradebook, *, with_times: bool) -> None:
        rows, reasons = gradebook.match([each.student for each in self.submissions])
        if not rows:
            raise UsageError(
                f"No submission matches a row of {gradebook.sheet.path}. Is it this course's? "
                f"The first submission has the ID {self.submissions[0].student.id}."
            )
        for number, each in enumerate(self.submissions):
            if each.student in reasons:
                each = dataclasses.replace(each, review=(*each.review, reasons[each.student]))
            else:
                self.rows[each.key] = rows[each.student]
                if with_times and not each.submitted_at:
                    time = gradebook.submitted_at(rows[each.student][0])
                    each = dataclasses.replace(each, submitted_at=time)
            self.submissions[number] = each

    def apply(self, late_file: Path) -> None:
        policy = Policy(late_file, self.submissions)
        self.lateness = {each.key: policy.assess(each) for each in self.submissions}
        if policy.unknown_students:
            names = ", ".join(policy.unknown_students)
            self.warnings.append(f"{late_file} names students with no submission: {names}.")
        if untimed := sum(not policy.knows_time(each) for each in self.submissions):
            self.warnings.append(
                f"Submissions with no time count as on time: there are {untimed}. Give times "
                "under [submitted] in the late file, or with a Moodle worksheet as --gradebook."
            )


def take_in(batch: Batch, origin: Path, regrade: Sequence[str], skip: Sequence[Path]) -> Roll:
    """Puts each student's file from the download into the batch."""
    rules = Intake(batch.assignment)
    with contextlib.ExitStack() as stack:
        try:
            entries = archives.list_download(origin, stack, (batch.folder, *skip))
            deliveries = download.split(entries, batch.assignment.skeleton.name)
        except archives.Refused as error:
            raise UsageError(str(error)) from error
        if not deliveries:
            raise UsageError(f"{origin} holds no submissions.")
        keys = intake.keys(each.student for each in deliveries)
        again = _chosen(list(keys.values()), regrade)
        submissions = []
        for delivery in deliveries:
            key = keys[delivery.student]
            submission, data = rules.take(delivery, key, batch.override_path(key))
            batch.stage(key, data, regrade=key in again)
            submissions.append(submission)
    roll = Roll(sorted(submissions, key=lambda each: each.key.casefold()))
    unused = set(batch.override_path("").parent.glob("*")) - set(
        map(batch.override_path, keys.values())
    )
    for path in sorted(unused):
        roll.warnings.append(f"{path} was not used. Name it STUDENT.cu, as in grades.csv.")
    return roll


def _chosen(keys: list[str], patterns: Sequence[str]) -> set[str]:
    for pattern in patterns:
        if not fnmatch.filter(keys, pattern):
            raise UsageError(
                f"--regrade {pattern} fits nobody. Use the first column of grades.csv."
            )
    return {key for pattern in patterns for key in fnmatch.filter(keys, pattern)}
