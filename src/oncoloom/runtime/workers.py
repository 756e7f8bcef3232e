"""One way to run independent tasks: on this machine's cores or on a Dask cluster."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
from threading import Event
from typing import Any

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from oncoloom.runtime.cluster import connected
from oncoloom.runtime.collector import few_collections
from oncoloom.runtime.cores import check_jobs
from oncoloom.runtime.progress import Progress

_AHEAD = 4
_MOST_WARMED, _HANDOVER_SECONDS = 8, 0.2
# Set while no tasks fill this machine's cores.
CORES_SPARE = Event()
CORES_SPARE.set()


@dataclass(frozen=True)
class Workers:
    """Where tasks run and who hears of their progress.

    ``jobs`` defaults to the cores that this process may use. ``scheduler`` is a Dask address.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        check_jobs(self.jobs)

    @property
    def cores(self) -> int:
        """How many tasks run at once on this machine."""
        return self.jobs or int(joblib.cpu_count())

    @contextmanager
    def warming_up(self, modules: Sequence[str]) -> Iterator[None]:
        """Have the worker processes start and import these modules, while the caller goes on."""
        if self.cores == 1:
            yield
            return
        count = min(self.cores, _MOST_WARMED)
        parallel = self._processes(at_once=self.cores - 1)  # One core is left to the caller.
        imports = parallel(joblib.delayed(import_modules)(modules) for _ in range(count))
        settled = time.monotonic() + _HANDOVER_SECONDS
        try:
            yield
        finally:
            # loky prints a traceback if it is killed between getting a task and starting it.
            time.sleep(max(settled - time.monotonic(), 0))
            # A real task meets any fault of theirs too, and reports it.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                if parallel.n_completed_tasks == count:
                    list(imports)
                imports.close()  # This ends unfinished workers, so that nobody waits for them.

    def map[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        description: str,
        *,
        threads: bool = False,
    ) -> Iterator[Result]:
        """Yield ``task(shared, item)`` for each item, in order.

        Each task gets one BLAS thread, so results do not depend on the number of workers.
        ``threads`` suits tasks that release the GIL; the others run in processes.
        A cluster is sent ``shared`` once, and runs the tasks of a lost worker again.
        """
        if self.scheduler is not None:
            results = self._on_cluster(task, shared, items)
        elif self.cores == 1 or len(items) <= 1:
            results = self._in_turn(task, shared, items)
        else:
            spread = self._in_threads if threads else self._in_processes
            results = _filling_the_cores(spread(task, shared, items))
        return self.progress.track(results, description, len(items))

    def _in_turn[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        with threadpool_limits(1):
            yield from (task(shared, item) for item in items)

    def _in_threads[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        with threadpool_limits(1), ThreadPoolExecutor(self.cores) as pool:
            futures = (pool.submit(task, shared, item) for item in items)
            yield from _in_order(futures, lambda: self.cores)

    def _in_processes[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        parallel = self._processes(at_once=2 * self.cores)
        with watching_processes():
            yield from parallel(joblib.delayed(task)(shared, item) for item in items)

    def _processes(self, at_once: int) -> joblib.Parallel:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            return joblib.Parallel(
                self.cores, return_as="generator", batch_size=1, pre_dispatch=at_once
            )

    def _on_cluster[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        with connected(str(self.scheduler)) as cluster:
            if not cluster.slots():
                self.progress.say(f"Waiting for a worker to join {self.scheduler}.")
            submit = cluster.share(task, shared)
            yield from _in_order(map(submit, items), cluster.slots)


@contextmanager
def watching_processes() -> Iterator[None]:
    """Say in plain words what became of a worker process."""
    # loky replaces a worker that has grown, if only by importing a library. No task is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    try:
        yield
    except TerminatedWorkerError as error:
        raise MemoryError("a worker was killed, most often for want of memory") from error


def import_modules(modules: Sequence[str]) -> None:
    """Make a new worker process ready for its tasks."""
    with few_collections():
        for module in modules:
            import_module(module)


def _filling_the_cores[Result](results: Iterator[Result]) -> Iterator[Result]:
    CORES_SPARE.clear()
    try:
        yield from results
    finally:
        CORES_SPARE.set()


def _in_order(futures: Iterator[Any], slots: Callable[[], int]) -> Iterator[Any]:
    """Results in order. Only a few tasks a slot start ahead, so that results cannot pile up."""
    started: deque[Any] = deque()
    try:
        while True:
            started.extend(islice(futures, max(_AHEAD * max(slots(), 1) - len(started), 0)))
            if not started:
                return
            yield started.popleft().result()
    finally:
        for future in started:
            future.cancel()
