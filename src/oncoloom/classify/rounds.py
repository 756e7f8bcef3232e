"""Runs the whole procedure on each of several splits, in parallel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.classify.fitting import Fit, choose_final, fit_candidates
from oncoloom.classify.normaliser import Normaliser
from oncoloom.classify.part import TrainingPart
from oncoloom.classify.predictor import Predictor
from oncoloom.classify.protocol import ModelInput
from oncoloom.classify.settings import Candidate, Procedure
from oncoloom.classify.splits import Split
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.runtime.workers import Workers

# Looks at a fit while its inner models and inputs are at hand, and returns what is worth keeping.
Probe: TypeAlias = Callable[[Fit, TrainingPart, ModelInput], Any]


@dataclass(frozen=True, eq=False)
class Round:
    """One split to run. The split of the predictor to keep has no test samples."""

    split: Split
    seed: int
    fold: int


@dataclass(frozen=True, eq=False)
class Tested:
    """A fit, its probabilities for the round's test samples, and what the probe made of it."""

    fit: Fit
    probability: Floats
    probed: Any


@dataclass(frozen=True, eq=False)
class RoundResult:
    """Every candidate of one round, and the choice that its training part made among them."""

    round: Round
    normaliser: Normaliser
    tested: tuple[Tested, ...]
    classes: tuple[str, str]
    final: tuple[Tested, ...]
    final_threshold: float

    def gene_count(self, fit: Fit) -> int:
        """How many genes a candidate is offered in this round."""
        return min(fit.candidate.genes, len(self.normaliser.genes))

    def predictor(self, only: Tested | None = None) -> Predictor:
        """The chosen average, or one candidate alone."""
        chosen = (only,) if only else self.final
        threshold = only.fit.threshold if only else self.final_threshold
        members = tuple(tested.fit.member for tested in chosen)
        return Predictor(self.normaliser, members, threshold, self.classes)


def run_rounds(
    cohort: LabelledCohort,
    rounds: Sequence[Round],
    candidates: Sequence[Candidate],
    procedure: Procedure,
    workers: Workers,
    description: str,
    probe: Probe | None = None,
) -> list[RoundResult]:
    """Fit and test every candidate in every round."""
    # Quick candidates share a task, and so their matrices. Slow ones are spread, the largest first.
    # Those on the networks of the same genes stay together, so that each network is built once.
    by_size = sorted(candidates, key=lambda candidate: -candidate.genes)
    on_networks = [candidate for candidate in by_size if candidate.learner.uses_networks]
    groups = [list(group) for _, group in groupby(on_networks, lambda candidate: candidate.genes)]
    if procedure.tune:
        groups += [[candidate] for candidate in by_size if candidate not in on_networks]
    elif quick := [candidate for candidate in candidates if candidate not in on_networks]:
        groups.append(quick)
    tasks = [(round_, group) for group in groups for round_ in rounds]
    normalisers: dict[Round, Normaliser] = {}
    tested: dict[tuple[Round, Candidate], Tested] = {}
    done = workers.map(_run_task, (cohort, procedure, probe), tasks, description)
    for (normaliser, results), (round_, group) in zip(done, tasks, strict=True):
        normalisers[round_] = normaliser
        tested |= {(round_, c): result for c, result in zip(group, results, strict=True)}
    return [
        _choose(cohort, round_, normalisers[round_], tuple(tested[round_, c] for c in candidates))
        for round_ in rounds
    ]


def _run_task(
    shared: tuple[LabelledCohort, Procedure, Probe | None], task: tuple[Round, list[Candidate]]
) -> tuple[Normaliser, list[Tested]]:
    (cohort, procedure, probe), (round_, candidates) = shared, task
    # With one seed, every fold's trees would try the same genes and agree on their importance.
    seed = int(np.random.default_rng([round_.seed, round_.fold]).integers(2**30))
    part = TrainingPart(cohort.subset(round_.split.train), procedure, seed)
    fits = fit_candidates(part, candidates)
    test = part.normaliser.apply(cohort.subset(round_.split.test))
    return part.normaliser, [
        Tested(
            replace(fit, inner_models=()),
            fit.member.probability(test) if len(test.samples) else fit.inner_probability[:0],
            probe(fit, part, test) if probe else None,
        )
        for fit in fits
    ]


def _choose(
    cohort: LabelledCohort, round_: Round, normaliser: Normaliser, tested: tuple[Tested, ...]
) -> RoundResult:
    by_fit = {result.fit: result for result in tested}
    chosen, threshold = choose_final(list(by_fit), cohort.label.to_numpy(bool)[round_.split.train])
    final = tuple(by_fit[fit] for fit in chosen)
    return RoundResult(round_, normaliser, tested, cohort.classes, final, threshold)
