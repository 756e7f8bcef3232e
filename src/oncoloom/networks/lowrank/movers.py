"""The few genes that a sample moves furthest, such as those that it alone expresses.

The spread of a gene's similarities sets its diagonal in C, and so feeds back on its own weights.
For these genes, a small error in the spread can grow until it is most of the sample's error.
"""

import numpy as np

from oncoloom.arrays import Floats, Ints
from oncoloom.networks.lowrank import kernels
from oncoloom.networks.lowrank.recording import Snapshot
from oncoloom.networks.panda import spread_of

_STRIP = 256  # genes, which stay in the cache


def most_moved(change: Floats, snapshot: Snapshot, count: int) -> Ints:
    """The genes whose weights have changed most for their size. ``change`` is dW, as gene rows."""
    moved = np.einsum("gt,gt->g", change, change) / snapshot.column_squares
    return np.sort(np.argpartition(-moved, count)[:count])


def exact_spreads(genes: Ints, snapshot: Snapshot, change: Floats, grown: Floats) -> Floats:
    """The standard deviations of these genes' columns of K, with W moved by ``change``.

    ``grown`` is the change in each gene's squared norm. The genes fill a whole number of vectors.
    """
    columns = snapshot.weights[genes] + change[genes]
    squares = (snapshot.column_squares + grown).astype(np.float32)
    part, sums = np.empty((2, len(genes)), np.float32), np.zeros((2, len(genes)))
    for first in range(0, len(change), _STRIP):
        span = slice(first, first + _STRIP)
        dots = (snapshot.weights[span] + change[span]) @ columns.T
        own = np.flatnonzero(genes // _STRIP == first // _STRIP)
        dots[genes[own] - first, own] = 0
        kernels.add_similarities(dots, squares[span], squares[genes], part)
        sums += part
    return np.asarray(spread_of(sums[0], sums[1], len(change) - 1))
