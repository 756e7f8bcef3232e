"""Whether a model carries from some groups to another, and what the groups do to expression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oncoloom.audit.association import (
    MOST_GROUPS,
    Association,
    leading_output,
    leans_high,
    targets_of,
)
from oncoloom.audit.confounders import results_by_group
from oncoloom.audit.nulls import mean_over_folds, quick_quality
from oncoloom.cohort.aligned import aligned_logs
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.normalise import log_expression
from oncoloom.models.fold import Fold, SortedCohort
from oncoloom.models.learners import linear_learner
from oncoloom.models.metrics import metrics_table
from oncoloom.models.normaliser import Normalisation
from oncoloom.models.rounds import run_rounds
from oncoloom.models.settings import Candidate, Procedure
from oncoloom.models.splits import INNER_FOLDS, Split, k_fold
from oncoloom.models.validation import LEAVE_OUT, HeldOut, Round
from oncoloom.outcomes.two_classes import TwoClasses
from oncoloom.runtime.workers import Workers
from oncoloom.stats.differential import regress_features

_FEWEST_IN_GROUP = 5
_SIDES = TwoClasses(("low side", "high side"))


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The linear model's predictions for groups that it was trained without, and their metrics."""

    predictions: pd.DataFrame
    metrics: pd.DataFrame
    by_group: pd.DataFrame


@dataclass(frozen=True, eq=False)
class AcrossGroups:
    """One confounder's hold on the models and the genes.

    Attributes:
        left_out: None where no group can be left out.
        visible: From `visible_in_expression`.
        follows: From `genes_that_follow`, for the signature's genes if there are any.
    """

    association: Association
    left_out: LeftOut | None
    visible: dict[str, float]
    follows: pd.Series | None


def across_groups(
    cohort: LabelledCohort,
    association: Association,
    signature: Sequence[str],
    *,
    genes: int,
    procedure: Procedure,
    seed: int,
    workers: Workers,
) -> AcrossGroups:
    """Leave each group out of a model on the top ``genes``, and look for the groups' trace."""
    rows, left_out = leave_groups_out(cohort, association, genes, procedure, seed, workers), None
    if rows is not None:
        rows["left_out"] = f"{association.name}: " + rows["sample"].map(association.groups)
        metrics = metrics_table(cohort.outcome, rows).assign(within=association.name)
        left_out = LeftOut(rows, metrics, results_by_group(cohort.outcome, rows, association))
    return AcrossGroups(
        association,
        left_out,
        visible_in_expression(cohort, association, procedure.normalisation, seed, workers),
        genes_that_follow(cohort, association, signature) if signature else None,
    )


def leave_groups_out(
    cohort: LabelledCohort,
    association: Association,
    genes: int,
    procedure: Procedure,
    seed: int,
    workers: Workers,
) -> pd.DataFrame | None:
    """Predictions for each group from the linear model trained on the other groups.

    A group is passed over if it is tiny, or if the others cannot train a model. None if all are.
    """
    observed, patient = cohort.observed, cohort.patient_codes
    rounds = []
    for fold, group in enumerate(association.counts.index[:MOST_GROUPS], start=1):
        test = np.flatnonzero(association.groups == group)
        train = np.flatnonzero(~np.isin(patient, patient[test]))
        can_train = cohort.outcome.most_folds(observed[train], patient[train]) >= INNER_FOLDS
        if can_train and len(test) >= _FEWEST_IN_GROUP:
            rounds.append(Round(Split(train, test), seed, fold))
    if not rounds:
        return None
    plain, model = (
        replace(procedure, tune=0, covariates=()),
        Candidate(linear_learner(cohort.outcome), genes),
    )
    results = run_rounds(
        SortedCohort.of(cohort), rounds, [model], plain, workers, f"Leaving out {association.name}"
    )
    used = min(genes, max(len(result.normaliser.genes) for result in results))
    frames = [
        HeldOut.in_round(cohort, LEAVE_OUT, result.round).predictions(
            model.learner.name, used, result.final_estimates, result.final_rule
        )
        for result in results
    ]
    return pd.concat(frames, ignore_index=True)


def visible_in_expression(
    cohort: LabelledCohort,
    association: Association,
    normalisation: Normalisation,
    seed: int,
    workers: Workers,
) -> dict[str, float]:
    """For each stratum that allows it, the AUROC of telling the groups apart by expression.

    The groups are taken as two sides, those whose outcome lies above the cohort's and the rest:
    that is the contrast that a model could mistake for the outcome.
    """
    groups, patient, areas = association.groups, cohort.patient_codes, {}
    side = leans_high(cohort, groups)[leading_output(cohort, groups)].to_numpy(bool)
    by_side = replace(cohort, outcome=_SIDES, observed=side)
    for name in cohort.outcome.strata_names:
        rows = np.flatnonzero(cohort.strata == name)
        if _SIDES.most_folds(side[rows], patient[rows]) >= _FEWEST_IN_GROUP:
            shared = SortedCohort.of(by_side.subset(rows)), Procedure(normalisation, "none")
            splits = k_fold(side[rows] * 1, patient[rows], _FEWEST_IN_GROUP, seed)
            title = f"{association.name} within {name}"
            by_fold = list(workers.map(_told_apart, shared, splits, title, threads=True))
            areas[name] = float(mean_over_folds(by_fold, _SIDES.ranking.chance)[0])
    return areas


def _told_apart(shared: tuple[SortedCohort, Procedure], split: Split) -> list[float]:
    fold = Fold(shared[0], split, shared[1])
    return [quick_quality(fold, shared[0].cohort.observed, np.arange(len(fold.genes)))]


def genes_that_follow(
    cohort: LabelledCohort, association: Association, genes: Sequence[str]
) -> pd.Series | None:
    """Whether each gene follows the confounder. None where that cannot be told from the outcome.

    A gene follows it if, at the same outcome, it differs between the two sides (FDR 0.05) in the
    direction in which it differs with the outcome, and by at least half as much. Of several
    classes, a gene is judged by the one that it marks best.
    """
    sides = leans_high(cohort, association.groups)
    logged = aligned_logs(cohort, log_expression(cohort)[list(genes)])
    separable = (sides.groupby(cohort.strata).nunique() == 2).any()
    if not separable.any():
        return None
    # The targets of several classes sum to one, so the last adds nothing.
    targets = pd.DataFrame(targets_of(cohort), logged.index).add_prefix("outcome ")
    held_fixed = targets.iloc[:, : max(1, targets.shape[1] - 1)]
    marks, follows = [], np.zeros((sides.shape[1], len(genes)), bool)
    for output, high in enumerate(cohort.outcome.sides(cohort.observed).T):
        by_outcome = regress_features(logged, pd.Series(high, logged.index), patient=cohort.patient)
        marks.append(by_outcome["statistic"].abs().fillna(0))
        if separable[output]:
            by_side = regress_features(
                logged, sides[output], patient=cohort.patient, covariates=held_fixed
            )
            share = by_side["difference"] / by_outcome["difference"]
            follows[output] = (by_side["fdr"] <= 0.05) & (share >= 0.5)
    return pd.Series(follows[np.argmax(marks, axis=0), np.arange(len(genes))], logged.columns)
