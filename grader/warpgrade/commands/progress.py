import os

import click
from rich.table import Table

from warpgrade.model import progress
from warpgrade.model.text import printable
from warpgrade.report import terminal, wording


@click.command()
def command() -> None:
    """Show which assignments are done, and which comes next."""
    table = Table("", "Task", "Last grading", "Score", box=None, pad_edge=False)
    unfinished = []
    for assignment in progress.course():
        grade = progress.last_grade(assignment)
        state, score, style = "not tried yet", "", ""
        is_done = False
        if grade:
            is_current = grade.source_sha256 == assignment.read_source(assignment.skeleton).sha256
            is_done = is_current and grade.verdict == "pass" and not grade.broken_rules
            state = wording.HEADLINES[grade.verdict]
            state += ", with a rule broken" if grade.broken_rules else ""
            state += "" if is_current else ", edited since"
            style = "green" if is_done else "yellow"
            if grade.score is not None:
                score = f"{grade.score:g} / {grade.max_score:g}"
                score += " (provisional)" * (grade.provisional and grade.verdict == "pass")
        table.add_row(assignment.id, printable(assignment.title), state, score, style=style)
        if not is_done:
            unfinished.append(assignment)
    out = terminal.console()
    out.print(table)
    if unfinished:
        first = unfinished[0]
        page, file = map(os.path.relpath, (first.folder / "README.md", first.skeleton))
        out.print(f"\nNext: read {page}, edit {file}, and run `make {first.id}`.")
    else:
        out.print("\nEvery assignment passes.")
