import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warpgrade.backends.choosing import Choice, choose_for
from warpgrade.commands import (
    assignment_argument,
    backend_option,
    device_option,
    file_argument,
    isolation_option,
    only_option,
)
from warpgrade.grading import pipeline
from warpgrade.model import assignment as assignments
from warpgrade.model.errors import UsageError
from warpgrade.model.progress import remember
from warpgrade.model.result import Result, Source
from warpgrade.model.writing import write_whole
from warpgrade.report import terminal
from warpgrade.sandbox.isolation import best_method

if TYPE_CHECKING:
    from warpgrade.estimating.estimate import Estimator

_NOT_ISOLATED = (
    "No isolation works on this machine, so this code runs with all your rights. That is fine for "
    "your own file. Grade other people's with `warpgrade grade`, which insists on isolation."
)


@click.command()
@assignment_argument
@file_argument
@backend_option
@device_option
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Repeat a grading's inputs.")
@only_option
@click.option("--json", type=Path, help="Write the result here.")
@click.option("--html", type=Path, help="Write a page here.")
@click.option("--watch", is_flag=True, help="Grade again at every save.")
@click.option("--correctness-only", is_flag=True, help="Give all points for correctness.")
@isolation_option
@click.option("--estimate", is_flag=True, help="Also estimate its speed, which needs no GPU.")
@click.option(
    "--for",
    "gpu_profile",
    metavar="GPU",
    show_default="h100",
    help="The GPU to estimate for: h100, h200, or a file from `warpgrade measure`.",
)
def command(
    name: str,
    file: Path | None,
    backend: Choice,
    device: str | None,
    seed: int | None,
    only: tuple[str, ...],
    json: Path | None,
    html: Path | None,
    watch: bool,
    correctness_only: bool,
    isolation: str | None,
    estimate: bool,
    gpu_profile: str | None,
) -> None:
    """Grade one file. Exits with 0 on a pass, 1 on any other verdict, and 2 on a fault.

    HW is an assignment's name. FILE is a kernel file, by default the assignment's own.
    """
    assignment = assignments.load(name)
    path = file or assignment.skeleton
    estimator_of = _estimators(assignment, gpu_profile) if estimate or gpu_profile else None
    if estimator_of and backend == "auto":
        backend = "cpu"
    with ThreadPoolExecutor() as pool:  # Starting a GPU's driver takes as long as the proof does.
        choice = pool.submit(choose_for, assignment, backend, device)
        # A method that is named must be proved. The strongest is proved as it is chosen.
        method = choice.result().prove_isolation(isolation) if isolation else best_method()
    chosen = choice.result()
    options = pipeline.Options(method, seed, only, correctness_only, is_own_file=True)
    if method == "none" and not isolation:
        terminal.console(stderr=True).print(_NOT_ISOLATED, style="yellow")

    def check() -> Result:
        with terminal.progress() as progress:
            code = assignment.read_source(path)
            if estimator_of is None:
                result = pipeline.grade(assignment, code, chosen, options, progress)
            else:
                with estimator_of(code, method) as estimator:
                    if not chosen.measures_speed:  # A busy host could disturb the times.
                        estimator.start_compiling()
                    result = pipeline.grade(assignment, code, chosen, options, progress)
                    result = estimator.add_to(result, progress)
        terminal.show(result)
        if path.resolve() == assignment.skeleton.resolve():
            remember(assignment, result)
        if json:
            result.save(json)
        if html:
            from warpgrade.report import page

            write_whole(html, page.render(result))
        return result

    if watch:
        from warpgrade.report.watch import on_every_save

        on_every_save(lambda: _files_of(assignment, path), check)
    else:
        sys.exit({"pass": 0, "grader-fault": 2}.get(check().verdict, 1))


def _estimators(
    assignment: assignments.Assignment, gpu_profile: str | None
) -> Callable[[Source, str], "Estimator"]:
    from warpgrade.estimating import estimate, profile

    if assignment.api == "opencl":
        raise UsageError(f"Estimates are for CUDA. `make {assignment.id}` times it on any device.")
    chosen = profile.load(gpu_profile or profile.DEFAULT)
    return lambda code, isolation: estimate.Estimator(assignment, code, chosen, isolation)


def _files_of(assignment: assignments.Assignment, path: Path) -> list[Path]:
    return [path, *(path.parent / each.name for each in assignment.read_source(path).headers)]
