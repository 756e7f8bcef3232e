"""A trained predictor: it scores any sample alone, and says how far the sample can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.classify.calibration import Calibration
from oncoloom.classify.normaliser import Normaliser
from oncoloom.classify.protocol import Model, ModelInput
from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.normalise import varying_samples
from oncoloom.errors import InputError, quote_some
from oncoloom.stats.design import ColumnCoding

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
            ``genes_missing`` and ``unlike_training``. A sample without a score has NaN.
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

    def __repr__(self) -> str:
        models = " + ".join(member.name for member in self.members)
        negative, positive = self.classes
        return f"Predictor({models}: {positive} from {self.threshold:.3f}, else {negative})"

    @property
    def columns(self) -> Ints:
        """Positions among the normaliser's genes of those that the members read."""
        return np.unique(np.concatenate([member.model.columns for member in self.members]))

    @property
    def codings(self) -> tuple[ColumnCoding, ...]:
        """How the members read columns of the sample table."""
        return tuple({c.name: c for member in self.members for c in member.model.codings}.values())

    def probability(self, inputs: ModelInput) -> Floats:
        """The probability of the positive class, for samples that are already normalised."""
        return sum((m.probability(inputs) for m in self.members), np.zeros(1)) / len(self.members)

    def predict(self, cohort: Cohort) -> Prediction:
        """Score each sample. One with too few genes, or with one value for all, gets no score.

        Raises `InputError` if that leaves none, or if covariates are not given.
        """
        if absent := [coding.name for coding in self.codings if coding.name not in cohort.samples]:
            raise InputError(
                f"The predictor uses the columns {quote_some(absent)} beside expression. "
                "Give a sample table that has them (--samples); gaps in them are allowed."
            )
        genes, read = self.normaliser.genes, self.normaliser.genes[self.columns]
        least = LEAST_SHARE_OF_PANEL if self.normaliser.method == "centre" else LEAST_SHARE_OF_GENES
        usable = scorable(cohort, genes, least) & scorable(cohort, read, least)
        inputs = self.normaliser.apply(cohort)
        probability = pd.Series(self.probability(inputs))
        predicted = pd.Series(np.array(self.classes)[(probability >= self.threshold) * 1])
        table = {
            "sample": cohort.expression.index,
            "probability": probability.where(usable),
            "predicted": predicted.where(usable),
            "genes_missing": len(read) - _measured(cohort, read),
            "unlike_training": ~usable
            | (self.normaliser.distances(inputs) > self.normaliser.reach),
        }
        return Prediction(pd.DataFrame(table), tuple(read.difference(cohort.expression.columns)))


def scorable(cohort: Cohort, genes: pd.Index, least: float = LEAST_SHARE_OF_GENES) -> Bools:
    """Mark the samples that vary and have enough of the genes. An `InputError` if none has."""
    measured = _measured(cohort, genes)
    if measured.max() < least * len(genes):
        raise InputError(
            f"{cohort.name} has values for {measured.max():,} of the {len(genes):,} genes that the "
            f"predictor uses, and needs {least:.0%}. The predictor has {quote_some(genes, 3)}; the "
            f"file has {quote_some(cohort.expression.columns, 3)}. Give the whole transcriptome "
            "with human gene ids or, for the panel's genes alone, use the model `panel`."
        )
    return (measured >= least * len(genes)) & varying_samples(cohort)


def _measured(cohort: Cohort, genes: pd.Index) -> Ints:
    known = ~np.isnan(cohort.expression.to_numpy())
    return np.asarray(known.sum(axis=1, where=cohort.expression.columns.isin(genes)))
