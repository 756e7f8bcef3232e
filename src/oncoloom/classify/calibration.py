"""From a model's scores to probabilities and a decision."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oncoloom.arrays import Bools, Floats

# A model that learned nothing gets nearly flat probabilities, but never a reversed ranking.
_LEAST_SLOPE = 0.01


def sigmoid(log_odds: Floats) -> Floats:
    """The logistic function, without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def log_losses(probability: Floats, label: Bools) -> Floats:
    """Minus the log of the probability that each sample's true class was given."""
    return np.asarray(-np.log(np.where(label, probability, 1 - probability).clip(1e-15)))


@dataclass(frozen=True)
class Calibration:
    """Platt's sigmoid of the score."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, score: Floats, label: Bools) -> Self:
        """Fit on held-out scores at their natural class shares, which undoes any balancing.

        Platt's softened targets keep the slope finite when the classes separate.
        """
        from scipy.optimize import minimize  # late: scoring a sample must not wait for scipy

        positives, negatives = label.sum(), (~label).sum()
        target = np.where(label, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        centre, spread = float(score.mean()), float(score.std())
        spread = spread if spread > 1e-9 else 1.0
        design = np.column_stack([(score - centre) / spread, np.ones(len(score))])

        def loss(line: Floats) -> tuple[float, Floats]:
            log_odds = design @ line
            value = np.mean(np.logaddexp(0, log_odds) - target * log_odds)
            return float(value), (sigmoid(log_odds) - target) @ design / len(target)

        bounds = [(_LEAST_SLOPE, None), (None, None)]
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
        return cls(float(slope / spread), float(intercept - slope * centre / spread))

    def __call__(self, score: Floats) -> Floats:
        """The probability of the positive class."""
        return sigmoid(self.slope * score + self.intercept)


def calibrated_loss(score: Floats, label: Bools) -> float:
    """The mean log loss of held-out scores once they are calibrated."""
    return float(log_losses(Calibration.fit(score, label)(score), label).mean())


def learn_threshold(probability: Floats, label: Bools) -> float:
    """The cut of highest sensitivity plus specificity, in the middle of its gap.

    Of equally good gaps it takes the widest.

    >>> learn_threshold(np.array([0.0, 0.125, 0.875, 1.0]), np.array([False, False, True, True]))
    0.5
    """
    levels, level = np.unique(probability, return_inverse=True)
    if len(levels) == 1:
        return float(levels[0])
    gain = np.where(label, -(~label).sum(), label.sum())
    youden = np.cumsum(np.bincount(level, gain))[:-1]
    best = np.argmax(np.where(youden == youden.max(), np.diff(levels), -1))
    return float(levels[best : best + 2].mean())
