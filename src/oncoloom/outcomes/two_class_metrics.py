"""The metrics of two classes, each as a function of sample weights."""

import zlib

import numpy as np

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.outcomes.outcome import Metric
from oncoloom.stats.bootstrap import DRAWS

METRICS = (
    Metric("auroc", "AUROC", chance=0.5),
    Metric("auprc", "average precision"),
    Metric("mcc", "MCC", chance=0.0),
    Metric("accuracy", "accuracy"),
    Metric("balanced_accuracy", "balanced accuracy", chance=0.5),
    Metric("precision", "precision"),
    Metric("recall", "sensitivity"),
    Metric("specificity", "specificity"),
    Metric("f1", "F1"),
    Metric("npv", "negative predictive value"),
    Metric("fnr", "false negative rate", higher_is_better=False),
    Metric("fpr", "false positive rate", higher_is_better=False),
    Metric("false_discovery_proportion", "false discovery proportion", higher_is_better=False),
    Metric("error_rate", "error rate", higher_is_better=False),
    Metric("brier", "Brier score", higher_is_better=False),
    Metric("log_loss", "log loss", higher_is_better=False),
)


def log_losses(probability: Floats, label: Bools) -> Floats:
    """Minus the log of the probability that each sample's true class was given."""
    return np.asarray(-np.log(np.where(label, probability, 1 - probability).clip(1e-15)))


class TwoClassScorer:
    """One model's predictions, sorted once for any number of weightings."""

    def __init__(
        self,
        label: Bools,
        predicted: Bools,
        probability: Floats,
        stratum: Ints,
        patient: Ints,
        model: str,
    ) -> None:
        self.label = label
        cells = [(True, True), (True, False), (False, True), (False, False)]
        self.cells = np.array([(label == a) & (predicted == b) for a, b in cells], float)
        self.losses = np.array([(probability - label) ** 2, log_losses(probability, label)])
        self.order = np.lexsort((-probability, stratum))
        ordered = stratum[self.order]
        new_stratum = np.r_[True, np.diff(ordered) != 0]
        self.levels = np.flatnonzero(
            new_stratum | np.r_[True, np.diff(probability[self.order]) != 0]
        )
        self.stratum_of_level = np.cumsum(new_stratum[self.levels]) - 1
        self.stratum_size = np.unique(ordered, return_counts=True)[1][:, None]

        # Half a patient in each cell of the confusion matrix, as in Jeffreys' interval for a share,
        # keeps an interval open when no error was seen. Each model draws its own.
        rng = np.random.default_rng(zlib.crc32(model.encode()))
        classes = [patient[label == side] for side in (True, False)]
        samples_each = [len(ids) / len(set(ids)) if len(ids) else 0.0 for ids in classes]
        self.prior = rng.standard_gamma(0.5, (4, DRAWS)) * np.repeat(samples_each, 2)[:, None]

    def ranking(self, weights: Floats, draws: slice | None) -> dict[str, Floats]:
        """AUROC and average precision."""
        prior = self._prior(draws)
        # The smaller class limits what is known about the ranking.
        right, wrong = prior[:2] if self.label.mean() < 0.5 else prior[:1:-1]
        with np.errstate(invalid="ignore", divide="ignore"):
            return self._areas(weights, right, wrong)

    def metrics(self, weights: Floats, draws: slice | None) -> dict[str, Floats]:
        """Each metric under each column of ``weights``."""
        prior = self._prior(draws)
        tp, fn, fp, tn = self.cells @ weights + prior
        total = tp + fn + fp + tn
        # The prior's patients are given a probability of one half.
        brier, log_loss = self.losses @ weights + np.outer([0.25, np.log(2)], prior.sum(axis=0))
        margins = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.ranking(weights, draws) | {
                "mcc": np.where(margins > 0, (tp * tn - fp * fn) / margins, 0.0),
                "accuracy": (tp + tn) / total,
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "specificity": tn / (tn + fp),
                "f1": 2 * tp / (2 * tp + fp + fn),
                "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
                "npv": tn / (tn + fn),
                "fnr": fn / (tp + fn),
                "fpr": fp / (tn + fp),
                "false_discovery_proportion": fp / (tp + fp),
                "error_rate": (fp + fn) / total,
                "brier": brier / total,
                "log_loss": log_loss / total,
            }

    def _prior(self, draws: slice | None) -> Floats:
        return np.zeros((4, 1)) if draws is None else self.prior[:, draws]

    def _areas(self, weights: Floats, right: Floats, wrong: Floats) -> dict[str, Floats]:
        """Strata count by pairs / size, as in van Elteren's test."""
        from oncoloom.stats.areas import area_sums  # late: scoring a sample must not load numba

        positives, negatives, concordant, precision = area_sums(
            np.ascontiguousarray(weights, float),
            np.array(self.label),
            self.order,
            self.levels,
            self.stratum_of_level,
        )
        pairs = (positives * negatives / self.stratum_size).sum(axis=0)
        auroc = (concordant / self.stratum_size).sum(axis=0) / pairs
        auprc = precision.sum(axis=0) / positives.sum(axis=0)
        evidence = np.minimum(positives, negatives).sum(axis=0)
        return {
            name: ((value * evidence + right) / (evidence + right + wrong)).clip(0, 1)
            for name, value in (("auroc", auroc), ("auprc", auprc))
        }
