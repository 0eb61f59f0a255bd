"""Where jobs run: in processes on this machine, or on a Dask cluster.

Each yields (index, facts) as jobs end. Closing it stops the work.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from beliefscope.core.errors import BeliefscopeError, explained, require

from .job import Facts, Job, work_alone

CONNECT_S = 15
Results = Generator[tuple[int, Facts], None, None]


def locally(jobs: Sequence[Job], processes: int) -> Results:
    """Each process is a pool of its own, so that a crash takes only its own job with it."""
    waiting, others = list(enumerate(jobs))[::-1], set(multiprocessing.active_children())
    running: dict[Future[Facts], tuple[int, ProcessPoolExecutor]] = {}

    def start(pool: ProcessPoolExecutor | None) -> None:
        if waiting:
            pool = pool or ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _follow_parent
            )
            index, job = waiting.pop()
            running[pool.submit(work_alone, job)] = index, pool

    try:
        for _ in range(processes):
            start(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                crashed = isinstance(future.exception(), BrokenProcessPool)
                start(None if crashed else pool)
                yield index, _crash(jobs[index]) if crashed else future.result()
    finally:
        for child in set(multiprocessing.active_children()) - others:
            child.kill()


def on_cluster(jobs: Sequence[Job], scheduler: str) -> Results:
    """The workers must have Beliefscope installed, and see the same files at the same paths."""
    distributed = require("distributed", "dask[distributed]", "--scheduler needs Dask")
    with explained(f"No Dask scheduler answers at {scheduler}", cause=False):
        client = distributed.Client(scheduler, timeout=CONNECT_S, set_as_default=False)

    with client:
        futures = client.map(work_alone, jobs, pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=client.loop):
            index = indices[future.key]
            try:
                facts = future.result()
            except distributed.KilledWorker:
                facts = _crash(jobs[index])
            except ImportError as error:
                raise BeliefscopeError(f"Install Beliefscope on the workers ({error}).") from error
            except Exception as error:  # the scheduler has gone, in one of many ways
                raise BeliefscopeError("The cluster was lost. Run this again to go on.") from error
            yield index, facts


def _crash(job: Job) -> Facts:
    return {"problem": f"{job.address} ended the process that read it. It may need more memory."}


def _follow_parent() -> None:
    """Ctrl+C is the parent's to handle. If the parent is killed, this ends too."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
