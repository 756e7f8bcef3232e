"""The typical training sample, against which a predictor judges each new one.

It answers two questions from one sample alone: whether its values are on a scale that the
predictor can read, and whether it looks like the tissue that was trained on.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats
from oncoloom.cohort.cohort import LINEAR_UNITS, Cohort
from oncoloom.cohort.normalise import BY_TOTAL, log_expression
from oncoloom.stats.gaps import blocks_with_same_gaps
from oncoloom.stats.ranks import percentiles

FEWEST_GENES = 40
# Below this expected correlation the samples share no profile, as after z-scoring each gene.
_COMMON_PROFILE = 0.4
# Shares of the training samples' own correlation with their profile. Another laboratory's RNA-seq
# keeps over 0.85 of it, another organ or an array about 0.4 to 0.8, and relative values none.
_SAME_TISSUE, _READABLE, _READABLE_IF_SCALED = 0.85, 0.3, 0.5
# Natural logarithms spread 0.69 times as widely as those to base 2.
_SAME_BASE, _RANGES_OF_LEEWAY = 0.8, 0.8


class Fault(StrEnum):
    """Why a sample cannot be scored, in the words that the user is given."""

    TOO_FEW_GENES = "it has too many gaps, or one value for every gene"
    UNRECOVERABLE = (
        "its genes account for under half of the score's variance; give more of the predictor's "
        "genes, or train on the genes that this platform has"
    )
    OTHER_PLATFORM = (
        "it is far from the reference samples that the predictor was adapted to; give values "
        "from the same platform, processed in the same way"
    )
    REVERSED = (
        "its genes come in the reverse of their usual order, as Ct values do; "
        "if they are Ct values, give the unit `ct`"
    )
    RELATIVE = (
        "its values do not show each gene's own level, as after z-scoring each gene or taking "
        "ratios to a reference; give the values from before that step, or use `oncoloom adapt`"
    )
    ABSOLUTE = (
        "the predictor was trained on each gene's deviation from its mean, and these values are "
        "expression levels; use `oncoloom adapt` on 20 or more samples of this platform"
    )
    OTHER_SPREAD = (
        "its log values spread far more or less than in training, as with another log base or "
        "platform; give unlogged values or the training data's base, or use `oncoloom adapt`"
    )
    OTHER_LEVEL = (
        "its log values lie far above or below those of training; give the training data's unit, "
        "or use `oncoloom adapt`"
    )


@dataclass(frozen=True, eq=False)
class Profile:
    """Each gene's mean and spread in training, and how closely training samples follow them.

    Attributes:
        level: The mean log expression of each gene.
        sd: Its standard deviation, once each sample is centred.
        usual: The 1st, 50th and 99th percentile (rows) over the training samples of each of
            `_compare`'s three measures (columns).
        linear: Whether the training values were counts, TPM or FPKM.
    """

    genes: pd.Index
    level: Floats
    sd: Floats
    usual: Floats
    linear: bool

    @classmethod
    def fit(cls, training: Cohort, genes: pd.Index, reference: pd.Series) -> Self:
        """Summarise the training samples on these genes."""
        logged = log_expression(training, reference)[genes]
        level, linear = logged.mean().fillna(0).to_numpy(float), training.unit in LINEAR_UNITS
        centred = logged.sub((logged - level).mean(axis=1), axis=0)
        sd = centred.std(ddof=0).fillna(0).to_numpy(float)
        measures = pd.DataFrame(_compare(logged.to_numpy(float), level, sd))
        usual = measures.quantile([0.01, 0.5, 0.99]).fillna(0).to_numpy()
        return cls(genes, level, sd, usual, linear)

    def values(self, cohort: Cohort, reference: pd.Series = BY_TOTAL) -> Floats:
        """Samples x these genes on a log scale, with gaps for those that the cohort lacks."""
        logged = log_expression(cohort, reference).reindex(columns=self.genes)
        return np.asarray(logged.to_numpy(float))

    def covers(self, values: Floats) -> bool:
        """Whether one sample has enough of the genes to be judged."""
        return bool((~np.isnan(values)).sum() >= min(FEWEST_GENES, 0.8 * len(self.genes)))

    def measures(self, values: Floats) -> Floats:
        """Samples x the three measures by which each is judged."""
        return _compare(values, self.level, self.sd)

    def is_other_tissue(self, measures: Floats) -> bool:
        """Whether the sample orders its genes clearly less typically than training samples do."""
        (low, typical, _), agreement = self.usual[:, 0], measures[0]
        return len(self.genes) >= FEWEST_GENES and agreement < min(_SAME_TISSUE * typical, low)

    def fault(
        self, measures: Floats, unit: str, *, by_spread: bool, by_level: bool
    ) -> Fault | None:
        """What keeps one sample from being read, if anything.

        Args:
            by_spread: The predictor reads the size of differences between genes, not only ranks.
            by_level: It reads their absolute level too.
        """
        (agreement, spread, shift), (low, typical, high) = measures, self.usual
        share = _READABLE_IF_SCALED if unit == "scaled" else _READABLE
        # Among a few genes, chance alone moves the correlation far.
        margin = 0.2 if len(self.genes) >= FEWEST_GENES else 0.8
        if agreement < min(share * typical[0], low[0] - margin):
            reverse = agreement < -0.5 * typical[0] and unit != "scaled"
            return Fault.REVERSED if reverse else Fault.RELATIVE
        gene_sd = float(np.sqrt(np.mean(self.sd**2)))
        shifted = not low[2] - gene_sd <= shift <= high[2] + gene_sd
        if shifted and np.abs(self.level).mean() < _COMMON_PROFILE * gene_sd:
            return Fault.ABSOLUTE
        if self.linear and unit in LINEAR_UNITS:
            return None
        # With few genes the spread is uncertain, which the training samples' own range shows.
        leeway = min(_SAME_BASE, (low[1] / high[1]) ** _RANGES_OF_LEEWAY) if high[1] else 0.0
        if by_spread and unit == "scaled" and self.linear:
            return Fault.RELATIVE
        if by_spread and (spread < leeway * typical[1] or leeway * spread > typical[1]):
            return Fault.OTHER_SPREAD
        return Fault.OTHER_LEVEL if by_level and shifted else None


def _compare(samples: Floats, level: Floats, sd: Floats) -> Floats:
    """Each sample against the profile, on the genes that it has. NaN where they cannot tell.

    Returns:
        Its rank correlation with the profile, and the spread of its upper values, each over what
        a training sample would have on these genes; and its mean difference from the profile.
    """
    measures = np.full((len(samples), 3), np.nan)
    for block, known in blocks_with_same_gaps(samples):
        values = np.ascontiguousarray(samples[block, known])
        if known.sum() >= 2 and (varies := np.ptp(values, axis=1) > 0).any():
            measures[block][varies] = _compare_whole(values[varies], level[known], sd[known])
    return measures


def _compare_whole(values: Floats, level: Floats, sd: Floats) -> Floats:
    expected_spread = float(np.sqrt(level.var() + np.mean(sd**2))) or np.nan
    agreement = np.full(len(values), np.nan)
    if (expected := level.std() / expected_spread) >= _COMMON_PROFILE:
        ranks = percentiles(np.vstack([level, values])).astype(float)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.linalg.norm(ranks, axis=1, keepdims=True)
        agreement = (ranks[1:] * ranks[0]).sum(axis=1) / expected
    # The upper values, since a pseudocount or an array's background squeezes the lower ones.
    floor = np.median(values, axis=1) if len(level) >= FEWEST_GENES else values.min(axis=1)
    spread = (values - floor[:, None]).clip(0).mean(axis=1) / expected_spread
    return np.column_stack([agreement, spread, (values - level).mean(axis=1)])
