"""Tunes, fits and calibrates candidates on one training part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import optuna

from oncoloom.arrays import Bools, Floats
from oncoloom.classify.calibration import Calibration, calibrated_loss, learn_threshold, log_losses
from oncoloom.classify.part import InnerFold, TrainingPart
from oncoloom.classify.predictor import Member
from oncoloom.classify.protocol import Learner, Model, Parameters, TrainingSet, unwatched
from oncoloom.classify.settings import Candidate

# When the classes separate, every loss and its standard error shrink to rounding.
_NEGLIGIBLE_LOSS = 0.01


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate fitted on a training part.

    Attributes:
        inner_models: Its fits on the inner training sets.
        inner_probability: For each training sample, from the inner fit that left it out.
        inner_losses: The log loss of each of those probabilities.
    """

    candidate: Candidate
    member: Member
    parameters: Parameters
    threshold: float
    inner_models: tuple[Model, ...]
    inner_probability: Floats
    inner_losses: Floats


def fit_candidates(part: TrainingPart, candidates: Sequence[Candidate]) -> list[Fit]:
    """Fit each candidate. Those with the same genes share their training sets' matrices."""
    fits = {}
    for genes in dict.fromkeys(candidate.genes for candidate in candidates):
        folds, whole = part.inner_folds(genes), part.whole(genes)
        for place, candidate in enumerate(candidates):
            if candidate.genes == genes:
                fits[place] = _fit(candidate, part, folds, whole)
    return [fits[place] for place in range(len(candidates))]


def _fit(
    candidate: Candidate, part: TrainingPart, folds: list[InnerFold], whole: TrainingSet
) -> Fit:
    learner, seed = candidate.learner, part.seed
    parameters = _tune(learner, part, folds) if part.procedure.tune else {}
    inner_models = tuple(
        learner.fit(fold.training, parameters, seed + number, unwatched)
        for number, fold in enumerate(folds, start=1)
    )
    scores = np.empty(len(part.label))
    for fold, model in zip(folds, inner_models, strict=True):
        scores[fold.rows] = model.score(fold.held_out)
    calibration = Calibration.fit(scores, part.label)
    probability = calibration(scores)
    return Fit(
        candidate,
        Member(learner.name, learner.fit(whole, parameters, seed, unwatched), calibration),
        parameters,
        learn_threshold(probability, part.label),
        inner_models,
        probability,
        log_losses(probability, part.label),
    )


def _tune(learner: Learner, part: TrainingPart, folds: list[InnerFold]) -> Parameters:
    """The settings of lowest inner log loss. The defaults are the first trial.

    A trial is abandoned once it trails the median: after an inner fold or, for a learner that is
    tuned on one fold only, whenever it reports.
    """
    tried: list[Parameters] = []

    def objective(trial: optuna.Trial) -> float:
        def watch(step: int, loss: float) -> None:
            trial.report(loss, step)
            if trial.should_prune():
                raise optuna.TrialPruned

        tried.append(learner.suggest(trial) if tried else {})
        losses: list[float] = []
        for step, fold in enumerate(folds[:1] if learner.uses_networks else folds):
            if losses:
                watch(step, float(np.mean(losses)))
            scores = learner.fit(fold.training, tried[-1], part.seed, watch).score(fold.held_out)
            losses.append(calibrated_loss(scores, part.label[fold.rows]))
        return float(np.mean(losses))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=part.seed, n_startup_trials=5),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(objective, part.procedure.tune)
    return tried[study.best_trial.number]


def best_of_each_learner(fits: Sequence[Fit]) -> list[Fit]:
    """Each learner, baselines aside, at its number of genes of lowest inner loss; best first."""
    best: dict[str, Fit] = {}
    for fit in sorted(fits, key=lambda fit: float(fit.inner_losses.mean())):
        if not fit.candidate.baseline:
            best.setdefault(fit.member.name, fit)
    return list(best.values())


def choose_final(fits: Sequence[Fit], label: Bools) -> tuple[list[Fit], float]:
    """The fits to average, and their threshold.

    Takes every learner within one standard error, or 0.01, of the lowest inner log loss: the data
    cannot tell those apart, and their average is steadier than whichever happened to win.
    """
    ranked = best_of_each_learner(fits)
    best = ranked[0].inner_losses
    limit = best.mean() + max(best.std(ddof=1) / np.sqrt(len(best)), _NEGLIGIBLE_LOSS)
    chosen = [fit for fit in ranked if fit.inner_losses.mean() <= limit]
    probability = np.mean([fit.inner_probability for fit in chosen], axis=0)
    return chosen, learn_threshold(probability, label)
