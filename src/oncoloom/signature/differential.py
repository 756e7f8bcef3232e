"""How each gene goes with the outcome on its own: differential expression."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.cohort.cohort import LabelledCohort, Unit
from oncoloom.cohort.merge import SOURCE
from oncoloom.cohort.normalise import expressed_logs
from oncoloom.cohort.sources import (
    centred_within_sources,
    measured_by,
    source_codes,
    within_sources,
)
from oncoloom.display import Displayed, View
from oncoloom.errors import InputError
from oncoloom.outcomes.outcome import Outcome
from oncoloom.signature.components import principal_components
from oncoloom.signature.markers import in_turn, markers_table
from oncoloom.stats.fdr import benjamini_hochberg

_HEATMAP_GENES, _HEATMAP_SAMPLES = 50, 600


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Differential(Displayed):
    """The test of every expressed gene, and two views of the samples on the top genes.

    Attributes:
        table: ``gene``, ``difference``, ``statistic``, ``p`` and ``fdr``, most extreme first, then
            the statistic by which models rank the genes. With several classes, ``class`` is the
            one that the gene marks, and the classes take turns.
        components: The first two principal components on the top genes, with each sample's class
            or stratum as ``label``.
        top_levels: Log expression of the top genes in each direction, in up to 600 samples.
        strata: The class or stratum of each of those samples.
        confounders: Every sample's value in the columns that figures can be coloured by.
    """

    outcome: Outcome
    unit: Unit
    adjust: tuple[str, ...]
    table: pd.DataFrame
    components: pd.DataFrame
    top_levels: pd.DataFrame
    strata: pd.Series
    confounders: pd.DataFrame

    def _view(self) -> View:
        passed = f"{(self.table['fdr'] < 0.05).sum():,} of {len(self.table):,} genes"
        title = f"Differential expression for {self.outcome}: {passed} at an FDR below 0.05"
        return View(title, table=self.table)

    @property
    def markers(self) -> pd.DataFrame | None:
        """The best markers of each of several classes. None for other kinds of outcome."""
        if "class" not in self.table:
            return None
        return markers_table(self.table.set_index("gene"), self.outcome.strata_names)


def differential_table(
    cohort: LabelledCohort, adjust: Sequence[str] = (), logged: pd.DataFrame | None = None
) -> pd.DataFrame:
    """``difference``, ``statistic``, ``p`` and ``fdr`` of each expressed gene, most extreme first.

    For two classes the difference is a log2 fold change, unless the unit is ``scaled``. A patient's
    samples are paired, and ``adjust`` names covariates in the sample table. ``logged`` is the
    cohort's `expressed_logs`, if the caller has them.
    """
    return _tested(cohort, expressed_logs(cohort) if logged is None else logged, adjust)[0]


def differential_expression(
    cohort: LabelledCohort,
    adjust: Sequence[str],
    sizes: Sequence[int],
    confounders: Sequence[str] = (),
) -> Differential:
    """Test every gene. ``sizes`` are the numbers of top genes to take principal components of."""
    outcome, logged = cohort.outcome, expressed_logs(cohort)
    table, by_source = _tested(cohort, logged, adjust)
    logged = logged[table.index]
    logged = logged.fillna(logged.mean()) if logged.isna().any(axis=None) else logged
    screened = centred_within_sources(cohort, logged) if by_source else logged
    everyone = np.ones((1, len(logged)), bool)
    priority, p = outcome.screen(screened.to_numpy(), cohort.observed[None], everyone)
    table = table.assign(**dict(zip(outcome.screen_columns, (priority[0], p[0]), strict=True)))
    order = table.index[np.argsort(-priority[0], kind="stable")]
    components = principal_components(logged, order, [*sizes, len(order)])
    large = order[table.loc[order, "difference"].abs() > outcome.large_difference]
    step = -(-len(logged) // _HEATMAP_SAMPLES)
    return Differential(
        outcome=outcome,
        unit=cohort.unit,
        adjust=tuple(dict.fromkeys([*adjust, *[SOURCE] * by_source])),
        table=table.reset_index(),
        components=components.assign(label=components["sample"].map(cohort.strata)),
        top_levels=logged[_both_directions(table.loc[large, "difference"])].iloc[::step],
        strata=cohort.strata.iloc[::step],
        confounders=cohort.samples[list(confounders)],
    )


def _both_directions(difference: pd.Series) -> pd.Index:
    """The first genes of each sign, in equal numbers as far as there are enough."""
    place_in_direction = difference.groupby(difference > 0).cumcount()
    return place_in_direction.sort_values(kind="stable").index[:_HEATMAP_GENES]


def _tested(
    cohort: LabelledCohort, logged: pd.DataFrame, adjust: Sequence[str]
) -> tuple[pd.DataFrame, bool]:
    """The table, and whether the genes could be tested within the sources."""
    table = _within_sources(cohort, logged, adjust) if cohort.sources else None
    by_source = table is not None
    if table is None:
        table = cohort.outcome.differential(
            logged, cohort.observed, cohort.patient, cohort.samples[list(adjust)], moderated=True
        )
    table = table.rename_axis("gene").sort_index()
    table = table.sort_values("statistic", key=abs, ascending=False, kind="stable")
    return table.loc[in_turn(table.index, table)], by_source


def _within_sources(
    cohort: LabelledCohort, logged: pd.DataFrame, adjust: Sequence[str]
) -> pd.DataFrame | None:
    """Each gene in the sources that have it. Genes whose sources allow no test are left out."""
    outcome, source, tables = cohort.outcome, source_codes(cohort), []
    logged, classes = (
        centred_within_sources(cohort, logged),
        outcome.balanced_groups(cohort.observed),
    )
    covariates = within_sources(cohort, cohort.samples[list(adjust)])
    measured = measured_by(cohort, logged.columns).T
    patterns, pattern_of = np.unique(measured, axis=0, return_inverse=True)
    for place, present in enumerate(patterns):
        rows = present[source]
        if set(classes[rows]) == set(classes):
            values = logged.loc[rows, pattern_of.ravel() == place]
            given = cohort.observed[rows], cohort.patient[rows], covariates[rows]
            with suppress(InputError):
                tables.append(outcome.differential(values, *given, moderated=True))
    if len(tables) < 2:
        return next(iter(tables), None)
    table = pd.concat(tables)
    return table.assign(fdr=benjamini_hochberg(table["p"].to_numpy()))
