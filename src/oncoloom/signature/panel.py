"""A small panel that is normalised on its own genes, for laboratories that measure nothing else."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from oncoloom.arrays import Array, Floats, Ints
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.sources import centred_within_sources, measured_by
from oncoloom.models.fitting import calibrated, in_sample_order
from oncoloom.models.fold import Fold, SortedCohort
from oncoloom.models.learners import linear_learner
from oncoloom.models.predictor import Member, Predictor
from oncoloom.models.settings import Procedure
from oncoloom.models.splits import Split
from oncoloom.outcomes.outcome import Outcome

PANEL = "panel"
_TIE = 0.01
# Another platform shifts each gene by about this many log2 units, as gene length alone does
# between counts and FPKM. A gene's change has to stand out from that as well as from its spread.
_PLATFORM_SHIFT = 1.0


@dataclass(frozen=True, eq=False)
class Panels:
    """A predictor for each size, and the size that the training samples chose.

    ``held_out`` has that size's estimates of those samples, from the inner folds.
    """

    by_size: dict[int, Predictor]
    size: int
    held_out: Floats


def fit_panels(
    samples: SortedCohort, rows: Ints, logged: pd.DataFrame, most_genes: int, seed: int
) -> Panels:
    """Fit panels of 2, 4, ... genes, half raised and half lowered, on the samples at ``rows``.

    Genes are picked anew in each inner fold. The size that ranks the inner test samples best wins,
    and ties within 0.01 go to the lowest loss. ``logged`` is those samples' `expressed_logs`.
    """
    outcome, observed = samples.cohort.outcome, samples.cohort.observed[rows]
    training, splits = samples.cohort.subset(rows), samples.inner_splits(rows, seed)
    # Size factors use no outcome, so the inner folds share them.
    logged, learner = _candidate_logs(training, logged, most_genes), linear_learner(outcome)
    genes = _alternating_genes(outcome, logged, observed, most_genes)
    inner = [Split(rows[train], rows[test]) for train, test in splits]
    inner_genes = [
        _alternating_genes(outcome, logged.iloc[train], observed[train], most_genes)
        for train, _ in splits
    ]

    predictors, qualities, losses, estimates = {}, [], [], []
    for size in range(2, len(genes) + 1, 2):
        folds = [
            panel_fold(samples, s, some[:size]) for s, some in zip(inner, inner_genes, strict=True)
        ]
        scores = in_sample_order(
            [fold.test_scores(learner, np.arange(len(fold.genes))) for fold in folds],
            [split.test for split in splits],
        )
        held_out = calibrated(outcome, scores, observed)
        whole = panel_fold(samples, Split(rows, rows[:0]), genes[:size])
        member = Member(PANEL, whole.fit(learner, np.arange(size)), held_out.line)
        predictors[size] = Predictor(outcome, whole.normaliser, (member,), held_out.rule)
        qualities.append(outcome.rank_quality(scores, observed))
        losses.append(held_out.loss)
        estimates.append(held_out.estimates)
    best = np.argmin(np.where(np.array(qualities) >= max(qualities) - _TIE, losses, np.inf))
    return Panels(predictors, list(predictors)[best], estimates[best])


def panel_fold(samples: SortedCohort, split: Split, genes: pd.Index) -> Fold:
    """The fold that normalises each sample on these genes alone."""
    return Fold(samples, split, Procedure("centre"), gene_filter=lambda *_: genes)


def _candidate_logs(training: LabelledCohort, logged: pd.DataFrame, count: int) -> pd.DataFrame:
    """Log expression of the genes that a panel of ``count`` may take, in order of name."""
    logged = centred_within_sources(training, logged)
    if training.sources:
        # A panel's genes should be measured, not imputed, in as many sources as possible.
        sources = measured_by(training, logged.columns).sum(axis=0)
        logged = logged.loc[:, sources >= np.sort(sources)[-count:].min()]
    return logged.sort_index(axis=1)


def _alternating_genes(
    outcome: Outcome, logged: pd.DataFrame, observed: Array, count: int
) -> pd.Index:
    """The most raised gene, the most lowered, the second most raised, and so on.

    Where the score has several outputs, as several classes do, they take turns.
    """
    orders = []
    for is_high in outcome.sides(observed).T:
        (low, low_variance), (high, high_variance) = map(
            _moments, (logged[~is_high], logged[is_high])
        )
        variance = (low_variance + high_variance) / 2 + _PLATFORM_SHIFT**2
        effect = ((high - low) / np.sqrt(variance)).dropna()
        orders.append(effect.sort_values(kind="stable").index)
    ends = [order[::-1][:count] for order in orders] + [order[:count] for order in orders]
    genes = pd.Index(list(chain.from_iterable(zip(*ends, strict=False)))).unique()
    return genes[: min(count, len(genes)) // 2 * 2]


def _moments(logged: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    mean = logged.mean()
    return mean, np.square(logged - mean).mean()
