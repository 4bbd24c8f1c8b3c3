from pathlib import Path

import click

from warpgrade.backends.choosing import Choice
from warpgrade.commands import (
    assignment_argument,
    backend_option,
    device_option,
    isolation_option,
    sbatch_option,
    slurm_option,
)
from warpgrade.course.batch.slurm import Cluster
from warpgrade.course.class_run import Request, grade_class
from warpgrade.course.reports.display import Display
from warpgrade.model import assignment as assignments
from warpgrade.model.errors import GraderFault, UsageError


@click.command()
@assignment_argument
@click.argument("origin", metavar="FROM", type=Path)
@click.argument("folder", metavar="TO", type=Path)
@backend_option
@device_option
@click.option(
    "--correctness-only/--with-speed",
    default=None,
    help="Give all points for correctness, so that grades from the emulator are final.",
)
@click.option("--gradebook", type=Path, help="A Canvas gradebook or Moodle worksheet to fill in.")
@click.option("--column", help="The gradebook's column, if its title does not tell.")
@click.option("--overwrite", is_flag=True, help="Also replace grades that a person entered.")
@click.option("--late", type=Path, help="A file of penalties and extensions.")
@click.option("--no-late", is_flag=True, help="Drop the penalties of an earlier run.")
@click.option("--marks", type=Path, help="A CSV file of rubric marks, comments and overrides.")
@click.option("--no-marks", is_flag=True, help="Drop the marks of an earlier run.")
@click.option(
    "--roster", type=Path, help="GitHub Classroom's roster, which says whose clone is whose."
)
@click.option("--regrade", metavar="GLOB", multiple=True, help="Grade these students again.")
@click.option("--held-on-gpu", is_flag=True, help="Grade on a GPU just what the emulator cannot.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The seed of everyone's inputs.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Submissions at a time, or with --slurm, jobs.",
)
@slurm_option
@sbatch_option
@click.option("--no-similarity", is_flag=True, help="Skip the similarity report.")
@isolation_option
def command(
    name: str,
    origin: Path,
    folder: Path,
    backend: Choice,
    device: str | None,
    correctness_only: bool | None,
    gradebook: Path | None,
    column: str | None,
    overwrite: bool,
    late: Path | None,
    no_late: bool,
    marks: Path | None,
    no_marks: bool,
    roster: Path | None,
    regrade: tuple[str, ...],
    held_on_gpu: bool,
    seed: int | None,
    jobs: int | None,
    slurm: bool,
    sbatch: tuple[str, ...],
    no_similarity: bool,
    isolation: str | None,
) -> None:
    """Grade a class. Run it again to resume, or to grade what changed. Exits with 2 on a fault.

    HW is an assignment's name. FROM is the download, as an archive or a folder. TO is a new
    folder, or an earlier run's to resume.
    """
    cluster = Cluster.from_arguments(slurm, sbatch)
    if (column or overwrite) and not gradebook:
        raise UsageError(f"{'--column' if column else '--overwrite'} needs --gradebook.")
    if late and no_late:
        raise UsageError("Give --late or --no-late, not both.")
    if marks and no_marks:
        raise UsageError("Give --marks or --no-marks, not both.")
    request = Request(
        origin,
        folder,
        backend=backend,
        device=device,
        seed=seed,
        correctness_only=correctness_only,
        isolation=isolation,
        gradebook=gradebook,
        column=column,
        overwrite=overwrite,
        held_on_gpu=held_on_gpu,
        late=late,
        no_late=no_late,
        marks=marks,
        no_marks=no_marks,
        roster=roster,
        regrade=regrade,
        jobs=jobs,
        cluster=cluster,
        similarity=not no_similarity,
    )
    standings = grade_class(assignments.load(name), request, Display())
    if faults := sum(each.verdict == "grader-fault" for each in standings):
        raise GraderFault(f"The grader failed on {faults} of the class. Run this again to retry.")
