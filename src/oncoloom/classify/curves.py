"""The points of ROC, precision-recall and calibration curves."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from oncoloom.arrays import Floats

GRID = np.linspace(0, 1, 101)
_SAMPLES_PER_BIN, _MOST_BINS = 15, 10


def mean_roc(label: pd.Series, score: pd.Series, fold: pd.Series) -> Floats:
    """Sensitivity at each false positive rate of `GRID`, averaged over the folds."""
    curves = [
        np.interp(GRID, *roc_curve(label[fold == each], score[fold == each])[:2])
        for each in fold.unique()
    ]
    return np.asarray(np.mean(curves, axis=0))


def curves_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """``curve``, ``x`` and ``y`` for one model's predictions."""
    label, probability, fold = (predictions[c] for c in ("label", "probability", "fold"))
    precisions = []
    for each in fold.unique():
        precision, recall, _ = precision_recall_curve(
            label[fold == each], probability[fold == each]
        )
        precisions.append(
            precision[:-1][::-1][np.searchsorted(recall[:-1][::-1], GRID[1:] - 1e-12)]
        )
    bins = int(np.clip(len(label) // _SAMPLES_PER_BIN, 2, _MOST_BINS))
    binned = predictions.groupby(pd.qcut(probability.rank(method="first"), bins, labels=False))
    curves = {
        "roc": (np.r_[0, GRID], np.r_[0, mean_roc(label, probability, fold)]),
        "precision_recall": (GRID[1:], np.mean(precisions, axis=0)),
        "calibration": (binned["probability"].mean(), binned["label"].mean()),
    }
    return pd.concat(pd.DataFrame({"curve": n, "x": x, "y": y}) for n, (x, y) in curves.items())
