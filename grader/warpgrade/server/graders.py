"""Where a worker has a submission graded: on a device of this machine, or in a Slurm job."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from warpgrade.backends import choosing
from warpgrade.backends.backend import Backend
from warpgrade.course.batch import slurm
from warpgrade.course.batch.output_folder import Batch, State
from warpgrade.course.submissions.intake import Code
from warpgrade.grading import pipeline, scoring
from warpgrade.model.assignment import Assignment
from warpgrade.model.cache import digest
from warpgrade.model.cases import select
from warpgrade.model.errors import GraderFault, UsageError
from warpgrade.model.result import BackendName, Result
from warpgrade.sandbox.compiler import CORES
from warpgrade.sandbox.view import Views
from warpgrade.server import disclosure
from warpgrade.server.config import SLURM_FOLDER, Config
from warpgrade.server.models import Submission

Grader = Callable[[Submission], Result]

_SLURM_JOBS = 8
_KEY = "submission"


def assignment_for(submission: Submission) -> Assignment:
    whole = submission.offering.assignment
    return disclosure.public(whole) if submission.kind == Submission.Kind.TRIAL else whole


def seed_for(submission: Submission) -> int:
    """The same code gets the same inputs again, and code that has learnt its inputs gets others."""
    if submission.seed is not None:
        return submission.seed
    return int(digest([submission.offering.secret, submission.sha256])[:12], 16)


def rescored(submission: Submission) -> Result | None:
    """If only the assignment's points have changed, no case runs again, and the times stay."""
    earlier, offering = submission.result(), submission.offering
    if earlier is None or earlier.provisional or submission.kind == Submission.Kind.TRIAL:
        return None
    assignment = offering.assignment
    is_as_run = (earlier.cases_sha256, earlier.correctness_only) == (
        assignment.cases_sha256,
        offering.correctness_only,
    )
    has_changed = earlier.assignment_sha256 != assignment.sha256
    return scoring.with_points(earlier, assignment) if is_as_run and has_changed else None


@dataclass(frozen=True)
class Here:
    backend: Backend
    isolation: str
    # Chooses the device for OpenCL assignments.
    device: str | None = None

    def __call__(self, submission: Submission) -> Result:
        options = pipeline.Options(
            self.isolation,
            seed_for(submission),
            tuple(submission.only),
            submission.offering.correctness_only,
            is_one_of_many=True,
        )
        assignment = assignment_for(submission)
        backend = self.backend
        if assignment.api == "opencl":
            backend = choosing.opencl_devices(assignment, self.device)[0]
        return pipeline.grade(assignment, submission.source(), backend, options)


@dataclass(frozen=True)
class OnSlurm:
    """Each submission is a class of one, in a folder that the nodes share."""

    cluster: slurm.Cluster
    backend: BackendName
    isolation: str | None
    folder: Path
    device: str | None = None

    def __call__(self, submission: Submission) -> Result:
        assignment, only = assignment_for(submission), tuple(submission.only)
        offering, is_opencl = submission.offering, assignment.api == "opencl"
        batch = Batch(
            self.folder / submission.receipt,
            replace(assignment, cases=tuple(select(assignment.cases, only))),
            State(
                offering.name,
                "opencl" if is_opencl else self.backend,
                seed_for(submission),
                offering.correctness_only,
                offering.secret,
                device=(self.device or "") if is_opencl else "",
            ),
        )
        slurm.stop_jobs(batch)  # One may have outlived a server that was killed.
        batch.stage(_KEY, Code(*submission.code()[1:]))
        self.cluster.grade(batch, batch.pending([_KEY]), self.isolation, 1, lambda task: None)
        if not batch.result_path(_KEY).exists():
            reason = batch.fault_path(_KEY).read_text("utf-8").strip()
            raise GraderFault(f"{reason} See {batch.folder}.")
        result = scoring.with_points(Result.load(batch.result_path(_KEY)), assignment)
        shutil.rmtree(batch.folder, ignore_errors=True)
        return replace(result, only=only, provisional=result.provisional or bool(only))


def choose(
    config: Config,
    backend: choosing.Choice,
    isolation: str | None,
    cluster: slurm.Cluster | None,
    count: int | None,
    device: str | None = None,
) -> list[Grader]:
    """One for each worker. On this machine, the isolation is proved first."""
    if isolation == "none":
        raise UsageError("The server never runs a submission without isolation.")
    if Views().of(config.folder / "unused", (), gpu=True).shows(config.folder):
        raise UsageError(
            f"Submissions could read {config.folder}, since compilers need the folder above it. "
            "Choose another with --data."
        )
    if count == 0:
        return []
    device = choosing.wanted_device(backend, device)
    if cluster:
        name = "gpu" if backend == "auto" else backend
        shared = config.folder / SLURM_FOLDER
        return [OnSlurm(cluster, name, isolation, shared, device)] * (count or _SLURM_JOBS)
    backends = choosing.all_of(choosing.for_a_class() if backend == "auto" else backend)
    method = backends[0].prove_isolation(isolation)
    count = count or max(len(backends), min(CORES, sum(each.useful_jobs for each in backends)))
    return [Here(backends[number % len(backends)], method, device) for number in range(count)]
