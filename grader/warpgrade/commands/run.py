import sys
import tempfile
from pathlib import Path

import click

from warpgrade.backends.choosing import Choice
from warpgrade.backends.emulator.program import EmulatedProgram
from warpgrade.backends.gpu import probe
from warpgrade.backends.gpu.program import NativeProgram
from warpgrade.commands import backend_option
from warpgrade.model import program as programs
from warpgrade.model.errors import GraderFault, Rejected
from warpgrade.model.program import Outcome
from warpgrade.model.result import Finding
from warpgrade.model.writing import write_whole
from warpgrade.report import program as report
from warpgrade.report import terminal


@click.command()
@click.argument("words", metavar="FILE... [-- ARGS]", nargs=-1, required=True)
@click.option(
    "-I", "include", metavar="DIR", type=Path, multiple=True, help="Look for headers here too."
)
@click.option("-D", "define", metavar="NAME[=VALUE]", multiple=True, help="Define a macro.")
@backend_option
@click.option("--json", type=Path, help="Write the findings here.")
@click.option(
    "--no-checks", "unchecked", is_flag=True, help="Run at full speed, without the checks."
)
def command(
    words: tuple[str, ...],
    include: tuple[Path, ...],
    define: tuple[str, ...],
    backend: Choice,
    json: Path | None,
    unchecked: bool,
) -> None:
    """Build, run and check a whole CUDA program of your own. It is not isolated.

    Give its .cu, .cpp and .c files, and after `--` its arguments. Exits with 1 on an error finding,
    and otherwise with the program's status.
    """
    # The parser drops the `--`, and joins what follows it to the files.
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    files = [Path(each) for each in words[: len(words) - len(arguments)]]
    program = programs.read(files, include, define)
    device = _device(backend)

    def save(outcome: Outcome) -> None:
        if json:
            write_whole(json, report.as_json(outcome, "gpu" if device else "cpu"))

    with tempfile.TemporaryDirectory(prefix="warpgrade-") as folder:
        try:
            with terminal.progress() as progress:
                progress("Building")
                built = (
                    NativeProgram.build(program, Path(folder), device, checked=not unchecked)
                    if device
                    else EmulatedProgram.build(program, Path(folder), checked=not unchecked)
                )
        except Rejected as rejection:
            save(_unbuilt(rejection))
            raise
        outcome = built.run(arguments)
    save(outcome)
    machine = device.name if device else "the emulator"
    report.show(program, outcome, f"{machine} without checks" if unchecked else machine)
    sys.exit(outcome.status)


def _device(backend: Choice) -> probe.Device | None:
    if backend == "cpu":
        return None
    survey = probe.survey()
    if survey.usable:
        return survey.usable[0]
    if backend == "gpu":
        raise GraderFault(f"No GPU can be used. {survey.problem or 'None was found.'}")
    if survey.problem:
        terminal.console(stderr=True).print(f"The GPU is not used. {survey.problem}")
    return None


def _unbuilt(rejection: Rejected) -> Outcome:
    if rejection.verdict == "needs-gpu":
        return Outcome(1, needs_gpu=str(rejection))
    return Outcome(1, [Finding("compile-error", "error", f"{rejection.output}{rejection}")])
