"""Work on each sample alone, done for many samples at once where their gaps allow."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from oncoloom.arrays import Bools, Floats

_ROWS_PER_BLOCK = 64


def blocks_with_same_gaps(values: Floats) -> Iterator[tuple[slice, Bools]]:
    """Runs of rows that have values in the same columns, each with those columns.

    >>> values = np.array([[1, 2], [3, 4], [5, np.nan]])
    >>> [(values[rows].shape, known.tolist()) for rows, known in blocks_with_same_gaps(values)]
    [((2, 2), [True, True]), ((1, 2), [True, False])]
    """
    known = ~np.isnan(values)
    changes = np.flatnonzero((known[1:] != known[:-1]).any(axis=1)) + 1
    cuts = sorted({*range(0, len(values), _ROWS_PER_BLOCK), *changes.tolist(), len(values)})
    for start, end in pairwise(cuts):
        yield slice(start, end), known[start]
