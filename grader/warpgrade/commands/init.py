import shlex
from pathlib import Path

import click

from warpgrade.authoring import scaffold


@click.command()
@click.argument("folder", type=Path, default=".")
def command(folder: Path) -> None:
    """Make a course folder, with the bundled assignments and their solutions.

    FOLDER is the current one by default, and is made if need be.
    """
    scaffold.make_course(folder)
    names = ", ".join(sorted(path.parent.name for path in folder.glob("assignments/*/*.toml")))
    enter = "" if folder.samefile(Path()) else f"cd {shlex.quote(str(folder))}, and then "
    print(f"Made a course with {names} in {folder.resolve()}.")
    print("It holds the solutions, so keep it private. `warpgrade handout` makes students' copies.")
    print(f"Next: {enter}`warpgrade verify` or `warpgrade new NAME`.")
