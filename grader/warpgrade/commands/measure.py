from pathlib import Path

import click

from warpgrade.backends.choosing import all_gpus
from warpgrade.estimating.measuring import measure
from warpgrade.model import assignment as assignments
from warpgrade.report import terminal


@click.command()
@click.argument("file", type=Path)
@click.option(
    "--yardsticks",
    metavar="HW",
    multiple=True,
    help="Also time the library that this assignment is scored against, or those of all.",
)
def command(file: Path, yardsticks: tuple[str, ...]) -> None:
    """Measure this GPU's profile, for `check --estimate --for FILE`.

    It is written to FILE, as JSON.
    """
    names = assignments.available() if yardsticks == ("all",) else yardsticks
    chosen = [assignments.load(name) for name in names]
    with terminal.progress() as progress:
        profile = measure(all_gpus()[0], chosen, progress)
    profile.save(file)
    print(f"The profile of {profile.name} is in {file}")
