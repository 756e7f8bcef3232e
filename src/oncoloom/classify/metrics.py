"""Every metric, with patient-level intervals.

Each metric is written once, as a function of sample weights. Weights of one give its value, a
fold's indicator gives that fold's, and bootstrap weights give its interval.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.arrays import Array, Floats
from oncoloom.classify.calibration import log_losses
from oncoloom.stats.bootstrap import DRAWS, interval, patient_weights

MODEL_KEYS = ["scheme", "cohort", "seed", "model", "n_genes"]

# In cross-validation each patient trains the model that scores the others and is scored by theirs.
# Each pair counts twice, which on weak signal doubles the variance that a plain bootstrap sees.
CROSS_VALIDATION_INFLATION = 2.0
_DRAWS_PER_BLOCK = 200


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric's value, its value in each fold, and its bootstrap draws."""

    value: float
    by_fold: Floats
    draws: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference, for two models on the same samples and folds."""
        return Estimate(
            self.value - other.value, self.by_fold - other.by_fold, self.draws - other.draws
        )

    def summary(self) -> dict[str, float]:
        """``value``, ``ci_low``, ``ci_high`` and ``fold_sd``."""
        low, high = interval(self.value, self.draws)
        spread = float(pd.Series(self.by_fold).std())
        return {"value": self.value, "ci_low": low, "ci_high": high, "fold_sd": spread}


def estimate(predictions: pd.DataFrame, within: pd.Series | None = None) -> dict[str, Estimate]:
    """All the metrics of one model's rows of the predictions table.

    Samples are ranked only against others of their fold, since each fold has its own model, and
    of their group in ``within`` (indexed by sample) if that is given.
    """
    fold, folds = pd.factorize(predictions["fold"], sort=True)
    stratum = fold
    if within is not None:
        stratum = fold + len(folds) * (pd.factorize(within[predictions["sample"]])[0] + 1)
    scored = _Scored(predictions, stratum)
    plain = np.column_stack([np.ones(len(fold)), fold[:, None] == np.arange(len(folds))])
    values = scored.metrics(plain, np.zeros((4, 1)))

    patient, patients = pd.factorize(predictions["patient"], sort=True)
    weights = patient_weights(len(patients), CROSS_VALIDATION_INFLATION if len(folds) > 1 else 1.0)
    # Half a patient in each cell of the confusion matrix, as in Jeffreys' interval for a share,
    # keeps an interval open when no error was seen. Each model draws its own.
    rng = np.random.default_rng(zlib.crc32(str(predictions["model"].iloc[0]).encode()))
    classes = [patient[scored.label == side] for side in (True, False)]
    samples_each = [len(own) / len(set(own)) if len(own) else 0.0 for own in classes]
    prior = rng.standard_gamma(0.5, (4, DRAWS)) * np.repeat(samples_each, 2)[:, None]
    blocks = [slice(start, start + _DRAWS_PER_BLOCK) for start in range(0, DRAWS, _DRAWS_PER_BLOCK)]
    draws = [scored.metrics(weights[patient, b].astype(float), prior[:, b]) for b in blocks]
    return {
        name: Estimate(float(value[0]), value[1:], np.concatenate([block[name] for block in draws]))
        for name, value in values.items()
    }


def metrics_table(predictions: pd.DataFrame, within: pd.Series | None = None) -> pd.DataFrame:
    """The metrics of every model in a predictions table; within groups, the ranking ones only."""
    rows = [
        {
            **dict(zip(MODEL_KEYS, keys, strict=True)),
            "within": "" if within is None else within.name,
            "metric": name,
            **found.summary(),
            "n": len(frame),
            "n_positive": int(frame["label"].sum()),
        }
        for keys, frame in predictions.groupby(MODEL_KEYS, sort=False)
        for name, found in estimate(frame, within).items()
        if within is None or name == "auroc"
    ]
    return pd.DataFrame(rows)


class _Scored:
    """One model's predictions, sorted once for any number of weightings."""

    def __init__(self, predictions: pd.DataFrame, stratum: Array) -> None:
        self.label = predictions["label"].to_numpy(bool)
        predicted = predictions["predicted"].to_numpy(bool)
        probability = predictions["probability"].to_numpy(float)
        cells = [(True, True), (True, False), (False, True), (False, False)]
        self.cells = np.array([(self.label == a) & (predicted == b) for a, b in cells], float)
        self.losses = np.array(
            [(probability - self.label) ** 2, log_losses(probability, self.label)]
        )
        self.order = np.lexsort((-probability, stratum))
        ordered = stratum[self.order]
        new_stratum = np.r_[True, np.diff(ordered) != 0]
        self.levels = np.flatnonzero(
            new_stratum | np.r_[True, np.diff(probability[self.order]) != 0]
        )
        self.first_level = np.flatnonzero(new_stratum[self.levels])
        self.stratum_of_level = np.cumsum(new_stratum[self.levels]) - 1
        self.stratum_size = np.unique(ordered, return_counts=True)[1][:, None]

    def metrics(self, weights: Floats, prior: Floats) -> dict[str, Floats]:
        """Each metric under each column of ``weights``, with ``prior`` added to the four cells."""
        tp, fn, fp, tn = self.cells @ weights + prior
        total = tp + fn + fp + tn
        # The prior's patients are given a probability of one half.
        brier, log_loss = self.losses @ weights + np.outer([0.25, np.log(2)], prior.sum(axis=0))
        margins = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        with np.errstate(invalid="ignore", divide="ignore"):
            # The smaller class limits what is known about the ranking.
            right, wrong = prior[:2] if self.label.mean() < 0.5 else prior[:1:-1]
            return self._ranking(weights, right, wrong) | {
                "mcc": np.where(margins > 0, (tp * tn - fp * fn) / margins, 0.0),
                "accuracy": (tp + tn) / total,
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "specificity": tn / (tn + fp),
                "f1": 2 * tp / (2 * tp + fp + fn),
                "npv": tn / (tn + fn),
                "fnr": fn / (tp + fn),
                "fpr": fp / (tn + fp),
                "false_discovery_proportion": fp / (tp + fp),
                "error_rate": (fp + fn) / total,
                "brier": brier / total,
                "log_loss": log_loss / total,
            }

    def _ranking(self, weights: Floats, right: Floats, wrong: Floats) -> dict[str, Floats]:
        """AUROC and average precision. Strata count by pairs / size, as in van Elteren's test."""
        ordered, is_positive = weights[self.order], self.label[self.order, None]
        positive = np.add.reduceat(ordered * is_positive, self.levels)
        negative = np.add.reduceat(ordered * ~is_positive, self.levels)
        positive_so_far, negative_so_far = self._running(positive), self._running(negative)
        positives, negatives, concordant = (
            np.add.reduceat(part, self.first_level)
            for part in (positive, negative, negative * (positive_so_far - positive / 2))
        )
        pairs = (positives * negatives / self.stratum_size).sum(axis=0)
        auroc = (concordant / self.stratum_size).sum(axis=0) / pairs
        precision = positive_so_far / (positive_so_far + negative_so_far).clip(1e-300)
        auprc = (positive * precision).sum(axis=0) / positives.sum(axis=0)
        evidence = np.minimum(positives, negatives).sum(axis=0)
        return {
            name: ((value * evidence + right) / (evidence + right + wrong)).clip(0, 1)
            for name, value in (("auroc", auroc), ("auprc", auprc))
        }

    def _running(self, weights: Floats) -> Floats:
        """Running totals that start again in each stratum."""
        totals = np.cumsum(weights, axis=0)
        return np.asarray(totals - (totals - weights)[self.first_level][self.stratum_of_level])
