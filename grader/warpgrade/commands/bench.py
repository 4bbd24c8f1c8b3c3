import dataclasses
import importlib.util
import json
import sys
from pathlib import Path

import click

from warpgrade.backends.choosing import for_timing, lacks_opencl_for
from warpgrade.backends.gpu.backend import GpuBackend
from warpgrade.bench import display
from warpgrade.bench.measure import bench_cases, measure
from warpgrade.bench.peers import measure_peers
from warpgrade.commands import device_option, only_option
from warpgrade.model import assignment as assignments
from warpgrade.model import ladder
from warpgrade.model.errors import UsageError
from warpgrade.model.result import FAILED
from warpgrade.model.writing import write_whole
from warpgrade.report import terminal
from warpgrade.sandbox import isolation


@click.command()
@click.argument("name", metavar="[HW]", required=False)
@click.argument("files", type=Path, nargs=-1)
@only_option
@device_option
@click.option("--peers/--no-peers", default=True, help="Time PyTorch and CuPy, where installed.")
@click.option("--json", "json_path", type=Path, help="Write the figures here.")
@click.option("--plot", type=Path, help="Draw them here, as PNG or SVG.")
def command(
    name: str | None,
    files: tuple[Path, ...],
    only: tuple[str, ...],
    device: str | None,
    peers: bool,
    json_path: Path | None,
    plot: Path | None,
) -> None:
    """Time every rung beside its yardstick. CUDA needs a GPU for it.

    Without HW, it takes all assignments. FILES are kernel files to time in place of the ladder.
    """
    chosen = [assignments.load(each) for each in ([name] if name else assignments.available())]
    if plot and not importlib.util.find_spec("matplotlib"):
        raise UsageError("A plot needs Matplotlib: pip install matplotlib")
    machines: dict[str, None] = {}
    benchmarks: list[display.Benchmark] = []
    for assignment in chosen:
        if not name and lacks_opencl_for(assignment):
            continue
        backend = for_timing(assignment, device)
        machines[backend.device.name] = None
        solutions = [*ladder.rungs(assignment), *ladder.baselines(assignment)]
        paths = files or [each.path for each in solutions if backend.meets(each.needs)]
        if not (cases := list(filter(backend.has, bench_cases(assignment, only)))):
            continue
        with terminal.progress() as progress:
            paths = paths or [assignment.skeleton]
            found = list(
                measure(assignment, paths, cases, backend, isolation.best_method(), progress)
            )
            if peers and isinstance(backend, GpuBackend):
                found += list(measure_peers(assignment, cases, found, backend, progress))
        display.show(assignment, found)
        benchmarks.append((assignment, found))
    if not benchmarks:
        raise UsageError("No timed case matches.")
    machine = " and ".join(machines)
    everything = [each for _, found in benchmarks for each in found]
    if json_path:
        rows = [dataclasses.asdict(each) for each in everything]
        write_whole(json_path, json.dumps({"format": 1, "gpu": machine, "measurements": rows}))
    if plot:
        display.plot(benchmarks, machine, plot)
        print(f"The plot is in {plot}")
    sys.exit(any(each.verdict in (*FAILED, "compile-error", "refused") for each in everything))
