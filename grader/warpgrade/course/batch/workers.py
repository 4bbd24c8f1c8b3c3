"""Grades pending submissions on this machine's cores and GPUs."""

import queue
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from warpgrade.backends import choosing
from warpgrade.backends.backend import Backend
from warpgrade.course.batch.output_folder import Batch, Task
from warpgrade.grading import pipeline
from warpgrade.model.writing import write_whole
from warpgrade.sandbox.compiler import CORES

Done = Callable[[Task], object]


def grade_here(
    batch: Batch,
    tasks: Sequence[Task],
    isolation: str | None,
    jobs: int | None = None,
    done: Done = lambda task: None,
) -> None:
    """Leaves a result, or the reason for none, in each student's folder as soon as it is known."""
    names = [batch.backend_for(task) for task in tasks]
    for name in dict.fromkeys(names):
        own = [task for task, each in zip(tasks, names, strict=True) if each == name]
        backends = choosing.all_for(batch.assignment, name, batch.state.device)
        _grade_on(backends, batch, own, isolation, jobs, done)


def _grade_on(
    backends: Sequence[Backend],
    batch: Batch,
    tasks: Sequence[Task],
    isolation: str | None,
    jobs: int | None,
    done: Done,
) -> None:
    method = backends[0].prove_isolation(isolation)
    jobs = jobs or max(len(backends), min(CORES, sum(each.useful_jobs for each in backends)))
    free: queue.SimpleQueue[Backend] = queue.SimpleQueue()
    for job in range(jobs):
        free.put(backends[job % len(backends)])

    stopping = threading.Event()

    def work(task: Task) -> Task:
        backend = free.get()
        try:
            _grade(batch, task, backend, method, stopping)
        finally:
            free.put(backend)
        return task

    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed(pool.submit(work, task) for task in tasks):
            done(future.result())
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
        for backend in backends:
            backend.release()


def _grade(
    batch: Batch, task: Task, backend: Backend, isolation: str, stopping: threading.Event
) -> None:
    code, state = batch.source(task[0]), batch.state
    options = pipeline.Options(
        isolation,
        state.seed_for(code.sha256),
        correctness_only=state.correctness_only,
        fingerprints=True,
        is_one_of_many=True,
    )
    try:
        result = pipeline.grade(batch.assignment, code, backend, options)
        if stopping.is_set():
            return  # The signal that ends this run may have ended the submission too.
        for key in task:
            batch.store(key, result)
    except Exception:
        # A bug that one file provokes must not stop the rest of the class.
        for key in task:
            write_whole(batch.fault_path(key), traceback.format_exc())
