"""Turns log expression into model input, one sample at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats, Ints
from oncoloom.cohort.cohort import Cohort, Unit
from oncoloom.cohort.normalise import BY_TOTAL, log_expression, size_reference
from oncoloom.models.factors import GeneFactors
from oncoloom.models.layer_scale import LayerScale
from oncoloom.models.platform import Platform
from oncoloom.models.protocol import ModelInput
from oncoloom.stats.gaps import blocks_with_same_gaps
from oncoloom.stats.ranks import percentiles_among

Normalisation = Literal["rank", "log", "centre"]

# Added before the log, as a share of the sample's mean, so that depth and unit cancel.
_CENTRING_FLOOR = 0.001


@dataclass(frozen=True, eq=False)
class Normaliser:
    """A fixed gene set, and how a sample's values on it become comparable with any other's.

    ``rank`` gives each gene its percentile within the sample, which no change of scale alters.
    ``log`` keeps log expression. ``centre`` subtracts the mean log value of the genes themselves,
    for panels that are measured alone. A missing gene is imputed or, without ``factors``,
    takes its training mean.

    Attributes:
        mean: Each gene's normalised value, averaged over the training samples.
        reach: The distance from ``mean`` beyond which a sample is unlike the training samples.
        reference: What the size factors of ``log`` are taken against.
        factors: How the genes moved together in training.
        platform: For a normaliser that was adapted, the platform whose samples it maps to the
            training means and spreads.
        layers: The same for each further layer.
    """

    method: Normalisation
    genes: pd.Index
    mean: Floats
    reach: float = np.inf
    reference: pd.Series = field(default_factory=BY_TOTAL.copy)
    factors: GeneFactors | None = None
    platform: Platform | None = None
    layers: tuple[LayerScale, ...] = ()

    @classmethod
    def fit(
        cls,
        method: Normalisation,
        genes: pd.Index,
        cohort: Cohort,
        rows: Ints | None = None,
        order: Ints | None = None,
    ) -> tuple[Self, ModelInput]:
        """Learn the genes' means from the training samples, and normalise those as in `apply`."""
        rows = np.arange(len(cohort.samples)) if rows is None else rows
        unfitted = cls.unfitted(method, genes, cohort, rows)
        values = unfitted._normalised(cohort, rows, order)
        known = ~np.isnan(values)
        mean = values.sum(axis=0, where=known, dtype=np.float64) / known.sum(axis=0).clip(1)
        fitted = replace(unfitted, mean=mean.astype(np.float32))
        if not known.all():
            values = fitted._normalised(cohort, rows, order)
        return fitted, fitted.filled(values, cohort, rows)

    @classmethod
    def unfitted(
        cls, method: Normalisation, genes: pd.Index, cohort: Cohort, rows: Ints | None = None
    ) -> Self:
        """With the training samples' reference for size factors, and no means yet."""
        reference = BY_TOTAL
        if method == "log":
            reference = size_reference(cohort if rows is None else cohort.subset(rows))
        return cls(method, genes, np.zeros(len(genes), np.float32), reference=reference)

    def with_layers(self, names: Sequence[str], training: ModelInput) -> tuple[Self, ModelInput]:
        """Learn these layers' scales from the training samples, and add them to those samples."""
        fitted = replace(self, layers=tuple(LayerScale.fit(name, training) for name in names))
        return fitted, fitted._layered(training)

    @property
    def layer_features(self) -> dict[str, pd.Index]:
        """The features of each layer, by its name."""
        return {layer.name: layer.features for layer in self.layers}

    def _layered(self, inputs: ModelInput) -> ModelInput:
        return inputs.with_layers({layer.name: layer.apply(inputs) for layer in self.layers})

    def with_reach(self, training: ModelInput) -> Self:
        """Learn how far from their mean the training samples lie."""
        usual, far = np.quantile(self.distances(training), [0.5, 0.99])
        return replace(self, reach=float(max(2 * usual, 1.25 * far)))

    def adapted_to(self, reference: Cohort, weight: Floats) -> Self:
        """The normaliser for the reference's platform. ``weight`` has a number for each sample."""
        logging = replace(self, reference=BY_TOTAL)
        if self.method != "centre":
            logging = replace(self, reference=size_reference(reference))
        logged = logging._levels(reference, np.arange(len(weight)))
        platform = Platform.fit(logged.astype(np.float64), weight)
        if self.factors is not None and not platform.sd.all():
            deviations = platform.z_scores(logged) * self.factors.sd
            self.factors.impute(deviations)
            platform = platform.stretching(deviations / self.factors.sd, weight)
        layers = tuple(
            layer.adapted_to(reference.assays.get(layer.name), reference.samples.index, weight)
            for layer in self.layers
        )
        return replace(logging, platform=platform, layers=layers)

    def centred_on(self, reference: Cohort) -> Self:
        """The normaliser that gives each gene's deviation from its mean in the reference."""
        return replace(self.adapted_to(reference, np.ones(len(reference.samples))), factors=None)

    def with_gaps(self, cohort: Cohort) -> Floats:
        """The cohort's normalised values before any gene is imputed."""
        return self._normalised(cohort, np.arange(len(cohort.samples)), None)

    def distances(self, inputs: ModelInput) -> Floats:
        """Each sample's root mean square difference from the training mean."""
        differences = inputs.expression(np.arange(len(self.genes)))
        differences -= self.mean
        return np.asarray(np.sqrt(np.square(differences, out=differences).mean(axis=1)))

    def apply(
        self, cohort: Cohort, rows: Ints | None = None, order: Ints | None = None
    ) -> ModelInput:
        """Normalise the samples of any cohort, or those at ``rows``.

        ``order`` is the cohort's `sort_order`, where several folds share one.
        """
        rows = np.arange(len(cohort.samples)) if rows is None else rows
        return self.filled(self._normalised(cohort, rows, order), cohort, rows)

    def filled(self, values: Floats, cohort: Cohort, rows: Ints) -> ModelInput:
        """Normalised values of the samples at ``rows``, with their gaps imputed in place."""
        gaps = np.isnan(values)
        if self.factors is not None and gaps.any():
            deviations = values - self.mean
            self.factors.impute(deviations)
            if self.platform is not None:
                deviations *= self.platform.stretch
            np.copyto(values, deviations + self.mean, where=gaps)
        else:
            np.copyto(values, self.mean, where=gaps)
        samples = cohort.samples.iloc[rows]
        return self._layered(
            ModelInput(self.genes, samples, cohort.assays, values, np.arange(len(values)))
        )

    def _normalised(self, cohort: Cohort, rows: Ints, order: Ints | None) -> Floats:
        if self.platform is not None:
            z_scores = self.platform.z_scores(self._levels(cohort, rows))
            if self.factors is None:
                return (self.platform.sd * z_scores).astype(np.float32)
            return (self.mean + self.factors.sd * z_scores).astype(np.float32)
        if self.method != "rank":
            return self._levels(cohort, rows)
        # Missing genes keep their usual slots, so that the others do not shift into them.
        usual = np.argsort(self.mean, kind="stable") if self.mean.any() else None
        matrix, place = (
            cohort.expression.to_numpy(),
            self.genes.get_indexer(cohort.expression.columns),
        )
        return percentiles_among(matrix, rows, place, len(self.genes), usual, order)

    def _levels(self, cohort: Cohort, rows: Ints) -> Floats:
        """Log expression, which for a panel is centred on its own genes."""
        matrix, columns = cohort.expression.to_numpy(), cohort.expression.columns
        if self.method != "centre":
            matrix = log_expression(cohort.subset(rows), self.reference).to_numpy()
            rows = np.arange(len(rows))
        place = columns.get_indexer(self.genes)
        values: Floats = matrix[np.ix_(rows, place)].astype(np.float32, copy=False)
        values[:, place < 0] = np.nan
        for block, present in blocks_with_same_gaps(values) if self.method == "centre" else ():
            if present.any():
                centred = _centred(values[block, present], cohort.unit)
                values[block, present] = centred + self.mean[present].mean()
        return values


def _centred(values: Floats, unit: Unit) -> Floats:
    logged = values.astype(np.float64, order="C")  # so that a row's sums are the same in any batch
    if unit != "scaled":
        # Values below zero, such as minus delta Ct, show that no 1 was added before the log.
        linear = logged
        if unit == "log":
            linear = np.exp2(logged) - (logged.min(axis=1, keepdims=True) >= 0)
        mean = linear.mean(axis=1, keepdims=True)
        logged = np.log2(linear / np.where(mean == 0, 1.0, mean) + _CENTRING_FLOOR)
    return np.asarray(logged - logged.mean(axis=1, keepdims=True))
