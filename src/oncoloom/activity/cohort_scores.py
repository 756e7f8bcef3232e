"""From a cohort's expression to its scores, and to their tests against its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oncoloom.activity.association import FDR, Comparison, associate_scores, strongest_distinct
from oncoloom.activity.cell_types import cell_type_named
from oncoloom.activity.scoring import MIN_GENES, ActivityScorer
from oncoloom.activity.sets import KINDS, GeneWeights
from oncoloom.cohort.aligned import aligned_logs
from oncoloom.cohort.cohort import Cohort, LabelledCohort, Note
from oncoloom.cohort.merge import SOURCE
from oncoloom.cohort.normalise import BY_TOTAL, Detection, log_expression, log_scaled, size_factors
from oncoloom.cohort.sources import within_sources
from oncoloom.display import Displayed, View
from oncoloom.errors import InputError
from oncoloom.outcomes.outcome import Outcome

# With two samples, every z-score has the same size.
_FEWEST_FOR_Z_SCORES = 3


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Activity(Displayed):
    """A cohort's scores, and how they go with its outcome.

    Attributes:
        table: As ``activity.tsv``: for each kind, from the highest effect to the lowest.
        strongest: The rows that the figure shows, with the similar sets that each stands for.
        scores: Samples x scored sets.
        left_out: ``kind``, ``name``, ``source`` and ``genes_listed`` of the sets without a score.
        strata: Each sample's class, or group of similar outcome.
        notes: What reading the sets left out.
    """

    outcome: Outcome
    adjust: tuple[str, ...]
    min_genes: int
    table: pd.DataFrame
    strongest: pd.DataFrame
    scores: pd.DataFrame
    left_out: pd.DataFrame
    strata: pd.Series
    notes: tuple[Note, ...] = ()

    def _view(self) -> View:
        passed = f"{(self.table['fdr'] < FDR).sum():,} of {len(self.table):,} scores"
        return View(
            f"Activity for {self.outcome}: {passed} at an FDR below {FDR}", table=self.table
        )


def fit_to_cohort(
    sets: GeneWeights,
    cohort: Cohort,
    min_genes: int = MIN_GENES,
    reference: pd.Series | None = None,
) -> tuple[ActivityScorer, pd.DataFrame]:
    """A scorer on the cohort's expressed genes, and the log expression that it was fitted to."""
    factors = size_factors(cohort, reference)
    levels, expressed = log_scaled(cohort, factors), Detection.of(cohort, factors).expressed(cohort)
    levels = aligned_logs(cohort, levels)
    return ActivityScorer.fit(sets, levels, expressed, min_genes), levels


def score_samples(sets: GeneWeights, cohort: Cohort, min_genes: int = MIN_GENES) -> pd.DataFrame:
    """Samples x the sets that can be scored, with each sample on its own as far as can be.

    Gene sets and cell types use every gene and each library's own total, so the other samples
    matter only where they fill a gap. A regulator's score compares the sample with the others.
    """
    regulators, parts = sets.kinds == "regulator", []
    if not regulators.all():
        levels = log_expression(cohort, BY_TOTAL)
        scorer = ActivityScorer.fit(sets.select(~regulators), levels, min_genes=min_genes)
        parts.append(scorer.score(levels))
    if regulators.any():
        if len(cohort.samples) < _FEWEST_FOR_Z_SCORES:
            raise InputError(
                "A regulator's score compares a sample with the others, so it needs at least "
                f"{_FEWEST_FOR_Z_SCORES} samples, and {cohort.name} has {len(cohort.samples)}. "
                "Add samples that were measured alike, or leave the prior out."
            )
        scorer, levels = fit_to_cohort(sets.select(regulators), cohort, min_genes)
        parts.append(scorer.score(levels))
    scores = pd.concat(parts, axis=1)
    return scores[sets.names.intersection(scores.columns, sort=False)].rename_axis("sample")


def allowed_for(cohort: LabelledCohort, adjust: Sequence[str]) -> tuple[str, ...]:
    """The columns that the tests are adjusted for, which in a pooled cohort include the source."""
    return tuple(dict.fromkeys([*adjust, *[SOURCE] * bool(cohort.sources)]))


def cohort_activity(
    sets: GeneWeights,
    sources: Sequence[str],
    cohort: LabelledCohort,
    adjust: Sequence[str] = (),
    min_genes: int = MIN_GENES,
) -> Activity:
    """Score every sample, and test each kind of score. ``sources`` says where each set is from."""
    scorer, levels = fit_to_cohort(sets, cohort, min_genes)
    scores, tables, strongest = scorer.score(levels), [], []
    listed = pd.DataFrame(
        {"kind": sets.kinds, "name": sets.names, "source": sources, "genes_listed": sets.sizes}
    )
    for kind in KINDS:
        if not len(scored := scorer.sets.of_kind(kind)):
            continue
        # Nothing would be left of a cell type that was adjusted for the cell types.
        columns = [name for name in adjust if kind != "cell_type" or not cell_type_named(name)]
        covariates = within_sources(cohort, cohort.samples[columns])
        comparison = Comparison(cohort.outcome, cohort.observed, cohort.patient, covariates)
        table = associate_scores(scores, scored, levels, comparison)
        tables.append(table.merge(listed, how="left", on=["kind", "name"]))
        strongest.append(strongest_distinct(tables[-1], scored))
    return Activity(
        outcome=cohort.outcome,
        adjust=allowed_for(cohort, adjust),
        min_genes=min_genes,
        table=pd.concat(tables, ignore_index=True),
        strongest=pd.concat(strongest, ignore_index=True),
        scores=scores.rename_axis("sample"),
        left_out=listed[~sets.names.isin(scores.columns)].reset_index(drop=True),
        strata=cohort.strata,
    )
