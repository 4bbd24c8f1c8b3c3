"""Spreads a class over a Slurm cluster. The jobs write into the shared folder of the batch."""

import getpass
import re
import shlex
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from warpgrade.course.batch import workers
from warpgrade.course.batch.output_folder import Batch, Task
from warpgrade.model.cache import digest
from warpgrade.model.errors import GraderFault, UsageError
from warpgrade.model.extras import instructor_package
from warpgrade.model.paths import PACKAGE
from warpgrade.model.writing import write_whole
from warpgrade.sandbox.process import run, run_trusted

_LOGS = "slurm"
_ROUNDS = 3
_DEFAULT_JOBS = 8
_MOST_JOBS = 500
_START_MINUTES, _MINUTES_PER_TASK, _MOST_MINUTES = 15, 2, 240
_FIRST_POLL_S, _LONGEST_POLL_S = 0.5, 15.0
# How many polls in a row may fail while the controller is busy or restarts.
_FAILED_POLLS = 20
# With these reasons, a pending job only waits for its turn.
_IN_LINE = ("None", "Priority", "Resources", "BeginTime", "JobArrayTaskLimit")
# The options that ask for GPUs. Others, such as mem-per-gpu, only mention them.
_GPU_REQUESTS = ("gres", "gpus", "gpus_per_node", "gpus_per_socket", "gpus_per_task")
# sbatch refuses each of these defaults beside any of those options.
_RIVALS = {"mem": ("mem_per_cpu", "mem_per_gpu"), "cpus_per_task": ("cpus_per_gpu",)}


@dataclass(frozen=True)
class Cluster:
    """`options` are sbatch's long options, without the dashes."""

    options: dict[str, str | bool]

    @staticmethod
    def from_arguments(slurm: bool, sbatch: Sequence[str]) -> "Cluster | None":
        """The cluster that the options --slurm and --sbatch ask for, if any."""
        if sbatch and not slurm:
            raise UsageError("--sbatch needs --slurm.")
        if not slurm:
            return None
        for name in ("sbatch", "squeue", "scancel", "srun"):  # submitit insists on srun.
            if not shutil.which(name):
                raise UsageError(f"--slurm needs {name}. Run it on a login node of the cluster.")
        pairs = (each.lstrip("-").partition("=") for each in sbatch)
        return Cluster({name.replace("-", "_"): value or True for name, _, value in pairs})

    def grade(
        self,
        batch: Batch,
        tasks: Sequence[Task],
        isolation: str | None,
        jobs: int | None,
        done: Callable[[Task], object],
    ) -> None:
        """What a dead job leaves is sent out again: in the last round, as a job each."""
        waiting, known = list(tasks), set(_IN_LINE)

        def collect(reasons: set[str]) -> None:
            # By default Slurm accepts a job that exceeds a partition's limits, and never starts it.
            for reason in sorted(reasons - known):
                print(
                    f"Slurm holds jobs back: {reason}. If they ask for more than the cluster "
                    "allows, press Ctrl-C and ask for less with --sbatch.",
                    flush=True,
                )
            known.update(reasons)
            for task in [each for each in waiting if _is_settled(batch, each)]:
                waiting.remove(task)
                done(task)

        for number in range(1, _ROUNDS + 1):
            count = min(len(waiting), _MOST_JOBS if number == _ROUNDS else jobs or _DEFAULT_JOBS)
            if not count:
                return
            shares = [waiting[first::count] for first in range(count)]
            try:
                self._submit(batch, shares, isolation)
                _wait(batch, collect)
            except KeyboardInterrupt:
                stop_jobs(batch)
                raise
        for task in waiting:
            _leave_fault(
                batch, task, f"Its Slurm job died {_ROUNDS} times. The logs are in {_LOGS}/."
            )
            done(task)

    def _submit(self, batch: Batch, shares: list[list[Task]], isolation: str | None) -> None:
        submitit = instructor_package("submitit", "--slurm")
        defaults: dict[str, Any] = {
            "time": min(_START_MINUTES + _MINUTES_PER_TASK * len(shares[0]), _MOST_MINUTES),
            "cpus_per_task": 4,
            "mem": "16G",
        }
        on_gpu = any(batch.backend_for(task) != "cpu" for share in shares for task in share)
        if on_gpu and not any(name in _GPU_REQUESTS for name in self.options):
            defaults["gres"] = "gpu:1"
        for default, rivals in _RIVALS.items():
            if any(name in rivals for name in self.options):
                del defaults[default]
        executor = submitit.SlurmExecutor(batch.folder / _LOGS)
        executor.update_parameters(
            job_name=_job_name(batch),
            stderr_to_stdout=True,
            use_srun=False,
            wckey=None,
            setup=[
                f"export PYTHONPATH={shlex.quote(str(PACKAGE.parent))}${{PYTHONPATH:+:$PYTHONPATH}}"
            ],
            additional_parameters=defaults | self.options,
        )
        try:
            with executor.batch():
                for share in shares:
                    executor.submit(_job, batch, share, isolation)
        except submitit.core.utils.FailedJobError as error:
            raise UsageError(
                f"Slurm refused the jobs: {str(error).strip()}\n"
                "Set what your cluster needs with --sbatch, as in --sbatch partition=gpu."
            ) from error


def stop_jobs(batch: Batch) -> None:
    """Ends this batch's jobs, such as those that outlived a killed run."""
    if (batch.folder / _LOGS).exists() and shutil.which("scancel"):
        run_trusted(["scancel", *_selection(batch)])
        _wait(batch, lambda reasons: None)


def _job(batch: Batch, tasks: list[Task], isolation: str | None) -> None:
    """Runs on a node. Slurm may start it over, and then it skips what it had finished."""
    # Slurm signals every process of a job. submitit would carry on, and see submissions crash.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    tasks = [task for task in tasks if not _is_settled(batch, task)]
    try:
        workers.grade_here(batch, tasks, isolation)
    except (GraderFault, UsageError) as error:
        for task in tasks:
            _leave_fault(batch, task, f"On a node of the cluster: {' '.join(str(error).split())}")


def _leave_fault(batch: Batch, task: Task, reason: str) -> None:
    for key in task:
        write_whole(batch.fault_path(key), reason + "\n")


def _is_settled(batch: Batch, task: Task) -> bool:
    return all(batch.result_path(key).exists() or batch.fault_path(key).exists() for key in task)


def _job_name(batch: Batch) -> str:
    return f"warpgrade-{digest([batch.state.secret, str(batch.folder)])[:8]}"


def _selection(batch: Batch) -> list[str]:
    return ["--user", getpass.getuser(), "--name", _job_name(batch)]


def _wait(batch: Batch, poll: Callable[[set[str]], None]) -> None:
    """Asks squeue. submitit asks sacct, and so never sees a job die where accounting is off.

    `poll` is given the reasons why jobs are pending.
    """
    pause, failures = _FIRST_POLL_S, 0
    while True:
        queue = run(["squeue", "--noheader", "--format=%T %r", *_selection(batch)])
        poll(set(re.findall(r"^PENDING (.+)", queue.output, re.MULTILINE)))
        if queue.ok and not queue.output.strip():
            return
        failures = 0 if queue.ok else failures + 1
        if failures == _FAILED_POLLS:
            raise GraderFault(
                f"squeue keeps failing: {queue.output.strip()}\nRun this again to resume."
            )
        time.sleep(pause)
        pause = min(pause * 1.1, _LONGEST_POLL_S)
