from pathlib import Path
from typing import Annotated

import typer

from warpgrade import assignment as assignments
from warpgrade import grading
from warpgrade.building import standalone
from warpgrade.building.emulated import EmulatedBuilder
from warpgrade.commands import AssignmentArgument, Backend, BackendOption, FileArgument
from warpgrade.report import terminal
from warpgrade.running.on_gpu import builder_for


def command(
    name: AssignmentArgument,
    file: FileArgument = None,
    backend: BackendOption = Backend.auto,
    output: Annotated[
        Path | None, typer.Option(help="Where to put it.", show_default="build/NAME")
    ] = None,
) -> None:
    """Build a stand-alone program, for cuda-gdb and Nsight Compute. It is not isolated."""
    assignment = assignments.load(name)
    output = output or Path("build") / assignment.name
    on_gpu = grading.choose_backend(backend.value) == "gpu"
    builder = builder_for(grading.require_gpu()) if on_gpu else EmulatedBuilder()
    with terminal.progress() as progress:
        progress("Building")
        standalone.build(assignment, file or assignment.skeleton, builder, output)
    example = assignment.cases[0].parameters
    print(f"Built for {'the GPU' if on_gpu else 'the emulator'}. Try: {output} {example}")
