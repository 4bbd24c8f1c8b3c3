from pathlib import Path

import click

from warpgrade.course.distribution import handout
from warpgrade.model import assignment as assignments
from warpgrade.model import progress


@click.command()
@click.argument("names", metavar="HW")
@click.argument("target", metavar="TO", type=Path)
def command(names: str, target: Path) -> None:
    """Write the students' copy of some assignments, with no solutions or held-back cases.

    HW is a name, several with commas, or all. TO is a new folder, or a .zip file.
    """
    listed = [names] if Path(names).is_dir() else dict.fromkeys(map(str.strip, names.split(",")))
    chosen = progress.course() if names == "all" else [assignments.load(each) for each in listed]
    proofs = handout.write(chosen, target)
    print(f"Wrote {target}.", *proofs, sep="\n")
