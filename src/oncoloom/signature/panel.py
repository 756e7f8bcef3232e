"""A small panel that is normalised on its own genes, for laboratories that measure nothing else."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from oncoloom.classify.calibration import Calibration, learn_threshold, log_losses
from oncoloom.classify.linear import Logistic
from oncoloom.classify.linear_model import LinearModel
from oncoloom.classify.normaliser import Normaliser
from oncoloom.classify.part import inner_splits, on_given_genes
from oncoloom.classify.predictor import Member, Predictor
from oncoloom.classify.protocol import unwatched
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.normalise import expressed_genes, log_expression
from oncoloom.stats.auroc import auroc

PANEL = "panel"
_AUROC_TIE = 0.01
# Another platform shifts each gene by about this many log2 units, as gene length alone does
# between counts and FPKM. A gene's change has to stand out from that as well as from its spread.
_PLATFORM_SHIFT = 1.0


@dataclass(frozen=True, eq=False)
class Panels:
    """A predictor for each size, and the size that the training samples chose."""

    by_size: dict[int, Predictor]
    size: int


def fit_panels(training: LabelledCohort, most_genes: int, seed: int) -> Panels:
    """Fit panels of 2, 4, ... genes, half up and half down.

    Genes are picked anew in each inner fold. The size of highest inner AUROC wins, and ties within
    0.01 go to the lowest log loss.
    """
    label, genes = training.label.to_numpy(bool), _alternating_genes(training, most_genes)
    sizes = range(2, len(genes) + 1, 2)
    scores = np.empty((len(label), len(sizes)))
    for train, test in inner_splits(training, seed):
        inner, held_out = training.subset(train), training.subset(test)
        inner_genes = _alternating_genes(inner, most_genes)
        for place, size in enumerate(sizes):
            normaliser, model = _fit(inner, inner_genes[:size])
            scores[test, place] = model.score(normaliser.apply(held_out))

    predictors, losses = {}, []
    for size, score in zip(sizes, scores.T, strict=True):
        normaliser, model = _fit(training, genes[:size])
        calibration = Calibration.fit(score, label)
        threshold = learn_threshold(calibration(score), label)
        member = Member(PANEL, model, calibration)
        predictors[size] = Predictor(normaliser, (member,), threshold, training.classes)
        losses.append(log_losses(calibration(score), label).mean())
    areas = auroc(scores, label)
    best = np.argmin(np.where(areas >= areas.max() - _AUROC_TIE, losses, np.inf))
    return Panels(predictors, sizes[best])


def _alternating_genes(training: LabelledCohort, count: int) -> pd.Index:
    """The most raised gene, the most lowered, the second most raised, and so on."""
    logged, label = log_expression(training), training.label.to_numpy(bool)
    values = logged.to_numpy()
    usable = expressed_genes(values, training.unit) & ~np.isnan(values).all(axis=0)
    (low, low_variance), (high, high_variance) = (
        _moments(logged.loc[label == side, usable]) for side in (False, True)
    )
    variance = (low_variance + high_variance) / 2 + _PLATFORM_SHIFT**2
    ordered = ((high - low) / np.sqrt(variance)).dropna().sort_index().sort_values(kind="stable")
    half = min(count, len(ordered)) // 2
    pairs = zip(ordered.index[::-1][:half], ordered.index[:half], strict=True)
    return pd.Index(list(chain.from_iterable(pairs)))


def _moments(logged: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    mean = logged.mean()
    return mean, np.square(logged - mean).mean()


def _fit(training: LabelledCohort, genes: pd.Index) -> tuple[Normaliser, LinearModel]:
    normaliser, inputs = Normaliser.fit("centre", genes, training)
    return normaliser, Logistic().fit(on_given_genes(training, inputs, genes), {}, 0, unwatched)
