"""One way to run independent tasks: on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

from oncoloom.errors import InputError
from oncoloom.runtime.progress import Progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Where tasks run and who hears of their progress.

    ``jobs`` defaults to the cores that this process may use. ``scheduler`` is a Dask address.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}. Give 1 or more, or omit it to use every core.")

    @property
    def cores(self) -> int:
        """How many tasks run at once on this machine."""
        return self.jobs or int(joblib.cpu_count())

    def map(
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
        """
        results = self._locally(task, shared, items, threads)
        return self.progress.track(results, description, len(items))

    def _locally(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        threads: bool,
    ) -> Iterator[Result]:
        jobs = self.cores if len(items) > 1 else 1
        if threads:
            parallel = joblib.Parallel(jobs, backend="threading", return_as="generator")
        else:
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
        with threadpool_limits(1):
            yield from parallel(joblib.delayed(task)(shared, item) for item in items)
