"""The sums behind the AUROC and the average precision, for many weightings of the samples."""

import numpy as np

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.runtime.jit import compiled


@compiled()
def area_sums(weights: Floats, label: Bools, order: Ints, levels: Ints, stratum: Ints) -> Floats:
    """4 x strata x weightings: positives, negatives, concordant pairs, and summed precision.

    Args:
        weights: Samples x weightings.
        order: The samples by stratum, and then from the highest score down.
        levels: The places in ``order`` at which a new stratum or score begins.
        stratum: That of each level, numbered from zero.
    """
    width = weights.shape[1]
    sums, tied = np.zeros((4, stratum[-1] + 1, width)), np.empty((2, width))
    for level, start in enumerate(levels):
        tied[:] = 0
        for sample in order[start : levels[level + 1] if level + 1 < len(levels) else len(order)]:
            side, weight = tied[0 if label[sample] else 1], weights[sample]
            for draw in range(width):
                side[draw] += weight[draw]
        at, positive, negative = stratum[level], tied[0], tied[1]
        positives, negatives = sums[0, at], sums[1, at]
        concordant, precision = sums[2, at], sums[3, at]
        for draw in range(width):
            positives[draw] += positive[draw]
            negatives[draw] += negative[draw]
            concordant[draw] += negative[draw] * (positives[draw] - positive[draw] / 2)
            called = max(positives[draw] + negatives[draw], 1e-300)
            precision[draw] += positive[draw] * (positives[draw] / called)
    return sums
