from pathlib import Path

import click

from warpgrade.commands import assignment_argument
from warpgrade.course.distribution import export
from warpgrade.model import assignment as assignments


@click.command()
@assignment_argument
@click.argument("target", metavar="TO", type=Path)
def command(name: str, target: Path) -> None:
    """Write autograders for Gradescope and Autolab, which grade correctness.

    HW is an assignment's name. TO is a new folder.
    """
    assignment = assignments.load(name)
    print(*export.write(assignment, target), sep="\n")
    points = f"{assignment.points:g} points"
    print(f"Gradescope: upload {target / 'gradescope.zip'} as an autograder worth {points}.")
    print(f"Autolab: upload {target / 'autograde.tar'} and {target / 'autograde-Makefile'},")
    print(f"  and add the problems Correctness ({points}) and Held (0 points).")
