"""The garbage collector's settings in the processes that oncoloom itself starts."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def few_collections() -> Iterator[None]:
    """Keep the collector from going over the long-lived objects of imports again and again."""
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.freeze()
