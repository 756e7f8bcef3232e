"""What ``jobs`` may be, and how it limits the threads that libraries start by themselves."""

import os
from collections.abc import Callable
from functools import wraps
from typing import cast

import pyarrow as pa
from threadpoolctl import threadpool_limits

from oncoloom.errors import InputError

_MOST_JOBS = 1024


def check_jobs(jobs: int | None) -> None:
    """Refuse a number of cores that makes no sense."""
    if jobs is not None and not 1 <= jobs <= _MOST_JOBS:
        raise InputError(
            f"jobs is {jobs}. Give 1 or more, up to {_MOST_JOBS:,}, or omit it to use every core."
        )


def within_jobs[**Arguments, Result](
    command: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Keep the threads of BLAS, Arrow and the readers to the command's keyword ``jobs``."""

    @wraps(command)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if (jobs := cast("int | None", kwargs.get("jobs"))) is None:
            return command(*args, **kwargs)
        check_jobs(jobs)
        threads, before = min(jobs, os.process_cpu_count() or 1), pa.cpu_count()
        pa.set_cpu_count(threads)
        try:
            with threadpool_limits(threads):
                return command(*args, **kwargs)
        finally:
            pa.set_cpu_count(before)

    return limited
