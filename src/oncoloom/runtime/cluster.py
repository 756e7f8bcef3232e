"""A connection to a Dask scheduler. Dask is optional, so it is imported on first use."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from oncoloom.errors import InputError

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2


class Cluster:
    """Sends tasks to one scheduler."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._slots, self._counted_at = 0, -float("inf")

    def slots(self) -> int:
        """How many tasks run at once. Workers come and go, so they are counted now and then."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._slots, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return self._slots

    def share(self, task: Callable[[Any, Any], Any], shared: Any) -> Callable[[Any], Any]:
        """Send the task and its shared input, and return what starts it on one item."""
        # As the result of a task, and unlike scattered data, the input outlives every worker.
        # Values travel inside `partial`, where Dask does not search them for tasks of its own.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            bound = self._client.submit(partial(partial, task, shared), pure=False)
        return lambda item: self._client.submit(partial(_run, item), bound, pure=False)


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Connect to a running scheduler, and say plainly what went wrong with it."""
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask: pip install 'oncoloom[cluster]'") from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at {address!r} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None
    try:
        with client:
            yield Cluster(client)
    except distributed.KilledWorker:
        raise InputError(
            f"Several workers of {address} died on the same task, most often for want of memory. "
            "Give each worker more, and run again."
        ) from None


def _run(item: Any, task: Callable[[Any], Any]) -> Any:
    with threadpool_limits(1):
        return task(item)
