"""Samples that are copies of one another, or that look failed or mislabelled."""

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.sparse import coo_array, csgraph

from oncoloom.arrays import Floats
from oncoloom.classify.normaliser import Normaliser
from oncoloom.cohort.cohort import Cohort

_PROFILE_GENES = 1000
# With fewer genes, distinct samples can be close by chance.
_FEWEST_GENES = 40
_NEIGHBOUR = 3
# Squared distance, as a share of that to the third neighbour. Distinct samples stay near one.
_NEAR_COPY = 0.15
# However alone they are, samples with a lower rank correlation than this are distinct.
_COPY_CORRELATION = 0.95
_SAMPLES_PER_BLOCK = 1000
_FAILED_AGREEMENT = 0.5
_OUTLIER = 4


def near_copies(first: Cohort, second: Cohort | None = None) -> pd.DataFrame:
    """``sample`` and ``twin``: near-identical pairs within one cohort, or across two.

    Compares within-sample ranks, and uses no labels. Two cohorts are compared as they are, and
    again with each centred on its own mean, which finds the same samples in another unit.
    """
    cohorts = [first] if second is None else [first, second]
    genes = first.expression.columns.intersection(cohorts[-1].expression.columns)
    level = first.expression.iloc[:200][genes].mean()
    # Spread evenly over the better-measured half, where ranks are not mostly ties.
    measured = level.sort_index().nlargest(max(len(genes) // 2, _PROFILE_GENES)).index
    genes = measured[:: max(1, len(measured) // _PROFILE_GENES)]
    if len(genes) < _FEWEST_GENES:
        return pd.DataFrame(columns=["sample", "twin"])
    ranks = [_ranks(cohort, genes) for cohort in cohorts]
    pairs = _close_pairs(np.vstack(ranks))
    if second is not None:
        pairs |= _close_pairs(np.vstack([block - block.mean(axis=0) for block in ranks]))
        pairs = {(a, b) for a, b in pairs if a < len(ranks[0]) <= b}
    ids = [sample for cohort in cohorts for sample in cohort.expression.index]
    return pd.DataFrame([(ids[a], ids[b]) for a, b in sorted(pairs)], columns=["sample", "twin"])


def _ranks(cohort: Cohort, genes: pd.Index) -> Floats:
    return Normaliser.fit("rank", genes, cohort)[1].expression(np.arange(len(genes)))


def _close_pairs(profiles: Floats) -> set[tuple[int, int]]:
    profiles = profiles - profiles.mean(axis=0)
    lengths = np.einsum("ij,ij->i", profiles, profiles)
    neighbour = min(_NEIGHBOUR, len(profiles) - 1)
    furthest = (1 - _COPY_CORRELATION) * profiles.shape[1] / 6  # a percentile's variance is 1/12
    found, reach = [], np.empty(len(profiles))
    for start in range(0, len(profiles), _SAMPLES_PER_BLOCK):
        part = slice(start, start + _SAMPLES_PER_BLOCK)
        squared = lengths[part, None] + lengths - 2 * profiles[part] @ profiles.T
        # The floor catches a sample with so many copies that its third neighbour is one too.
        usual = np.partition(squared, neighbour)[:, neighbour]
        reach[part] = (_NEAR_COPY * usual).clip(1e-3 * np.median(lengths), furthest)
        rows, columns = np.nonzero(squared <= reach[part, None])
        found += list(zip(rows + start, columns, squared[rows, columns], strict=True))
    return {(int(a), int(b)) for a, b, distance in found if a < b and distance <= reach[b]}


def join_patients(patient: pd.Series, pairs: pd.DataFrame) -> pd.Series:
    """Treat the patients of each pair of samples as one, so that no split can part them."""
    codes, names = pd.factorize(patient, sort=True)
    ends = tuple(codes[patient.index.get_indexer(pairs[side])] for side in ("sample", "twin"))
    links = coo_array((np.ones(len(pairs)), ends), shape=(len(names), len(names)))
    family = csgraph.connected_components(links, directed=False)[1]
    return patient.groupby(family[codes]).transform("min")


def failed_samples(cohort: Cohort) -> pd.DataFrame:
    """``sample`` and ``reason`` for samples that resemble no others, not even a batch of their own.

    Judged only where samples have a common profile at all, which values z-scored by gene lack.
    """
    genes = cohort.expression.columns[:: max(1, cohort.expression.shape[1] // 5000)]
    ranks = _ranks(cohort, genes) - 0.5
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-9)
    others = ranks[:: 1 + len(ranks) // _SAMPLES_PER_BLOCK]
    agreement = np.sort(ranks @ others.T)[:, -min(_NEIGHBOUR + 1, len(others))]
    usual, spread = np.median(agreement), stats.median_abs_deviation(agreement, scale="normal")
    low = agreement < usual - max(6 * spread, 0.15)
    low &= usual > _FAILED_AGREEMENT and len(genes) >= _FEWEST_GENES
    reasons = [
        f"rank correlation {r:.2f} with its closest samples, where {usual:.2f} is usual"
        for r in agreement[low]
    ]
    return pd.DataFrame({"sample": cohort.samples.index[low], "reason": reasons})


def mislabelled_samples(predictions: pd.DataFrame, classes: tuple[str, str]) -> pd.DataFrame:
    """``sample`` and ``reason`` where held-out predictions put a sample in the other class.

    Any model is sometimes sure and wrong, so that alone is no sign. The sample's log-odds must be
    an outlier in its own class and ordinary in the other, which a weak model never shows.
    """
    probability, label = predictions["probability"], predictions["label"]
    log_odds, doubted = pd.Series(special.logit(probability.clip(1e-9, 1 - 1e-9)), label.index), []
    for side in (False, True):
        towards_other = -log_odds if side else log_odds
        own, other = towards_other[label == side], towards_other[label != side]
        apart = other.quantile(0.2) > own.quantile(0.8)
        outlier = own.median() + _OUTLIER * stats.median_abs_deviation(own, scale="normal")
        for row in own.index[own > max(outlier, other.quantile(0.05), 0)] if apart else ():
            reason = (
                f"labelled {classes[side]}, but {classes[not side]} with probability "
                f"{special.expit(own[row]):.3f}"
            )
            doubted.append((predictions.loc[row, "sample"], reason))
    return pd.DataFrame(doubted, columns=["sample", "reason"])
