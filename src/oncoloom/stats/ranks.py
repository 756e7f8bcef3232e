"""Percentiles within each sample, without the wait for scipy."""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np

from oncoloom.arrays import Floats, Ints

# Up to about this many values, plain Python finishes before numba has loaded.
_FEW_VALUES = 100_000


def sort_order(values: Floats) -> Ints:
    """For each row, its columns from the lowest value to the highest, and then its gaps."""
    order = np.empty(values.shape, np.min_scalar_type(values.shape[1]))
    for target, row in zip(order, values, strict=True):
        target[:] = np.argsort(row)
    return order


def percentiles(values: Floats) -> Floats:
    """Each value's percentile within its row. Tied values share their mean, and gaps stay gaps.

    >>> percentiles(np.array([[7.0, 1.0, 7.0, 9.0]])).tolist()
    [[0.5, 0.125, 0.5, 0.875]]
    """
    count, width = values.shape
    return percentiles_among(values, np.arange(count), np.arange(width), width)


def percentiles_among(
    values: Floats,
    rows: Ints,
    place: Ints,
    width: int,
    usual: Ints | None = None,
    order: Ints | None = None,
) -> Floats:
    """Rows x ``width``: the percentiles of some columns among themselves.

    Args:
        place: For each column of ``values``, its column in the result, or -1 to leave it out.
        usual: The result's columns in their usual order. With it, gaps keep their usual
            percentiles free. Without it, the known values spread over the whole range.
        order: The `sort_order` of ``values``. Any choice of columns is then ranked in one pass.
    """
    quick = order is None and len(rows) * width <= _FEW_VALUES and "numba" not in sys.modules
    if order is None:
        kept = np.flatnonzero(place >= 0)
        values, rows, place = values[np.ix_(rows, kept)], np.arange(len(rows)), place[kept]
        order = sort_order(values)
    result = np.full((len(rows), width), np.nan, np.float32)
    fill = _fill if quick else _compiled_fill()
    fill(result, values, order, rows, place, np.empty(0, np.intp) if usual is None else usual)
    return result


def _fill(
    result: Floats, values: Floats, order: Ints, rows: Ints, place: Ints, usual: Ints
) -> None:
    width = result.shape[1]
    # Unsigned positions spare the compiled loop its checks for negative ones.
    ascending, level = np.empty(width + 1, np.uint32), np.empty(width + 1, values.dtype)
    slots, evenly_for = np.empty(width), -1
    for at in range(len(rows)):
        row, out, known = values[rows[at]], result[at], 0
        for column in order[rows[at]]:
            # Always written and only sometimes kept, since a branch here is hard to predict.
            ascending[known], level[known] = max(place[column], 0), row[column]
            known += int((place[column] >= 0) & (row[column] == row[column]))
        # Loops, since numba takes seconds to compile array expressions, for each kind of matrix.
        if len(usual) and known < width:
            for rank in range(known):
                out[ascending[rank]] = 0
            free, evenly_for = 0, -1
            for slot, column in enumerate(usual):
                if out[column] == 0:
                    slots[free] = (slot + 0.5) / width
                    free += 1
        elif evenly_for != known:
            evenly_for = known
            for rank in range(known):
                slots[rank] = (rank + 0.5) / known
        start = 0
        while start < known:
            end, total = start + 1, slots[start]
            while end < known and level[end] == level[start]:
                total += slots[end]
                end += 1
            if end == start + 1:
                out[ascending[start]] = total
            else:
                shared = total / (end - start)
                for tied in range(start, end):
                    out[ascending[tied]] = shared
            start = end


@cache
def _compiled_fill() -> Callable[..., None]:
    from oncoloom.runtime.jit import compiled

    return compiled()(_fill)
