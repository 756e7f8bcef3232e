"""Whether a difference in targeting is one of wiring, or follows from the level of expression.

A sample's network is quadratic in its z-scores. Genes that are merely raised or lowered together
in some samples therefore look rewired in them, and so does every gene of an unusual sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg

from oncoloom.activity.association import FDR, Comparison
from oncoloom.activity.sets import GeneWeights
from oncoloom.arrays import Floats
from oncoloom.errors import InputError
from oncoloom.networks.expression import Levels
from oncoloom.stats.design import design_matrix
from oncoloom.stats.differential import centred
from oncoloom.stats.fdr import benjamini_hochberg

_MOST_COMPONENTS, _SAMPLES_PER_COMPONENT = 20, 5
_MOST_OWN_TERMS, _SPARE_SAMPLES = 4, 8


@dataclass(frozen=True, eq=False)
class LevelAdjustment:
    """A comparison that also allows for the terms of level that all features share.

    Those are the sample's unusualness, which is its mean squared z-score, and its place along
    the direction in which expression goes with the outcome, with its square.
    """

    levels: Levels
    comparison: Comparison
    shared: pd.DataFrame

    @classmethod
    def of(cls, levels: Levels, comparison: Comparison) -> Self | None:
        """None if the samples are too few for so many terms."""
        place = _outcome_axes(levels.genes.to_numpy(), comparison)
        terms = np.column_stack([(levels.genes**2).mean(axis=1), place, place**2])
        shared = pd.DataFrame(terms, levels.genes.index).add_prefix("level term ")
        adjusted = replace(comparison, covariates=comparison.covariates.join(shared))
        width = design_matrix(adjusted.covariates).shape[1] + _MOST_OWN_TERMS
        if len(terms) - width < _SPARE_SAMPLES:
            return None
        try:
            adjusted.of(levels.genes.iloc[:, :1])
        except InputError:  # The outcome's test has its own needs, such as enough events.
            return None
        return cls(levels, adjusted, shared)

    @property
    def outcome_share(self) -> float:
        """The share of the outcome's variance that the shared terms take from any test."""
        targets = self.comparison.outcome.targets(self.comparison.observed)
        targets = targets.reshape(len(self.shared), -1).astype(float)
        rest = _residuals(targets, self.shared, ())[0]
        return float(1 - rest.var(axis=0).sum() / targets.var(axis=0).sum())

    def of_genes(self) -> list[Floats]:
        """Each gene's z-score, and its square."""
        return [self.levels.genes.to_numpy() ** power for power in (1, 2)]

    def of_regulators(self, prior: pd.DataFrame) -> list[Floats]:
        """Each regulator's z-score and its square, and the sums of both over its targets.

        The square of the targets' sum is not among them: that is their co-expression.
        """
        own = [self.levels.regulators[prior.index].to_numpy() ** power for power in (1, 2)]
        return [*own, *(term @ np.abs(prior.to_numpy()).T for term in self.of_genes())]

    def of_sets(self, sets: GeneWeights) -> list[Floats]:
        """The sums of each set's z-scores, and of their squares."""
        return [sets.among(self.levels.genes.columns).sums(term) for term in self.of_genes()]

    def added_to(
        self, tests: pd.DataFrame, values: pd.DataFrame, own: Sequence[Floats]
    ) -> pd.DataFrame:
        """``tests`` of ``values``, indexed by feature, with the tests beyond level beside them.

        Args:
            own: The features' own terms of level, each in the shape of ``values``.
        """
        matrix, nothing = centred(values.to_numpy())[0], self.shared[[]]
        total = (matrix**2).sum(axis=0)

        def explained(shared: pd.DataFrame, terms: Sequence[Floats]) -> Floats:
            rest, count = _residuals(matrix, shared, terms)
            kept = (rest**2).sum(axis=0) / np.where(total > 0, total, np.nan)
            return np.asarray((1 - kept * (len(rest) - 1) / (len(rest) - count)).clip(0))

        rest = _residuals(matrix, self.comparison.covariates, own)[0]
        beyond = self.comparison.of(pd.DataFrame(rest, values.index, values.columns))
        before = tests.loc[values.columns]
        same = np.sign(beyond["statistic"]) == np.sign(before["statistic"])
        if "class" in before:
            same &= beyond["class"] == before["class"]
        # A finding must hold both with and without the adjustment.
        p = np.maximum(before["p"], beyond["p"].where(same, 1))
        columns = {
            "explained_by_expression": explained(nothing, own),
            "explained_by_unusualness": explained(self.shared.iloc[:, :1], ()),
            "explained_by_level": explained(self.shared, own),
            "p_beyond_level": p,
            "fdr_beyond_level": benjamini_hochberg(p.to_numpy()),
        }
        added = pd.DataFrame(columns, values.columns)
        return tests.join(added.assign(beyond_level=added["fdr_beyond_level"] < FDR))


def _outcome_axes(z_scores: Floats, comparison: Comparison) -> Floats:
    """The outcome as least squares fits it from the leading principal components."""
    samples = len(z_scores)
    count = min(_MOST_COMPONENTS, max(1, samples // _SAMPLES_PER_COMPONENT), z_scores.shape[1])
    z_scores = z_scores - z_scores.mean(axis=0)
    if samples > z_scores.shape[1]:  # Samples x samples would take cubic time in a large cohort.
        axes, lengths = linalg.svd(z_scores, full_matrices=False)[:2]
        axes = axes[:, :count] * (lengths[:count] > 1e-8 * lengths[0])
    else:
        axes = linalg.eigh(z_scores @ z_scores.T, subset_by_index=(samples - count, samples - 1))[1]
    targets = comparison.outcome.targets(comparison.observed).reshape(samples, -1)
    return np.asarray(axes @ (axes.T @ (targets - targets.mean(axis=0))))


def _residuals(values: Floats, shared: pd.DataFrame, own: Sequence[Floats]) -> tuple[Floats, int]:
    """Each column less its fit on the shared terms and its own, and the number of terms."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(values)), design_matrix(shared)]))[0]
    rest = values - basis @ (basis.T @ values)
    earlier: list[Floats] = []
    for term in own:
        new = term - basis @ (basis.T @ term)
        for unit in earlier:
            new -= unit * (unit * new).sum(axis=0)
        length = np.linalg.norm(new, axis=0)
        new /= np.where(length > 1e-8 * np.linalg.norm(term, axis=0), length, np.inf)
        rest -= new * (new * rest).sum(axis=0)
        earlier.append(new)
    return rest, basis.shape[1] + len(own)
