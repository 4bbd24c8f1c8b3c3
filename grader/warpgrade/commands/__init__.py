"""One module for each subcommand. Its function `command` is the subcommand."""

import enum
from pathlib import Path
from typing import Annotated

import typer


class Backend(enum.StrEnum):
    auto = "auto"
    gpu = "gpu"
    cpu = "cpu"


AssignmentArgument = Annotated[str, typer.Argument(metavar="HW", help="An assignment's name.")]
BackendOption = Annotated[
    Backend, typer.Option(case_sensitive=False, help="auto: a GPU if one works, else the emulator.")
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Only the cases with this name, group, parameter or value."),
]
FileArgument = Annotated[
    Path | None, typer.Argument(help="A kernel file.", show_default="the assignment's own")
]
