"""The few genes that a sample moves furthest, such as those that it alone expresses.

The spread of a gene's similarities sets its diagonal in C, and so feeds back on its own weights.
For these genes, a small error in the spread can grow until it is most of the sample's error.
"""

import numpy as np

from oncoloom.arrays import Floats, Ints
from oncoloom.networks.lowrank.recording import Snapshot
from oncoloom.networks.panda import similarity, spread_of


def most_moved(change: Floats, snapshot: Snapshot, count: int) -> Ints:
    """The genes whose weights have changed most for their size. ``change`` is dW, as gene rows."""
    moved = np.einsum("gt,gt->g", change, change) / snapshot.column_squares
    return np.argsort(-moved, kind="stable")[:count]


def exact_spreads(genes: Ints, snapshot: Snapshot, change: Floats, grown: Floats) -> Floats:
    """The standard deviations of these genes' columns of K, with W moved by ``change``.

    ``grown`` is the change in each gene's squared norm.
    """
    columns = snapshot.weights[genes] + change[genes]
    dots = snapshot.weights @ columns.T
    dots += change @ columns.T
    dots[genes, np.arange(len(genes))] = 0
    squares = (snapshot.column_squares + grown).astype(np.float32)
    alike = similarity(dots, squares[:, None] + squares[genes])
    sums, squared = (each.sum(axis=0, dtype=np.float64) for each in (alike, alike**2))
    return np.asarray(spread_of(sums, squared, len(dots) - 1))
