import sys
from pathlib import Path

import click

from warpgrade.backends.choosing import choose_for
from warpgrade.commands import isolation_option
from warpgrade.course import replay
from warpgrade.model import assignment as assignments
from warpgrade.model.errors import GraderFault, UsageError
from warpgrade.model.result import Result
from warpgrade.model.text import printable
from warpgrade.report import terminal, wording


@click.command()
@click.argument("file", metavar="RESULT", type=Path)
@click.option("--json", type=Path, help="Write the new result here.")
@isolation_option
def command(file: Path, json: Path | None, isolation: str | None) -> None:
    """Repeat a grading, for an appeal. Exits with 0 if the grade stands, and with 1 if not.

    RESULT is a grading's result.json.
    """
    then = Result.load(file)
    # A result may come from a student, so it chooses neither a folder to build nor the isolation.
    if then.assignment not in assignments.available():
        raise UsageError(
            f"This course has no `{then.assignment}`. Run this in its course's folder."
        )
    if json and json.exists() and json.samefile(file):
        raise UsageError("--json would overwrite the result under appeal. Choose another file.")
    assignment = assignments.load(then.assignment)
    backend = choose_for(assignment, then.backend, then.gpu.name if then.gpu else None)
    method = backend.prove_isolation(isolation)
    with terminal.progress() as progress:
        now = replay.repeat(then, assignment, backend, method, progress)
    if json:
        now.save(json)
    if now.verdict == "grader-fault" or now.retryable:
        reason = " ".join(now.review) if now.retryable else now.summary
        raise GraderFault(f"The grading could not be repeated. {reason}")
    stands = replay.grade_stands(then, now)
    _show(then, now, stands)
    sys.exit(0 if stands else 1)


def _show(then: Result, now: Result, stands: bool) -> None:
    console = terminal.console()
    what = f"{then.assignment}: {then.source.name}, seed {then.seed}, graded at {then.graded_at}"
    console.print(printable(what), end="\n\n")
    differences = replay.differences(then, now)
    for title, found in (
        ("differences", differences),
        ("changed conditions", replay.changed_conditions(then, now)),
    ):
        if rows := [[each.what, each.then, each.now] for each in found]:
            console.print(terminal.plain_table([title, "then", "now"], rows, left=3))
            console.line()
    if not differences:
        console.print("Every case and every finding came out the same.")
    headline, style = ("The grade stands", "green") if stands else ("The grade differs", "red")
    console.print(f"{headline}: {now.verdict}, {wording.score(now)}.", style=f"bold {style}")
