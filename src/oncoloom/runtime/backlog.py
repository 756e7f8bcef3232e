"""Work that nothing waits for, done on the cores that the caller leaves idle."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from threading import Lock
from typing import Self

from joblib.externals.loky import ProcessPoolExecutor

from oncoloom.runtime.workers import CORES_SPARE, Workers, import_modules, watching_processes

type Job = Callable[[], object]

_MOST_PROCESSES = 4
# A process ends itself after so long without work, even if its parent was killed.
_IDLE_SECONDS = 300


class Backlog:
    """Runs jobs in processes of this machine, between the calls to `Workers.map`.

    With one core they run as they are added. Leaving the ``with`` block drops unfinished jobs.

    Args:
        modules: What the jobs need, which the processes import first.
        description: For the progress bar of `finish`.
    """

    def __init__(self, workers: Workers, modules: Sequence[str], description: str) -> None:
        self._progress, self._modules, self._description = workers.progress, modules, description
        self._count = min(workers.cores - 1, _MOST_PROCESSES)
        self._batches: deque[tuple[dict[Future[object], Job], Job]] = deque()
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def add(self, jobs: Sequence[Job], then: Job) -> None:
        """Queue jobs. Once they and all earlier ones are done, a call here runs ``then``."""
        start = self._start
        self._batches.append(({start(job): job for job in jobs}, then))
        if not self._count:
            self.finish()
        while self._batches and all(future.done() for future in self._batches[0][0]):
            self._close_batch()

    def finish(self) -> None:
        """Do here what no process has begun, and wait for the rest."""
        left = [pair for jobs, _ in self._batches for pair in jobs.items() if not pair[0].done()]
        if left:
            for future, job in self._progress.track(left, self._description, len(left)):
                if future.cancel():
                    job()
        while self._batches:
            self._close_batch()

    def _close_batch(self) -> None:
        futures, then = self._batches.popleft()
        for future in futures:
            if not future.cancelled():
                future.result()
        then()

    @cached_property
    def _start(self) -> Callable[[Job], Future[object]]:
        if not self._count:
            return lambda _: Future()
        processes = ProcessPoolExecutor(self._count, timeout=_IDLE_SECONDS)
        # Each thread hands over one job at a time, so that the others can still be taken back.
        threads = ThreadPoolExecutor(self._count)
        self._closing.callback(threads.shutdown, cancel_futures=True)
        self._closing.callback(CORES_SPARE.set)
        # loky fails if it is killed between getting a job and starting it.
        starting = Lock()

        @self._closing.callback
        def kill() -> None:
            with starting:
                processes.shutdown(kill_workers=True)

        def hand_over(job: Job) -> object:
            CORES_SPARE.wait()
            with watching_processes():
                with starting:
                    future = processes.submit(job)
                    while not (future.running() or future.done()):
                        time.sleep(0.001)
                return future.result()

        for _ in range(self._count):
            threads.submit(hand_over, partial(import_modules, self._modules))
        return lambda job: threads.submit(hand_over, job)
