"""Log-scale expression with size factors, and the low-expression filter."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.cohort.cohort import LINEAR_UNITS, Cohort, LabelledCohort

MIN_EXPRESSED_SHARE = 0.1
UNEXPRESSED = "constant, or expressed in under a tenth of the samples"
# The reference under which each sample is scaled by its own total.
BY_TOTAL = pd.Series(dtype=float)
# A gene informs the size factors if it is above zero in this share of the samples.
_USUALLY_SEEN = 0.9
# More genes cost time and add no precision. With fewer, none can be spared.
_MOST_GENES, _FEWEST_GENES = 4000, 20
_ROUNDS = 3
# Among true levels, even centred ones, most of the variance lies between the genes.
_MOST_LEVEL_IF_RELATIVE = 0.55
# A sample with more zeros than this is too shallow for single genes' ratios.
_SHALLOW_ZEROS = 0.02
_READS_IN_POOL, _FEWEST_POOLS = 30, 9
# Most stages of a study ask for the same cohort's reference.
_REFERENCES: WeakKeyDictionary[Cohort, pd.Series] = WeakKeyDictionary()


def size_reference(cohort: Cohort) -> pd.Series:
    """The typical sample that size factors are taken against, in parts per million.

    It is the mean level of the genes that are usually detected. Many genes that move one way
    would pull the median, so the steadier half of them stands in where most genes agree with it.
    No outcome is used. It is empty for units that are logged already.
    """
    if cohort.unit not in LINEAR_UNITS:
        return BY_TOTAL
    if not isinstance(cohort, LabelledCohort):  # a caller may edit any other in place
        return _typical_sample(cohort)
    if cohort not in _REFERENCES:
        _REFERENCES[cohort] = _typical_sample(cohort)
    return _REFERENCES[cohort]


def _typical_sample(cohort: Cohort) -> pd.Series:
    values = cohort.expression.to_numpy()
    genes = _usually_detected(values, cohort.expression.columns)
    levels = np.take(values, genes, axis=1)
    if not (informative := (levels > 0).any(axis=1)).any():
        return BY_TOTAL
    levels, totals = levels[informative], _totals(values)[informative]
    factors, everyone = totals, np.arange(len(genes))
    for _ in range(2):
        typical = _moments(_roots(levels, factors) ** 2)[0]
        factors = _factors(levels, everyone, typical, totals)
    steady_factors = factors
    for _ in range(_ROUNDS):
        mean, variance = _moments(_roots(levels, steady_factors))
        count = max(_FEWEST_GENES, len(genes) // 2)
        steady = np.argsort(variance / mean**2, kind="stable")[:count]
        steady_factors = _factors(levels, steady, mean**2 + variance, totals)
    names = cohort.expression.columns[genes]
    if _mostly_unrelated(_roots(levels, steady_factors), np.log(factors / steady_factors)):
        return pd.Series((mean**2 + variance)[steady], names[steady])
    return pd.Series(typical, names)


def size_factors(cohort: Cohort, reference: pd.Series | None = None) -> Floats:
    """What each sample is divided by: its median ratio to the reference (Anders and Huber 2010).

    A sample that has none of the reference's genes is scaled to a total of one million.
    ``reference`` is as in `log_expression`.
    """
    values = cohort.expression.to_numpy()
    if cohort.unit not in LINEAR_UNITS:
        return np.ones(len(values))
    reference = size_reference(cohort) if reference is None else reference
    reference = reference[reference > 0].sort_values(kind="stable")
    place = cohort.expression.columns.get_indexer(reference.index)
    factors = _median_ratios(values, place[place >= 0], reference.to_numpy(float)[place >= 0])
    for sample in np.flatnonzero(factors <= 0):
        factors[sample] = _totals(values[sample : sample + 1])[0]
    return factors


def log_expression(cohort: Cohort, reference: pd.Series | None = None) -> pd.DataFrame:
    """Samples x genes on a log scale.

    Counts, TPM and FPKM become log2(1 + x / s), where s is the sample's size factor. The rest is
    used as given.

    Args:
        reference: A frozen `size_reference`, so that no sample affects another. By default it is
            the cohort's own. An empty one scales each sample to a total of one million.
    """
    return log_scaled(cohort, size_factors(cohort, reference))


def log_scaled(cohort: Cohort, factors: Floats) -> pd.DataFrame:
    """`log_expression` with size factors that are already known."""
    if cohort.unit not in LINEAR_UNITS:
        return cohort.expression
    values = np.array(cohort.expression.to_numpy(), order="C")
    for row, factor in zip(values, factors, strict=True):
        row *= 1 / factor
        np.log2(row + 1, out=row)
    return pd.DataFrame(values, cohort.expression.index, cohort.expression.columns, copy=False)


def _totals(values: Floats) -> Floats:
    """Each sample's total in millions."""
    return np.array([(np.nansum(row, dtype=np.float64) or 1.0) / 1e6 for row in values])


def _usually_detected(values: Floats, names: pd.Index) -> Ints:
    """Their positions, in order of name. In sparse data they are the tenth most often detected."""
    seen = np.count_nonzero(values > 0, axis=0)
    if not seen.any():
        return np.arange(0)
    wanted = min(len(seen), max(_FEWEST_GENES, int(np.count_nonzero(seen)) // 10))
    enough = min(_USUALLY_SEEN * seen.max(), np.sort(seen)[-wanted])
    genes = np.flatnonzero(seen >= max(enough, 1))
    by_name: Ints = genes[names[genes].argsort()]
    return by_name[:: -(-len(genes) // _MOST_GENES)]


def _roots(levels: Floats, factors: Floats) -> Floats:
    # Unlike logs, square roots keep the zeros and are the same on every processor.
    return np.asarray(np.sqrt(levels.clip(0) / factors[:, None].astype(levels.dtype)))


def _factors(levels: Floats, genes: Ints, typical: Floats, totals: Floats) -> Floats:
    """Size factors from some genes, on the scale of the totals."""
    genes = genes[np.argsort(typical[genes], kind="stable")]
    ratios = _median_ratios(levels, genes, typical[genes])
    factors = np.where(ratios > 0, ratios, totals)
    return np.asarray(factors / np.median(factors / totals))


def _mostly_unrelated(roots: Floats, shift: Floats) -> bool:
    """Whether most genes do not follow ``shift``, by which two sets of size factors differ.

    If most do, as between a tumour and its tissue, no set of genes can claim to be unchanged.
    """
    from scipy import special  # late: scoring a sample must not wait for scipy

    if (df := len(shift) - 2) < 2:
        return False
    mean, variance = _moments(roots)
    covariance = (shift - shift.mean()) @ np.nan_to_num(roots - mean) / len(shift)
    critical = special.stdtrit(df, 0.975) ** 2
    related = covariance**2 > variance * shift.var() * critical / (critical + df)
    return bool(related.mean() < 0.5)


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance, without its gaps."""
    if np.isnan(values).any():
        return np.nanmean(values, 0, np.float64), np.nanvar(values, 0, np.float64)
    return values.mean(0, np.float64), values.var(0, np.float64)


def _median_ratios(values: Floats, place: Ints, typical: Floats) -> Floats:
    """Each row's median ratio to ``typical``, which is in rising order. 0 where it has none."""
    medians = np.zeros(len(values))
    for sample, row in enumerate(values if len(place) else ()):
        ratios = row[place] / typical
        if not ratios.min() > 0:
            ratios = _pooled(ratios[ratios >= 0])
        if ratios.any():
            ratios.sort()
            middle = (ratios[len(ratios) // 2] + ratios[(len(ratios) - 1) // 2]) / 2
            medians[sample] = middle or ratios.mean()
    return medians


def _pooled(ratios: Floats) -> Floats:
    """In a shallow library, the mean ratios of pools of genes of like abundance.

    Leaving out the zeros would overstate its size, and the median of a few reads is too coarse.
    """
    zeros = np.count_nonzero(ratios == 0)
    if not _SHALLOW_ZEROS * len(ratios) < zeros < len(ratios):
        return ratios
    reads_per_gene = -np.log(zeros / len(ratios))  # as for Poisson counts
    width = max(1, min(int(_READS_IN_POOL / reads_per_gene), len(ratios) // _FEWEST_POOLS))
    return np.asarray(ratios[len(ratios) % width :].reshape(-1, width).mean(axis=1))


@dataclass(frozen=True, eq=False)
class Detection:
    """Which genes each sample expresses, judged on that sample alone.

    Expressed means above one per million. Log and scaled values have no known zero, so there it
    means above the sample's lowest value.

    Attributes:
        above_floor: Samples x genes.
        scale: What brings each sample to parts per million, or 1.
    """

    above_floor: Bools
    scale: Floats

    @classmethod
    def of(cls, cohort: Cohort, factors: Floats | None = None) -> Self:
        """Judge linear values by ``factors``, or else by each library's total."""
        values = cohort.expression.to_numpy()
        if cohort.unit not in LINEAR_UNITS:
            return cls(values > np.fmin.reduce(values, axis=1, keepdims=True), np.ones(len(values)))
        factors = _totals(values) if factors is None else factors
        return cls(values > factors[:, None].astype(values.dtype), 1 / factors)

    def expressed(self, cohort: Cohort, rows: Ints | None = None) -> Bools:
        """Mark the genes that vary and are expressed in a tenth of the samples at ``rows``."""
        values = cohort.expression.to_numpy()
        rows = np.arange(len(values)) if rows is None else rows
        low, high = np.full((2, values.shape[1]), np.nan, np.float32)
        count = np.zeros(values.shape[1], np.int32)
        for row in rows:
            scaled = values[row] * np.float32(self.scale[row])
            np.fmin(low, scaled, out=low)
            np.fmax(high, scaled, out=high)
            count += self.above_floor[row]
        return np.asarray((high > low) & (count / len(rows) >= MIN_EXPRESSED_SHARE))


def expressed_logs(cohort: Cohort) -> pd.DataFrame:
    """`log_expression` of the genes that are expressed on the scale of the size factors."""
    factors = size_factors(cohort)
    return log_scaled(cohort, factors).loc[:, Detection.of(cohort, factors).expressed(cohort)]


def is_relative(cohort: Cohort) -> bool:
    """Whether values are deviations from a reference, as per-gene z-scores and log ratios are.

    They lie around zero, and the genes' means differ little beside the samples' deviations.
    """
    if cohort.unit in LINEAR_UNITS:
        return False
    values = cohort.expression.iloc[:: 1 + len(cohort.samples) // 200]
    level, total = values.mean(), np.nanmean(np.square(values.to_numpy(float)))
    return bool(np.square(level).mean() < _MOST_LEVEL_IF_RELATIVE * total)


def varying_samples(cohort: Cohort) -> Bools:
    """Mark the samples that do not have one value for every gene, as an empty library has."""
    values = cohort.expression.to_numpy()
    return np.asarray(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))


def expressed_in(cohort: Cohort) -> Bools:
    """Mark the genes that pass the low-expression filter in a whole cohort."""
    return Detection.of(cohort).expressed(cohort)
