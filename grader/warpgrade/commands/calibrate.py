import click

from warpgrade.authoring import calibration
from warpgrade.backends.choosing import for_timing
from warpgrade.commands import assignment_argument, device_option
from warpgrade.grading import pipeline
from warpgrade.model import assignment as assignments
from warpgrade.model import ladder
from warpgrade.report import terminal, wording
from warpgrade.sandbox import isolation


@click.command()
@assignment_argument
@click.option(
    "--full-marks",
    type=int,
    metavar="RUNG",
    show_default="the first that earns them now",
    help="The number of the rung that is to earn full marks.",
)
@device_option
def command(name: str, full_marks: int | None, device: str | None) -> None:
    """Time the ladder on this GPU, and propose speed thresholds. Nothing is edited.

    HW is an assignment's name.
    """
    assignment = assignments.load(name)
    full_rung = calibration.full_marks_rung(assignment, full_marks)
    backend, options = for_timing(assignment, device), pipeline.Options(isolation.best_method())
    with terminal.progress() as progress:
        measured = calibration.measure(assignment, backend, options, progress)
    rows = [
        [rung.path.name, wording.ratio(wording.overall_ratio(result)), wording.score(result)]
        if (result := measured.get(number))
        else [rung.path.name, "not timed", ""]
        for number, rung in enumerate(ladder.rungs(assignment), 1)
    ]
    out = terminal.console()
    out.print(f"{assignment.id} on {backend.device.name}\n", style="bold")
    out.print(
        terminal.plain_table(["rung", f"vs {assignment.speed.yardstick}", "score now"], rows, 1)
    )
    proposal = calibration.propose(assignment, measured, full_rung)
    settings = assignment.folder / assignments.SETTINGS
    print(f"\nFor full marks at rung {full_rung}, set these in {settings}:\n\n{proposal}", end="")
