from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from warpgrade.backends.choosing import choose_for
from warpgrade.commands import (
    AssignmentArgument,
    BackendChoice,
    BackendOption,
    DeviceOption,
    FileArgument,
    IsolationOption,
    OnlyOption,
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


def command(
    name: AssignmentArgument,
    file: FileArgument = None,
    backend: BackendOption = BackendChoice.auto,
    device: DeviceOption = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeat a grading's inputs.")] = None,
    only: OnlyOption = None,
    json: Annotated[Path | None, typer.Option(help="Write the result here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page here.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Grade again at every save.")] = False,
    correctness_only: Annotated[
        bool, typer.Option("--correctness-only", help="Give all points for correctness.")
    ] = False,
    isolation: IsolationOption = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Also estimate its speed, which needs no GPU.")
    ] = False,
    gpu_profile: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="GPU",
            help="The GPU to estimate for: h100, h200, or a file from `warpgrade measure`.",
            show_default="h100",
        ),
    ] = None,
) -> None:
    """Grade one file. Exits with 0 on a pass, 1 on any other verdict, and 2 on a fault."""
    assignment = assignments.load(name)
    path = file or assignment.skeleton
    estimator_of = _estimators(assignment, gpu_profile) if estimate or gpu_profile else None
    if estimator_of and backend == BackendChoice.auto:
        backend = BackendChoice.cpu
    with ThreadPoolExecutor() as pool:  # Starting a GPU's driver takes as long as the proof does.
        choice = pool.submit(choose_for, assignment, backend.value, device)
        # A method that is named must be proved. The strongest is proved as it is chosen.
        method = choice.result().prove_isolation(isolation) if isolation else best_method()
    chosen = choice.result()
    options = pipeline.Options(method, seed, tuple(only or ()), correctness_only, is_own_file=True)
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
        raise typer.Exit({"pass": 0, "grader-fault": 2}.get(check().verdict, 1))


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
