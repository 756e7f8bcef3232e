"""The area under the ROC curve of plain scores."""

import numpy as np
from scipy.stats import rankdata

from oncoloom.arrays import Bools, Floats


def auroc(scores: Floats, label: Bools) -> Floats:
    """The chance that a positive sample outscores a negative one, for each column of ``scores``.

    ``label`` is one column for all of them, or has their shape. NaN where a class is absent.

    >>> float(auroc(np.array([1.0, 2.0, 2.0, 3.0]), np.array([False, False, True, True])))
    0.875
    """
    positive = label.reshape(label.shape + (1,) * (scores.ndim - label.ndim))
    positives = positive.sum(axis=0)
    rank_sum = (rankdata(scores, axis=0) * positive).sum(axis=0)
    with np.errstate(invalid="ignore"):
        pairs = positives * (len(label) - positives)
        return np.asarray((rank_sum - positives * (positives + 1) / 2) / pairs)
