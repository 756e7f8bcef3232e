"""Samples that are copies of one another, or that come from one patient under another name."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse import coo_array, csgraph

from oncoloom.arrays import Floats, Ints
from oncoloom.audit.samples import FEWEST_GENES, SAMPLES_PER_BLOCK, ranks_of
from oncoloom.cohort.cohort import Cohort

_PROFILE_GENES = 1000
_NEIGHBOUR = 3
# Squared distance, as a share of that to the next sample. Distinct samples stay near one.
_NEAR_COPY, _ALIKE = 0.15, 0.6
# However alone they are, samples with a lower rank correlation than this are no copies.
_COPY_CORRELATION = 0.95
# Two or three tight clusters are tissues or batches sooner than patients.
_FEWEST_DISTINCT = 4
_FEWEST_PATIENTS = 6
_MOST_SAMPLES_OF_A_PATIENT, _MOST_ACROSS_OUTCOMES = 12, 4
# The share of the other samples that may lie closer than a patient's own. Chance gives one half.
_RESEMBLES, _SURE = 0.25, 0.001
_GROUPS_TESTED = 300
_ROUNDING = 1e-9


def near_copies(first: Cohort, second: Cohort | None = None) -> pd.DataFrame:
    """``sample`` and ``twin``: near-identical pairs within one cohort, or across two.

    Compares within-sample ranks, and uses no labels. Two cohorts are compared as they are, and
    again with each centred on its own mean, which finds the same samples in another unit. The
    pairs link every copy to its set, and do not list each pair within a set.
    """
    cohorts = [first] if second is None else [first, second]
    ranks = _profiles(cohorts)
    if not ranks:
        return pd.DataFrame(columns=["sample", "twin"])
    views = [np.vstack(ranks)]
    if second is not None:
        views.append(np.vstack([block - block.mean(axis=0) for block in ranks]))
    ids = np.array([sample for cohort in cohorts for sample in cohort.expression.index], object)
    pairs: set[tuple[int, int]] = set()
    for view in views:
        for rows in _members(_sets_of_copies(view)):
            if second is None:
                pairs.update(pairwise(rows))
            elif 0 < (cut := int(np.searchsorted(rows, len(ranks[0])))) < len(rows):
                pairs |= {(rows[0], b) for b in rows[cut:]} | {(a, rows[cut]) for a in rows[:cut]}
    return pd.DataFrame([(ids[a], ids[b]) for a, b in sorted(pairs)], columns=["sample", "twin"])


def join_patients(patient: pd.Series, pairs: pd.DataFrame) -> pd.Series:
    """Treat the patients of each pair of samples as one, so that no split can part them."""
    codes, names = pd.factorize(patient, sort=True)
    ends = (codes[patient.index.get_indexer(pairs[side])] for side in ("sample", "twin"))
    return patient.groupby(_linked(*ends, count=len(names))[codes]).transform("min")


def clusters_of(cohort: Cohort) -> pd.Series:
    """Numbers for the sets of samples that lie much closer to each other than to any other."""
    ranks = _profiles([cohort])
    sets = _clusters(ranks[0], _ALIKE, np.inf).sets if ranks else range(len(cohort.samples))
    return pd.Series(sets, cohort.samples.index)


def patient_grouping(
    cohort: Cohort, groupings: pd.DataFrame, patient: pd.Series, outcome: pd.Series
) -> str | None:
    """The column of ``groupings`` whose small groups resemble each other most surely, if any does.

    Only what a column adds to ``patient`` counts. Resemblance is judged after the mean of each
    ``outcome`` group is taken away, so that sharing a class is none, and a tumour can resemble
    its patient's normal tissue.
    """
    person, kind = pd.factorize(patient)[0], pd.factorize(outcome)[0]
    candidates = {
        str(name): groups
        for name, column in groupings.items()
        if (groups := _patient_sized(pd.factorize(column)[0], person, kind))
    }
    if not candidates or not (ranks := _profiles([cohort])):
        return None
    residuals = ranks[0] - pd.DataFrame(ranks[0]).groupby(kind).transform("mean").to_numpy()
    residuals /= residuals.std(axis=0).clip(1e-3)
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True).clip(1e-9)
    surprise = {}
    for name, groups in candidates.items():
        closer = np.array([_share_closer(residuals, rows, person) for rows in groups])
        # Fisher's combination: by chance, each group's share is at worst uniform.
        statistic = -2 * np.log(closer).sum()
        sure = stats.chi2.sf(statistic, 2 * len(closer)) < _SURE / len(candidates)
        if sure and closer.mean() <= _RESEMBLES:
            surprise[name] = statistic * np.mean([len(rows) for rows in groups])
    return max(surprise, key=surprise.__getitem__, default=None)


def _patient_sized(group: Ints, person: Ints, kind: Ints) -> list[Ints]:
    """The groups that join patients, or none if the column is shaped like a batch or a subtype.

    Those are few and large. Groups of middling size pass only if each has one outcome, for then a
    model could score by recognising them, whatever they are.
    """
    groups = [rows for rows in _members(group) if np.ptp(person[rows])]
    distinct = group.max() + 1
    if not groups or distinct < _FEWEST_PATIENTS:
        return []
    sizes = np.array([len(set(person[rows])) for rows in groups])
    one_outcome = np.mean([not np.ptp(kind[rows]) for rows in groups]) >= 0.9
    most = _MOST_SAMPLES_OF_A_PATIENT if one_outcome else _MOST_ACROSS_OUTCOMES
    # A value such as "unknown" would make one patient of many.
    if np.median(np.repeat(sizes, sizes)) > most or sizes.max() > 3 * most:
        return []
    return groups[:: 1 + len(groups) // _GROUPS_TESTED]


def _share_closer(residuals: Floats, rows: Ints, person: Ints) -> float:
    """The share of strangers who resemble a group's first sample more than its fellows do."""
    similarity, other = residuals @ residuals[rows[0]], person != person[rows[0]]
    strangers = np.delete(similarity, np.union1d(rows, np.flatnonzero(~other)))
    closer = strangers[:, None] >= similarity[rows[other[rows]]]
    return float((closer.sum(axis=0).mean() + 1) / (len(strangers) + 1))


def _profiles(cohorts: list[Cohort]) -> list[Floats]:
    """Each cohort's ranks on the same genes. Empty if the genes are too few to tell by."""
    genes = cohorts[0].expression.columns.intersection(cohorts[-1].expression.columns)
    level = cohorts[0].expression.iloc[:200][genes].mean()
    # Spread evenly over the better-measured half, where ranks are not mostly ties.
    measured = level.sort_index().nlargest(max(len(genes) // 2, _PROFILE_GENES)).index
    genes = measured[:: max(1, len(measured) // _PROFILE_GENES)]
    return [ranks_of(cohort, genes) for cohort in cohorts] if len(genes) >= FEWEST_GENES else []


def _sets_of_copies(profiles: Floats) -> Ints:
    """A number for each sample, which its copies share."""
    furthest = (1 - _COPY_CORRELATION) * profiles.shape[1] / 6  # a percentile's variance is 1/12
    sets, radius, nearest = _clusters(profiles, _NEAR_COPY, furthest)
    first = np.unique(sets, return_index=True)[1]
    # A uniform tissue far from the rest is tight as well, but no tighter than the rest are.
    spacing = 0.0
    if len(first) >= _FEWEST_DISTINCT:
        spacing = float(np.median(_nearest_among(profiles, first, nearest)[:, 1]))
    loose = (
        pd.Series(radius).groupby(sets).transform("median").to_numpy() > 2 * _NEAR_COPY * spacing
    )
    sets = np.where(loose, np.arange(len(sets)), first[sets])
    # Each copy then counts once, so that it cannot hide a looser copy as its third neighbour.
    first = np.unique(sets)
    nearest = _nearest_among(profiles, first, nearest)
    floor = 1e-3 * np.median(np.square(profiles - profiles.mean(axis=0)).sum(axis=1))
    reach = (_NEAR_COPY * nearest[:, -1]).clip(floor, furthest)
    return _mutual(profiles[first], reach, nearest)[np.searchsorted(first, sets)]


class _Clusters(NamedTuple):
    """For each sample: its set, its radius, and its distance to itself and its next neighbours."""

    sets: Ints
    radius: Floats
    nearest: Floats


def _clusters(profiles: Floats, ratio: float, furthest: float) -> _Clusters:
    """Sets whose members' distances end in a jump by 1 / ``ratio``.

    Only this compares every pair of samples. The later steps look again at those with close twins.
    """
    everyone = np.arange(len(profiles))
    radius = np.zeros(len(profiles))
    nearest = np.empty((len(profiles), min(_NEIGHBOUR + 1, len(profiles))))
    for rows, ordered in _squared_distances(profiles, everyone, everyone):
        ordered.sort()
        nearest[rows] = ordered[:, : _NEIGHBOUR + 1]
        # The last jump within the nearer half, or beyond it where a sample has no other.
        jumps = (ordered[:, :-1] <= ratio * ordered[:, 1:]) & (ordered[:, :-1] <= furthest)
        near = jumps[:, : max(2, len(profiles) // _FEWEST_DISTINCT)]
        for row, distances, close, anywhere in zip(rows, ordered, near, jumps, strict=True):
            ends = np.flatnonzero(close[1:])[-1:] + 1
            ends = ends if len(ends) else np.flatnonzero(anywhere[1:])[:1] + 1
            radius[row] = distances[ends].sum()
    return _Clusters(_mutual(profiles, radius, nearest), radius, nearest)


def _mutual(profiles: Floats, reach: Floats, nearest: Floats) -> Ints:
    """Sets of samples that lie within each other's reach."""
    first = np.arange(len(profiles))
    sets: Ints = first
    reaching = np.flatnonzero((nearest[:, 1:2] <= reach[:, None] + 2 * _ROUNDING).any(axis=1))
    for rows, squared in _squared_distances(profiles, reaching, reaching):
        ours, theirs = np.nonzero(
            squared <= np.minimum(reach[rows, None], reach[reaching]) + _ROUNDING
        )
        lead = np.unique(sets, return_index=True)[1][sets]
        sets = _linked(np.r_[rows[ours], first], np.r_[reaching[theirs], lead], count=len(first))
    return sets


def _nearest_among(profiles: Floats, kept: Ints, nearest: Floats) -> Floats:
    """The rows of ``nearest`` for the samples at ``kept``, as if there were no others."""
    bereft = np.zeros(len(profiles), bool)
    others = np.setdiff1d(np.arange(len(profiles)), kept)
    for rows, squared in _squared_distances(profiles, kept, others):
        bereft[rows] = squared.min(axis=1) <= nearest[rows, -1] + _ROUNDING
    among = nearest[:, : len(kept)].copy()
    for rows, squared in _squared_distances(profiles, np.flatnonzero(bereft), kept):
        among[rows] = np.sort(squared)[:, : _NEIGHBOUR + 1]
    return among[kept]


def _squared_distances(
    profiles: Floats, rows: Ints, columns: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """Blocks of ``rows``, each with its distances to the samples at ``columns``."""
    if not (len(rows) and len(columns)):
        return
    centred = profiles - profiles.mean(axis=0, dtype=np.float64)
    lengths, others = np.einsum("ij,ij->i", centred, centred), centred[columns].T
    for block in np.split(rows, range(SAMPLES_PER_BLOCK, len(rows), SAMPLES_PER_BLOCK)):
        squared = -2 * centred[block] @ others
        squared += lengths[block, None] + lengths[columns]
        yield block, squared.clip(0, out=squared)


def _linked(*ends: Ints, count: int) -> Ints:
    links = coo_array((np.ones(len(ends[0])), ends), shape=(count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def _members(group: Ints) -> list[Ints]:
    """The positions in each group of two or more. Negative numbers are no group."""
    order = np.argsort(group, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
    return [rows for rows in parts if len(rows) > 1 and group[rows[0]] >= 0]
