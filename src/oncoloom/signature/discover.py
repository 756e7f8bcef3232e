"""From the rankings to a signature and a panel, each tested on samples that it never saw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.normalise import expressed_logs
from oncoloom.errors import InputError
from oncoloom.models.evaluation import Evaluation
from oncoloom.models.external import external_predictions
from oncoloom.models.finishing import ready_for_new_samples
from oncoloom.models.fold import Fold, SortedCohort
from oncoloom.models.forests import Forest
from oncoloom.models.learners import linear_learner
from oncoloom.models.linear import QuickRidge
from oncoloom.models.linear_model import LinearModel
from oncoloom.models.metrics import metrics_table, ranking_estimate
from oncoloom.models.predictor import Predictor
from oncoloom.models.settings import Procedure
from oncoloom.models.validation import HeldOut, Round, with_pooled
from oncoloom.runtime.workers import Workers
from oncoloom.signature.consensus import choose_size, consensus, rank_matrix, shortest_useful
from oncoloom.signature.differential import differential_table
from oncoloom.signature.importance import COMBINED, Importance
from oncoloom.signature.markers import gene_quality, marked_classes, ranks_in_turn
from oncoloom.signature.panel import PANEL, fit_panels, panel_fold
from oncoloom.signature.profile import signature_table
from oncoloom.signature.signature import Panel, Signature

CONSENSUS = "consensus"
SINGLE_GENES_PER_RANKING = 30
# With one gene the trees differ only in their samples, and a few are as good as many.
_ONE_GENE_FOREST = Forest(trees=16)


@dataclass(frozen=True)
class SignatureSettings:
    """``sizes`` are the list lengths to try; ``adjust`` the covariates of the differential test."""

    sizes: tuple[int, ...]
    panel_genes: int
    adjust: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Search:
    """What every fold's task needs."""

    samples: SortedCohort
    settings: SignatureSettings
    procedure: Procedure
    scheme: str

    def fold(self, round_: Round) -> Fold:
        return Fold(self.samples, round_.split, self.procedure, round_.seed)


@dataclass(frozen=True, eq=False)
class _FoldSignature:
    """What one training fold found alone, and its test samples' predictions at every size."""

    predictions: pd.DataFrame
    size: int
    genes: pd.Index
    panel_size: int

    def rows(self, model: str, size: int) -> pd.DataFrame:
        table = self.predictions
        return table[(table["model"] == model) & (table["n_genes"] == size)]


def discover_signature(
    samples: SortedCohort,
    evaluation: Evaluation,
    importance: Importance,
    differential: pd.DataFrame,
    settings: SignatureSettings,
    workers: Workers,
    *,
    externals: Sequence[LabelledCohort] = (),
    pooled: Sequence[str] = (),
    known: Collection[str] | None = None,
) -> Signature:
    """Choose the list length by cross-validation, intersect the rankings, and fit the panel.

    ``differential`` is the whole cohort's, indexed by gene.
    """
    rankings = importance.table[importance.table["model"] == COMBINED]
    if rankings.empty:
        raise InputError("No model used any gene, so there is none to rank. Remove [signature].")
    cohort, outcome, validation = samples.cohort, evaluation.outcome, evaluation.validation
    procedure = Procedure(evaluation.procedure.normalisation)
    search = _Search(samples, settings, procedure, validation.scheme)
    rounds, by_fold = validation.rounds(cohort, validation.seed), importance.by_fold
    tasks = [(r, rank_matrix(by_fold[by_fold["fold"] == r.fold])) for r in rounds]
    folds = list(workers.map(_test_lists, search, tasks, "List sizes"))
    curves = metrics_table(outcome, pd.concat(f.predictions for f in folds), ranking_only=True)

    ranks = ranks_in_turn(rank_matrix(rankings), differential)
    by_size = {size: consensus(ranks, size, differential["fdr"]) for size in settings.sizes}
    size = choose_size(curves[curves["model"] == CONSENSUS], by_size)
    # That choice has seen every test fold, so the estimate to quote uses each fold's own length.
    held_out = ranking_estimate(outcome, pd.concat(f.rows(CONSENSUS, f.size) for f in folds))
    fold_genes = pd.concat(
        pd.DataFrame({"fold": round_.fold, "gene": fold.genes})
        for round_, fold in zip(rounds, folds, strict=True)
    )

    genes, top = by_size[size].genes, ranks.index[(ranks <= SINGLE_GENES_PER_RANKING).any(axis=1)]
    singles = (search, genes.union(top), marked_classes(differential))
    single = list(workers.map(_test_single_genes, singles, rounds, "Single genes"))
    qualities, rocs = zip(*single, strict=True)
    panel = _panel(search, folds, validation.seed, externals, pooled)
    table = signature_table(
        cohort,
        genes,
        differential=differential,
        ranks=ranks,
        selected_in_folds=fold_genes["gene"].value_counts() / len(rounds),
        alone=pd.concat(qualities, axis=1).mean(axis=1),
        panel_genes=panel.predictor.normaliser.genes,
        externals=externals,
        known=known,
    )
    return Signature(
        outcome=outcome,
        table=table,
        normalisation=procedure.normalisation,
        consensus=by_size[size],
        size=size,
        sizes=settings.sizes,
        importance=importance,
        ranks=ranks,
        size_curves=curves.drop(columns="within"),
        held_out=held_out.summary(),
        by_fold=fold_genes,
        single_gene_roc=sum(rocs) / len(rocs) if rocs[0].size else None,
        panel=panel,
    )


def _test_lists(search: _Search, task: tuple[Round, pd.DataFrame]) -> _FoldSignature:
    (round_, ranks), settings, samples = task, search.settings, search.samples
    fold, test = search.fold(round_), HeldOut.in_round(samples.cohort, search.scheme, round_)
    training = samples.cohort.subset(round_.split.train)
    logged = expressed_logs(training)
    panels = fit_panels(samples, round_.split.train, logged, settings.panel_genes, round_.seed)
    differential = differential_table(training, settings.adjust, logged)
    ranks = ranks_in_turn(ranks, differential)
    signatures = {size: consensus(ranks, size, differential["fdr"]) for size in settings.sizes}
    # The lists are judged by their ranking alone, for which any rule will do.
    learner, rule, frames = linear_learner(fold.outcome), panels.by_size[panels.size].rule, []
    for size, signature in signatures.items():
        lists = {name: ranks.index[ranks[name] <= size] for name in ranks}
        for name, genes in {**lists, CONSENSUS: signature.genes}.items():
            estimates = fold.outcome.link(fold.test_scores(learner, fold.positions(genes)))
            frames.append(test.predictions(name, size, estimates, rule))
    for size, panel in panels.by_size.items():
        estimates = panel.estimates(panel_fold(samples, round_.split, panel.normaliser.genes).test)
        frames.append(test.predictions(PANEL, size, estimates, panel.rule))
    size = shortest_useful(signatures)
    return _FoldSignature(pd.concat(frames), size, signatures[size].genes, panels.size)


def _test_single_genes(
    shared: tuple[_Search, pd.Index, pd.Series], round_: Round
) -> tuple[pd.Series, pd.DataFrame]:
    """Each gene's ranking metric on the test samples, and its ROC curve if there is one."""
    search, genes, marks = shared
    fold, observed = search.fold(round_), search.samples.cohort.observed[round_.split.test]
    # Classes can differ in more than a gene's mean. For other outcomes, one gene's trees overfit.
    has_classes = fold.outcome.balanced_groups(fold.observed).any()
    learner = _ONE_GENE_FOREST if has_classes else QuickRidge()
    scores = {gene: fold.test_scores(learner, fold.positions(pd.Index([gene]))) for gene in genes}
    quality = {
        gene: gene_quality(fold.outcome, one, observed, marks.get(gene))
        for gene, one in scores.items()
    }
    curves = {gene: fold.outcome.roc(one, observed) for gene, one in scores.items()}
    return pd.Series(quality), pd.DataFrame({g: c for g, c in curves.items() if c is not None})


def _panel(
    search: _Search,
    folds: Sequence[_FoldSignature],
    seed: int,
    externals: Sequence[LabelledCohort],
    pooled: Sequence[str],
) -> Panel:
    samples, outcome = search.samples, search.samples.cohort.outcome
    everyone, logged = np.arange(len(samples.patient)), expressed_logs(samples.cohort)
    panels = fit_panels(samples, everyone, logged, search.settings.panel_genes, seed)
    chosen = {PANEL: panels.by_size[panels.size]}
    predictor = ready_for_new_samples(chosen, samples, {PANEL: panels.held_out})[PANEL]
    frames = [fold.rows(PANEL, fold.panel_size).assign(n_genes=panels.size) for fold in folds]
    untested = []
    for external in externals:
        try:
            scores = predictor.predict(external, any_scale=True)
        except InputError:  # it lacks the panel's genes, which only shows once those are chosen
            untested.append(external.name)
            continue
        frames.append(external_predictions(external, predictor, PANEL, seed, scores))
    predictions = with_pooled(pd.concat(frames), tuple(pooled))
    return Panel(
        predictor=predictor,
        weights=_weights(predictor),
        predictions=predictions,
        metrics=metrics_table(outcome, predictions),
        untested_in=tuple(untested),
    )


def _weights(panel: Predictor) -> pd.DataFrame:
    """A row for each gene or, where the score has an output for each class, each gene and class."""
    (member,), genes = panel.members, panel.normaliser.genes
    assert isinstance(member.model, LinearModel)
    weights = member.model.weights.reshape(len(genes), -1) * member.calibration.slope
    columns = {"gene": genes.repeat(weights.shape[1])}
    if weights.shape[1] > 1:
        columns["class"] = np.tile(panel.outcome.strata_names, len(genes))
    direction = np.where(weights.ravel() > 0, "up", "down")
    return pd.DataFrame(columns | {"direction": direction, "weight": weights.ravel()})
