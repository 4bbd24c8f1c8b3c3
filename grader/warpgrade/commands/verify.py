import sys

import click
from rich.text import Text

from warpgrade.authoring.soundness import Verification, verify
from warpgrade.backends.choosing import Choice, choose, choose_for, lacks_opencl_for
from warpgrade.commands import backend_option, device_option
from warpgrade.grading import pipeline
from warpgrade.model import assignment as assignments
from warpgrade.report import terminal, wording
from warpgrade.sandbox import isolation

_STYLES = {"ok": "green", "failed": "bold red", "skipped": "dim"}


@click.command()
@click.argument("names", metavar="[HW]...", nargs=-1)
@backend_option
@device_option
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Repeat a run's inputs.")
@click.option(
    "--seeds",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=1,
    help="Try rungs and mistakes on this many seeds.",
)
def command(
    names: tuple[str, ...], backend: Choice, device: str | None, seed: int | None, seeds: int
) -> None:
    """Prove that assignments pass what is right and fail what is wrong. Exits with 1 if not.

    Without a name, it takes all assignments.
    """
    chosen = [assignments.load(name) for name in names or assignments.available()]
    options = pipeline.Options(isolation.best_method(), seed)
    all_sound = True
    for assignment in chosen:
        if not names and lacks_opencl_for(assignment):
            print(f"\n{assignment.id} needs OpenCL, and was left out. Name it to fetch that.")
            continue
        where = choose_for(assignment, backend, device)
        where = choose(where.name) if where.fallback else where  # so that it proves one back end
        with terminal.progress() as progress:
            verification = verify(assignment, where, options, seeds, progress)
        terminal.console().line(assignment is not chosen[0])
        _show(assignment.id, verification)
        all_sound &= verification.is_sound
    sys.exit(0 if all_sound else 1)


def _show(name: str, verification: Verification) -> None:
    out = terminal.console()
    out.print(f"{name} on {verification.machine}, seed {verification.seed}\n", style="bold")
    checks: list[list[str | Text]] = [
        [check.subject, Text(check.status, _STYLES[check.status]), check.detail]
        for check in verification.checks
    ]
    out.print(terminal.plain_table(["check", "outcome", ""], checks, left=3), "")
    margins = [
        [
            *(f"{margin.tolerance.nrmse:g}, {margin.tolerance.element:g}", str(margin.cases)),
            *(
                _margin(margin.norm_used),
                _margin(margin.element_used),
                _times(margin.lower_precision_used),
            ),
        ]
        for margin in verification.margins
    ]
    if margins:
        headers = [
            "tolerance",
            "cases",
            "margin in NRMSE",
            "margin in elements",
            "lower precision",
        ]
        out.print(terminal.plain_table(headers, margins, left=1))
        out.print("Margin: how many times the rungs' worst error fits the tolerance.", style="dim")
        out.print("Lower precision: how many times it exceeds the tolerance.\n", style="dim")
    if verification.is_sound:
        out.print(f"{name} is sound.", style="bold green")
    else:
        out.print(f"{name} is not sound.", style="bold red")


def _margin(used: float | None) -> str:
    return "" if used is None else _times(1 / used) if used else "no error"


def _times(factor: float | None) -> str:
    return "" if factor is None else f"{wording.figure(factor)}×"
