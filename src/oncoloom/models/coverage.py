"""Whether a sample has enough of a predictor's genes to be scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.cohort.cohort import LINEAR_UNITS, Cohort
from oncoloom.cohort.names import among
from oncoloom.cohort.normalise import varying_samples
from oncoloom.errors import InputError, quote_some
from oncoloom.models.normaliser import Normaliser
from oncoloom.models.profile import FEWEST_GENES

LEAST_RECOVERED = 0.5
# A sample is normalised on its own genes, so it needs 40 of them, or this share of a panel.
_LEAST_SHARE_OF_FEW = 0.8
_FEWEST_FOR_SIZE_FACTOR = 10


@dataclass(frozen=True, eq=False)
class Coverage:
    """For each sample, what it has of a predictor's genes.

    Attributes:
        can_be_normalised: Whether it varies, and has enough genes to be normalised on.
        genes_missing: How many of the genes that the models read are imputed.
        recovered: The expected share of the score's variance that its genes account for.
    """

    can_be_normalised: Bools
    genes_missing: Ints
    recovered: Floats


def genes_needed(genes: int, *, is_panel: bool) -> int:
    """How many of a predictor's genes a sample needs to be normalised on."""
    most_of_them = int(np.ceil(_LEAST_SHARE_OF_FEW * genes))
    return most_of_them if is_panel else min(most_of_them, FEWEST_GENES)


def with_enough_genes(cohort: Cohort, genes: pd.Index, *, is_panel: bool = False) -> Bools:
    """Mark the samples that vary and can be normalised on ``genes``; an error if none can."""
    measured, needed = _measured(cohort, genes), genes_needed(len(genes), is_panel=is_panel)
    if measured.max() < needed:
        raise InputError(
            f"{cohort.name} has values for {measured.max():,} of the {len(genes):,} genes that the "
            f"predictor uses, and needs at least {needed}. The predictor has "
            f"{quote_some(genes, 3)}; the file has {quote_some(cohort.expression.columns, 3)}. "
            "Give more genes, with human gene ids. For the panel's genes alone, use the model "
            "`panel`."
        )
    return (measured >= needed) & varying_samples(cohort)


def coverage(
    cohort: Cohort, normaliser: Normaliser, columns: Ints, direction: Floats | None
) -> Coverage:
    """Judge each sample alone. ``columns`` are the genes that the models read.

    A predictor without a ``direction`` imputes training means, so the share of its genes stands in.
    """
    usable = with_enough_genes(cohort, normaliser.genes, is_panel=normaliser.method == "centre")
    if cohort.unit in LINEAR_UNITS and len(reference := normaliser.reference.index):
        usable &= _measured(cohort, reference) >= min(_FEWEST_FOR_SIZE_FACTOR, len(reference) / 2)
    place = cohort.expression.columns.get_indexer(normaliser.genes)
    lacking = (
        place < 0 if normaliser.platform is None else (place < 0) | (normaliser.platform.sd == 0)
    )
    missing, recovered = np.empty(len(usable), int), np.empty(len(usable))
    previous = None
    for sample, row in enumerate(cohort.expression.to_numpy()):
        absent = lacking | np.isnan(row[place])
        missing[sample] = absent[columns].sum()
        if previous is not None and np.array_equal(absent, previous):
            recovered[sample] = recovered[sample - 1]
        elif direction is None or normaliser.factors is None:
            recovered[sample] = 1 - max(absent.mean(), missing[sample] / max(len(columns), 1))
        else:
            recovered[sample] = normaliser.factors.recoverable(direction, absent)
        previous = absent
    return Coverage(usable, missing, recovered)


def _measured(cohort: Cohort, genes: pd.Index) -> Ints:
    known = ~np.isnan(cohort.expression.to_numpy())
    return np.asarray(known.sum(axis=1, where=among(cohort.expression.columns, genes)))
