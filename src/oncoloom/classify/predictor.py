"""A trained predictor: it scores any sample alone, and says how far the sample can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats, Ints
from oncoloom.classify.calibration import Calibration
from oncoloom.classify.normaliser import Normaliser
from oncoloom.classify.protocol import Model, ModelInput
from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some

LEAST_SHARE_OF_GENES = 0.5
LEAST_SHARE_OF_PANEL = 0.8


@dataclass(frozen=True, eq=False)
class Member:
    """One calibrated model of a predictor."""

    name: str
    model: Model
    calibration: Calibration

    def probability(self, inputs: ModelInput) -> Floats:
        """The probability of the positive class."""
        return self.calibration(self.model.score(inputs))


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a predictor says of some samples.

    Attributes:
        table: ``sample``, ``probability`` (of the positive class), ``predicted`` (a class name),
            ``genes_missing`` and ``unlike_training``.
        missing_genes: The genes that the models read and the file lacks.
    """

    table: pd.DataFrame
    missing_genes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Predictor:
    """The mean probability of its members, and the threshold that turns it into a class.

    Attributes:
        classes: The names of the negative and the positive class.
    """

    normaliser: Normaliser
    members: tuple[Member, ...]
    threshold: float
    classes: tuple[str, str]

    @property
    def columns(self) -> Ints:
        """Positions among the normaliser's genes of those that the members read."""
        return np.unique(np.concatenate([member.model.columns for member in self.members]))

    @property
    def covariates(self) -> tuple[str, ...]:
        """The sample table's columns that the members read."""
        return tuple(dict.fromkeys(c for member in self.members for c in member.model.covariates))

    def probability(self, inputs: ModelInput) -> Floats:
        """The probability of the positive class, for samples that are already normalised."""
        return sum((m.probability(inputs) for m in self.members), np.zeros(1)) / len(self.members)

    def predict(self, cohort: Cohort) -> Prediction:
        """Score each sample. Raises `InputError` where too few genes or no covariates are given."""
        if absent := [name for name in self.covariates if name not in cohort.samples]:
            raise InputError(
                f"The predictor uses the columns {quote_some(absent)} beside expression. "
                "Give a sample table that has them (--samples); gaps in them are allowed."
            )
        genes, columns = self.normaliser.genes, self.columns
        least = LEAST_SHARE_OF_PANEL if self.normaliser.method == "centre" else LEAST_SHARE_OF_GENES
        check_coverage(cohort, genes, least)
        genes_missing = check_coverage(cohort, genes[columns], least)
        inputs = self.normaliser.apply(cohort)
        probability = self.probability(inputs)
        table = {
            "sample": cohort.expression.index,
            "probability": probability,
            "predicted": np.array(self.classes)[(probability >= self.threshold) * 1],
            "genes_missing": genes_missing,
            "unlike_training": self.normaliser.distances(inputs) > self.normaliser.reach,
        }
        missing = genes[columns].difference(cohort.expression.columns)
        return Prediction(pd.DataFrame(table), tuple(missing))


def check_coverage(cohort: Cohort, genes: pd.Index, least: float = LEAST_SHARE_OF_GENES) -> Ints:
    """How many of the genes each sample lacks. Raises `InputError` where that is too many."""
    measured = cohort.expression.notna().loc[:, cohort.expression.columns.isin(genes)].sum(axis=1)
    if measured.min() < least * len(genes):
        raise InputError(
            f"{cohort.name}: sample {measured.idxmin()!r} has values for {measured.min():,.0f} of "
            f"the {len(genes):,} genes that the predictor uses, and needs {least:.0%}. The "
            f"predictor has {quote_some(genes, 3)}; the file has "
            f"{quote_some(cohort.expression.columns, 3)}. Give the whole transcriptome with human "
            "gene ids or, for the panel's genes alone, use the model `panel`."
        )
    return np.asarray(len(genes) - measured)
