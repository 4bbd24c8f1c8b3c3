from pathlib import Path

import click

from warpgrade.course.distribution import updating
from warpgrade.model.paths import course_root
from warpgrade.model.text import printable


@click.command()
@click.argument("origin", metavar="FROM", type=Path)
def command(origin: Path) -> None:
    """Bring this handout up to a newer one. Your own files stay as they are.

    FROM is the newer handout, or its zip.
    """
    notes = updating.update(course_root(), origin)
    print(*map(printable, notes), "The handout is up to date.", sep="\n")
