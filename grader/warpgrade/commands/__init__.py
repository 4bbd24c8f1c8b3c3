"""One module for each subcommand, which it calls `command`. These are the shared parameters."""

from pathlib import Path

import click

from warpgrade.sandbox.jail import METHODS

assignment_argument = click.argument("name", metavar="HW")
file_argument = click.argument("file", type=Path, required=False)
backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "gpu", "cpu"], case_sensitive=False),
    default="auto",
    help="auto, the default: a GPU if one works, else the emulator.",
)
device_option = click.option(
    "--device",
    metavar="NAME",
    help="For an OpenCL assignment: gpu, cpu, or a part of a device's name.",
    show_default="a GPU, else the CPU",
)
isolation_option = click.option(
    "--isolation",
    type=click.Choice(METHODS),
    metavar="METHOD",
    help=f"One of {', '.join(METHODS)}.",
    show_default="the strongest that works",
)
only_option = click.option(
    "--only",
    metavar="GLOB",
    multiple=True,
    help="Only the cases with this name, group, parameter or value.",
)
slurm_option = click.option("--slurm", is_flag=True, help="Grade on a Slurm cluster.")
sbatch_option = click.option(
    "--sbatch",
    metavar="NAME=VALUE",
    multiple=True,
    help="An option for sbatch, such as partition=gpu.",
)
