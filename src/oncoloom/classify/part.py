"""One training part, made ready: its normaliser, its inner splits and its gene rankings.

This is the only door between a cohort and the learners. It is given training samples and nothing
else, so nothing behind it can see a test sample.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.classify.normaliser import fit_on_expressed
from oncoloom.classify.protocol import ModelInput, TrainingSet
from oncoloom.classify.settings import Procedure
from oncoloom.classify.splits import Split, k_fold
from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.normalise import log_expression
from oncoloom.stats.fdr import benjamini_hochberg
from oncoloom.stats.kruskal import kruskal_p, kruskal_wallis

INNER_FOLDS = 3


def labels_and_patients(cohort: LabelledCohort) -> tuple[Bools, Ints]:
    """The labels as an array, and as integers the patients that no split may divide."""
    patient = cohort.patient.map(lambda name: cohort.kin.get(name, name))
    return cohort.label.to_numpy(bool), pd.factorize(patient, sort=True)[0]


def inner_splits(training: LabelledCohort, seed: int) -> list[Split]:
    """The splits within a training part on which it tunes, calibrates and chooses."""
    return k_fold(*labels_and_patients(training), INNER_FOLDS, seed)


def class_weights(label: Bools) -> Floats:
    """Sample weights with mean one that give both classes the same total."""
    share = float(label.mean())
    return np.where(label, 0.5 / share, 0.5 / (1 - share))


def on_given_genes(training: LabelledCohort, inputs: ModelInput, genes: pd.Index) -> TrainingSet:
    """A class-weighted training set on genes that were chosen elsewhere from the same samples."""
    label, patient = labels_and_patients(training)
    chosen = np.sort(inputs.genes.get_indexer(genes))
    return TrainingSet(inputs, chosen, label, class_weights(label), patient, ())


@dataclass(frozen=True, eq=False)
class InnerFold:
    """An inner training set, and the samples that it left out."""

    training: TrainingSet
    held_out: ModelInput
    rows: Ints


class TrainingPart:
    """Ranks the genes on the whole part, and anew on each inner training set."""

    def __init__(self, training: LabelledCohort, procedure: Procedure, seed: int) -> None:
        self.procedure, self.seed = procedure, seed
        self.label, self._patient = labels_and_patients(training)
        self.normaliser, self.inputs = fit_on_expressed(procedure.normalisation, training)
        self._splits = inner_splits(training, seed)
        self.held_out = [self.inputs.subset(split.test) for split in self._splits]
        everyone = np.arange(len(self.label))
        masks = np.array([np.isin(everyone, s.train) for s in self._splits] + [everyone >= 0])
        values = self.inputs.expression(np.arange(len(self.inputs.genes)))
        self._rankings = [
            self._ranking(statistics, training, mask)
            for statistics, mask in zip(
                kruskal_wallis(values, self.label, masks), masks, strict=True
            )
        ]

    def _ranking(self, statistics: Floats, training: LabelledCohort, mask: Bools) -> Ints:
        """Genes that pass the cut-offs, best first. If none does, the best one stands in."""
        passes = np.ones(len(statistics), bool)
        if self.procedure.fdr is not None:
            passes &= benjamini_hochberg(kruskal_p(statistics)) <= self.procedure.fdr
        if self.procedure.fold_change is not None:
            logged = log_expression(training).loc[mask, self.inputs.genes]
            difference = logged[self.label[mask]].mean() - logged[~self.label[mask]].mean()
            passes &= difference.abs().to_numpy() >= np.log2(self.procedure.fold_change)
        order = np.argsort(-statistics, kind="stable")
        return order[passes[order]] if passes.any() else order[:1]

    def whole(self, genes: int) -> TrainingSet:
        """The part with its ``genes`` best genes."""
        return self._training_set(np.arange(len(self.label)), self._rankings[-1][:genes])

    def inner_folds(self, genes: int) -> list[InnerFold]:
        """The inner folds, each with the ``genes`` best genes of its own samples."""
        return [
            InnerFold(self._training_set(train, ranking[:genes]), held_out, test)
            for (train, test), held_out, ranking in zip(
                self._splits, self.held_out, self._rankings[:-1], strict=True
            )
        ]

    def _training_set(self, rows: Ints, chosen: Ints) -> TrainingSet:
        if self.procedure.balance == "undersample":
            shuffled = np.random.default_rng(self.seed).permutation(rows)
            classes = [shuffled[self.label[shuffled] == side] for side in (False, True)]
            rows = np.sort(np.concatenate([c[: min(map(len, classes))] for c in classes]))
        label = self.label[rows]
        weight = class_weights(label) if self.procedure.balance == "weights" else np.ones(len(rows))
        inputs, covariates = self.inputs.subset(rows), self.procedure.covariates
        return TrainingSet(inputs, np.sort(chosen), label, weight, self._patient[rows], covariates)
