"""Log-scale expression, and the low-expression filter. Each sample is treated alone."""

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools, Floats
from oncoloom.cohort.cohort import LINEAR_UNITS, Cohort, Unit

MIN_EXPRESSED_SHARE = 0.1


def log_expression(cohort: Cohort) -> pd.DataFrame:
    """Samples x genes on a log scale.

    Counts, TPM and FPKM become log2(1 + 1e6 x / the sample's total). The rest is used as given.
    """
    if cohort.unit not in LINEAR_UNITS:
        return cohort.expression
    values = np.array(cohort.expression.to_numpy(), order="C")
    for row in values:
        row *= 1e6 / (np.nansum(row, dtype=np.float64) or 1.0)
        np.log2(row + 1, out=row)
    return pd.DataFrame(values, cohort.expression.index, cohort.expression.columns, copy=False)


def expressed_genes(logged: Floats, unit: Unit) -> Bools:
    """Mark the genes that vary, and are expressed in at least a tenth of the samples.

    Expressed means above one per million. Log and scaled values have no known zero, so there it
    means above the sample's lowest value. ``logged`` comes from `log_expression`.
    """
    floor = 1.0 if unit in LINEAR_UNITS else np.fmin.reduce(logged, axis=1, keepdims=True)
    varies = np.fmax.reduce(logged, axis=0) > np.fmin.reduce(logged, axis=0)
    return np.asarray(varies & ((logged > floor).mean(axis=0) >= MIN_EXPRESSED_SHARE))


def varying_samples(cohort: Cohort) -> Bools:
    """Mark the samples that do not have one value for every gene, as an empty library has."""
    values = cohort.expression.to_numpy()
    return np.asarray(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))


def expressed_in(cohort: Cohort) -> Bools:
    """`expressed_genes` of a whole cohort."""
    return expressed_genes(log_expression(cohort).to_numpy(), cohort.unit)
