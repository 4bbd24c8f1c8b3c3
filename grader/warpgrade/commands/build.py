from pathlib import Path

import click

from warpgrade.backends.choosing import Choice, choose_for
from warpgrade.commands import assignment_argument, backend_option, device_option, file_argument
from warpgrade.model import assignment as assignments
from warpgrade.report import terminal
from warpgrade.toolchain import standalone


@click.command()
@assignment_argument
@file_argument
@backend_option
@device_option
@click.option("--output", type=Path, show_default="build/NAME", help="Where to put it.")
def command(
    name: str, file: Path | None, backend: Choice, device: str | None, output: Path | None
) -> None:
    """Build a stand-alone program, for cuda-gdb and Nsight Compute. It is not isolated.

    HW is an assignment's name. FILE is a kernel file, by default the assignment's own.
    """
    assignment = assignments.load(name)
    output = output or Path("build") / assignment.name
    chosen = choose_for(assignment, backend, device)
    with terminal.progress() as progress:
        progress("Building")
        standalone.build(assignment, file or assignment.skeleton, chosen.builder, output)
    example = assignment.cases[0].parameters
    print(f"Built for {chosen.description}. Try: {output} {example}")
