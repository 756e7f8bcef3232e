"""The Kruskal-Wallis test of two classes, for every gene at once."""

import numpy as np
from scipy import special

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.runtime.jit import compiled

_GENES_PER_BLOCK = 512


def kruskal_wallis(values: Floats, label: Bools, subsets: Bools | None = None) -> Floats:
    """The tie-corrected H of each column of ``values`` (samples x genes); 0 where it is constant.

    Several rows of ``label``, or of ``subsets`` (which samples take part), are tested for the
    price of one sort, and give tests x genes. A test depends on its own samples only.
    """
    given = np.broadcast_arrays(label, True if subsets is None else subsets)
    labels, masks = (np.array(array, ndmin=2, order="C") for array in given)
    statistics = np.empty((len(masks), values.shape[1]))
    for start in range(0, values.shape[1], _GENES_PER_BLOCK):
        part = slice(start, start + _GENES_PER_BLOCK)
        genes = np.ascontiguousarray(values[:, part].T, dtype=np.float32)
        statistics[:, part] = _statistics(genes, np.argsort(genes), labels, masks)
    return statistics[0] if given[0].ndim == 1 else statistics


def kruskal_p(statistics: Floats) -> Floats:
    """The p-values of two-class H statistics."""
    return np.asarray(special.erfc(np.sqrt(statistics / 2)))


@compiled()
def _statistics(genes: Floats, order: Ints, labels: Bools, masks: Bools) -> Floats:
    count = genes.shape[1]
    result = np.zeros((len(masks), len(genes)))
    for subset in range(len(masks)):
        member = masks[subset].astype(np.float64)
        positive = member * labels[subset]
        n, n_positive = member.sum(), positive.sum()
        for gene in range(len(genes)):
            values, rows = genes[gene], order[gene]
            below = tied = tied_positive = rank_sum = ties = 0.0
            for place in range(count):
                tied += member[rows[place]]
                tied_positive += positive[rows[place]]
                if place + 1 == count or values[rows[place + 1]] != values[rows[place]]:
                    rank_sum += tied_positive * (below + (tied + 1) / 2)
                    ties += tied * tied * tied - tied
                    below += tied
                    tied = tied_positive = 0.0
            variance = n_positive * (n - n_positive) * (n**3 - n - ties) / (12 * n * (n - 1))
            if variance > 0:
                result[subset, gene] = (rank_sum - n_positive * (n + 1) / 2) ** 2 / variance
    return result
