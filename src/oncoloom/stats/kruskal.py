"""The Kruskal-Wallis test of one class against another or the rest, for every gene at once."""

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
    labels, masks = (np.array(array, ndmin=2) for array in given)
    statistics = each_against_rest(values, labels, masks, 2)[:, 1]
    return statistics[0] if given[0].ndim == 1 else statistics


def each_against_rest(values: Floats, labels: Ints | Bools, subsets: Bools, classes: int) -> Floats:
    """Tests x classes x genes: `kruskal_wallis` of each class against all the others.

    ``labels`` (numbered from zero) and ``subsets`` are both tests x samples.
    """
    labels, subsets = np.array(labels, np.uint32, order="C"), np.array(subsets, order="C")
    statistics = np.empty((len(subsets), classes, values.shape[1]))
    for start in range(0, values.shape[1], _GENES_PER_BLOCK):
        part = slice(start, start + _GENES_PER_BLOCK)
        genes = np.ascontiguousarray(values[:, part].T, dtype=np.float32)
        # Unsigned positions spare the compiled loop its checks for negative ones.
        order = np.argsort(genes).astype(np.uint32)
        statistics[..., part] = _statistics(genes, order, labels, subsets, classes)
    return statistics


def kruskal_p(statistics: Floats) -> Floats:
    """The p-values of two-class H statistics."""
    return np.asarray(special.erfc(np.sqrt(statistics / 2)))


@compiled()
def _statistics(genes: Floats, order: Ints, labels: Ints, masks: Bools, classes: int) -> Floats:
    count = genes.shape[1]
    result = np.zeros((len(masks), classes, len(genes)))
    sizes = np.zeros((len(masks), classes))
    for subset in range(len(masks)):
        for row in range(count):
            sizes[subset, labels[subset, row]] += masks[subset, row]
    # Shuffled labels all have the same samples, and so the same ranks.
    as_before = [at > 0 and (masks[at] == masks[at - 1]).all() for at in range(len(masks))]
    first, after = np.empty((2, count), np.uint32)
    below, doubled = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    for gene in range(len(genes)):
        _runs_of_ties(genes[gene], order[gene], first, after)
        n = ties = 0.0
        for subset in range(len(masks)):
            if not as_before[subset]:
                ties = _doubled_ranks(order[gene], masks[subset], first, after, below, doubled)
                n = float(below[count])
            label = labels[subset]
            for group in range(classes):
                size, doubled_sum = sizes[subset, group], 0
                variance = size * (n - size) * (n**3 - n - ties) / (12 * n * (n - 1))
                if variance > 0:
                    for row in range(count):
                        doubled_sum += doubled[row] if label[row] == group else 0
                    excess = doubled_sum / 2 - size * (n + 1) / 2
                    result[subset, group, gene] = excess**2 / variance
    return result


@compiled()
def _runs_of_ties(values: Floats, rows: Ints, first: Ints, after: Ints) -> None:
    """For each place in sorted order, where its run of equal values starts and ends."""
    count = len(rows)
    start, end = 0, count
    for place in range(count):
        start = start if place and values[rows[place]] == values[rows[place - 1]] else place
        first[place] = start
    for place in range(count - 1, -1, -1):
        after[place] = end
        end = place if first[place] == place else end


@compiled()
def _doubled_ranks(
    rows: Ints, member: Bools, first: Ints, after: Ints, below: Ints, doubled: Ints
) -> float:
    """Write twice each member's rank, and zero for the others. Return the correction for ties."""
    seen, ties = 0, 0
    for place, row in enumerate(rows):
        seen += member[row]
        below[place + 1] = seen
    for place, row in enumerate(rows):
        low, high = below[first[place]], below[after[place]]
        doubled[row] = member[row] * (low + high + 1)
        ties += member[row] * ((high - low) * (high - low) - 1)
    return float(ties)
