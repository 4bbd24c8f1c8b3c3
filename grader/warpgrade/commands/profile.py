import sys
from pathlib import Path

import click

from warpgrade.backends.choosing import all_gpus
from warpgrade.backends.gpu import profiler
from warpgrade.commands import assignment_argument, file_argument, only_option
from warpgrade.grading import pipeline
from warpgrade.model import assignment as assignments
from warpgrade.model.errors import UsageError
from warpgrade.model.text import printable
from warpgrade.report import terminal
from warpgrade.sandbox import isolation
from warpgrade.toolchain import standalone


@click.command()
@assignment_argument
@file_argument
@only_option
def command(name: str, file: Path | None, only: tuple[str, ...]) -> None:
    """Grade a file on a GPU, and add Nsight Compute's counters for its slowest case.

    HW is an assignment's name. FILE is a kernel file, by default the assignment's own.
    """
    assignment = assignments.load(name)
    if assignment.api != "cuda":
        raise UsageError(f"Nsight Compute profiles only CUDA. Try `make {assignment.id}-bin`.")
    path, backend = file or assignment.skeleton, all_gpus()[0]
    options = pipeline.Options(isolation.best_method(), only=only)
    with terminal.progress() as progress:
        code = assignment.read_source(path)
        result = pipeline.grade(assignment, code, backend, options, progress)
    terminal.show(result)
    if result.verdict != "pass":
        sys.exit(1)
    times = {case.name: case.time_ms for case in result.cases if case.time_ms}
    if not times:
        raise UsageError("No case was timed, so there is none to profile.")
    case = max(assignment.graded_cases, key=lambda each: times.get(each.name, 0))
    builder, program = backend.builder, Path("build") / assignment.name
    report = program.with_suffix(".ncu-rep")
    with terminal.progress() as progress:
        progress(f"Profiling {case.name}")
        standalone.build(assignment, path, builder, program)
        profiles = profiler.profile(builder.toolkit, backend.device, program, case, report)

    rows = [[label, *(each.counters[label] for each in profiles)] for label in profiler.COUNTERS]
    console = terminal.console()
    console.line()
    headers = [case.name, *(printable(each.kernel) for each in profiles)]
    console.print(terminal.plain_table(headers, rows, left=1))
    console.line()
    for kernel, reason in {each.kernel: each.waits_for for each in profiles}.items():
        console.print(f"Warps of {printable(kernel)} wait most for {reason}")
    console.print(f"For more, open the report: ncu-ui {report}")
