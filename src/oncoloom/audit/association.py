"""How closely a column of the sample table follows the label."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2

from oncoloom.cohort.cohort import LabelledCohort

MISSING, _QUARTILE = "(missing)", "quartile "
MOST_GROUPS = 40
# At this V, half of what the cohort could say about the classes lies between the groups.
_MOSTLY_CONFOUNDED = 0.5**0.5
_STRONG, _SURE = 0.5, 0.001
_ABOUT_THE_PHENOTYPE = re.compile(r"(?i)(sample|tissue).?type|label|class|condition|phenotype")


def groups_of(column: pd.Series) -> pd.Series:
    """A column as named groups. Measurements are cut into quartiles; gaps form a group."""
    known = column.dropna()
    if not pd.api.types.is_numeric_dtype(column):
        names = known.groupby(known.astype(str).str.casefold()).transform("min")
    elif known.nunique() > min(MOST_GROUPS, max(len(known) // 2, 4)) or (known % 1 != 0).any():
        names = _QUARTILE + pd.qcut(known, 4, duplicates="drop").astype(str)
    else:
        names = known.astype(int)
    return names.astype(str).reindex(column.index, fill_value=MISSING).rename(column.name)


@dataclass(frozen=True, eq=False)
class Association:
    """Groups against classes.

    Attributes:
        counts: Groups x (negative, positive), largest group first.
        strength: Cramér's V, from 0 for none to 1 where no group holds both classes.
        p: From the chi-squared test, with each patient counted once for each class and group.
    """

    groups: pd.Series
    counts: pd.DataFrame
    strength: float
    p: float

    @property
    def name(self) -> str:
        """The column."""
        return str(self.groups.name)

    @property
    def described(self) -> str:
        """The column, with a word if its groups are not its own values."""
        return self.name + " (in quartiles)" * bool(self.counts.index.str.match(_QUARTILE).any())

    @property
    def mixed(self) -> pd.Index:
        """The groups that hold both classes."""
        return self.counts.index[self.counts.min(axis=1) > 0]

    @property
    def mostly_confounded(self) -> bool:
        """Whether a figure over all samples says more about the groups than about the classes."""
        return self.strength >= _MOSTLY_CONFOUNDED and self.p < 0.05

    @property
    def leans_positive(self) -> pd.Series:
        """For each sample, whether its group holds more than its share of the positive class."""
        share = self.counts[True] / self.counts.sum(axis=1)
        return self.groups.map(share > self.counts[True].sum() / len(self.groups))


def associate(cohort: LabelledCohort, column: str) -> Association:
    """The association of one column with the label."""
    groups = groups_of(cohort.samples[column])
    counts = pd.crosstab(groups, cohort.label)
    counts = counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    once = pd.DataFrame({"g": groups, "y": cohort.label, "p": cohort.patient}).drop_duplicates()
    statistic = len(once) * _share_between(pd.crosstab(once["g"], once["y"]))
    p = float(chi2.sf(statistic, len(counts) - 1)) if len(counts) > 1 else 1.0
    return Association(groups, counts, float(np.sqrt(_share_between(counts))), p)


def _share_between(counts: pd.DataFrame) -> float:
    """The share of the label's variance that lies between the groups, which is V squared."""
    within = (counts.prod(axis=1) / counts.sum(axis=1)).sum()
    return max(0.0, float(1 - within * counts.to_numpy().sum() / counts.sum().prod()))


def undeclared_predictors(cohort: LabelledCohort, declared: Collection[str]) -> list[Association]:
    """Other columns with few values that predict the label strongly, strongest first."""
    most = min(MOST_GROUPS, len(cohort.label) // 5)
    found = [
        associate(cohort, str(name))
        for name, column in cohort.samples.items()
        if name not in declared and 1 < column.nunique() <= most
    ]
    strong = [a for a in found if a.strength >= _STRONG and a.p < _SURE and not _restates_label(a)]
    return sorted(strong, key=lambda association: -association.strength)


def _restates_label(association: Association) -> bool:
    """A column such as ``sample_type``. One called ``batch`` that fits as well is worth a word."""
    return association.mixed.empty and bool(_ABOUT_THE_PHENOTYPE.search(association.name))
