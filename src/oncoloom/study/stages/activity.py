"""The `[activity]` stage: gene sets, regulators and cell types against the outcome."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from oncoloom.activity.cohort_scores import Activity, allowed_for, cohort_activity, fit_to_cohort
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.report.sections.activity import activity_chapter
from oncoloom.study.activity_sets import ActivityKeys, read_activity_sets
from oncoloom.study.fingerprint import paths_in
from oncoloom.study.stage import Stage, StageContext, Work


def plan(
    keys: ActivityKeys,
    cohort: LabelledCohort,
    cohort_key: str,
    adjust: Sequence[str],
    confounders: Sequence[str],
) -> Stage:
    """Read the sets, and check that each file has some to score and that they can be tested."""
    given = read_activity_sets(keys)
    scorer, levels = fit_to_cohort(given.sets, cohort, keys.min_genes)
    given.check_scored(scorer.sets.names, cohort, keys.min_genes)
    covariates = cohort.samples[list(adjust)]
    cohort.outcome.differential(levels.iloc[:, :1], cohort.observed, cohort.patient, covariates)

    def compute(_: StageContext) -> Activity:
        result = cohort_activity(given.sets, given.sources, cohort, adjust, keys.min_genes)
        return replace(result, notes=given.notes)

    unadjusted = [name for name in confounders if name not in allowed_for(cohort, adjust)]
    return Stage(
        "activity",
        Work(compute, partial(activity_chapter, unadjusted=unadjusted)),
        [cohort_key, keys, adjust, [path.name for path in paths_in(keys)]],
        shown_by=unadjusted,
    )
