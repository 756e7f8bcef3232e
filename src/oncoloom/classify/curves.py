"""The points of ROC, precision-recall and calibration curves, averaged over folds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats, Ints

GRID = np.linspace(0, 1, 101)
_SAMPLES_PER_BIN, _MOST_BINS = 15, 10


def _alarms(label: pd.Series, score: pd.Series, fold: pd.Series) -> Iterator[tuple[Ints, Ints]]:
    """For each fold, the true and the false positives as the threshold falls past each score."""
    labels, scores, folds = label.to_numpy(bool), score.to_numpy(), fold.to_numpy()
    for each in np.unique(folds):
        level, positive = (
            np.unique(-scores[folds == each], return_inverse=True)[1],
            labels[folds == each],
        )
        true, false = (
            np.bincount(level[side], minlength=level.max() + 1) for side in (positive, ~positive)
        )
        yield true.cumsum(), false.cumsum()


def mean_roc(label: pd.Series, score: pd.Series, fold: pd.Series) -> Floats:
    """Sensitivity at each false positive rate of `GRID`."""
    curves = [
        np.interp(GRID, np.r_[0, false / false[-1]], np.r_[0, true / true[-1]])
        for true, false in _alarms(label, score, fold)
    ]
    return np.asarray(np.mean(curves, axis=0))


def curves_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """``curve``, ``x`` and ``y`` for one model's predictions."""
    label, probability, fold = (predictions[c] for c in ("label", "probability", "fold"))
    precisions = [
        (true / (true + false))[np.searchsorted(true / true[-1], GRID[1:] - 1e-12)]
        for true, false in _alarms(label, probability, fold)
    ]
    bins = int(np.clip(len(label) // _SAMPLES_PER_BIN, 2, _MOST_BINS))
    binned = predictions.groupby(pd.qcut(probability.rank(method="first"), bins, labels=False))
    curves = {
        "roc": (np.r_[0, GRID], np.r_[0, mean_roc(label, probability, fold)]),
        "precision_recall": (GRID[1:], np.mean(precisions, axis=0)),
        "calibration": (binned["probability"].mean(), binned["label"].mean()),
    }
    return pd.concat(pd.DataFrame({"curve": n, "x": x, "y": y}) for n, (x, y) in curves.items())
