"""Prints the CPU times in docs/emulator.md. Run it with PYTHONPATH=grader."""

import resource
import statistics
import tempfile
from functools import partial
from pathlib import Path

from programs import Program, loader

SOURCE = Path(__file__).with_name("matmul.cu")


def cpu_seconds() -> float:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def measure(label, work):
    times = []
    for _ in range(5):
        before = cpu_seconds()
        result = work()
        times.append(cpu_seconds() - before)
    print(f"{label:32} {statistics.median(times):.2f} s")
    return result


def main() -> None:
    loader()
    with tempfile.TemporaryDirectory() as folder:
        for name, checked, sizes in (("fast", False, (256, 512)), ("checked", True, (256,))):
            build = partial(Program.build, [SOURCE], Path(folder), checked=checked)
            program = measure(f"compile and link, {name}", build)
            for n in sizes:
                run = measure(f"run n={n}, {name}", partial(program.run, SOURCE, str(n)))
                assert run.returncode == 0 and not run.log.findings, run


if __name__ == "__main__":
    main()
