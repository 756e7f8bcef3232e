"""The Bayesian bootstrap over patients."""

from functools import lru_cache

import numpy as np

from oncoloom.arrays import Floats

DRAWS = 1000


@lru_cache(maxsize=2)
def patient_weights(patients: int, inflation: float) -> Floats:
    """Patients x draws: Gamma weights with mean one and variance ``inflation``.

    The draws are fixed, so that models compared on the same patients meet the same weights.
    """
    rng = np.random.default_rng(patients)
    weights = rng.standard_gamma(1 / inflation, (patients, DRAWS), np.float32) * inflation
    weights.flags.writeable = False
    return weights


def interval(value: float, draws: Floats) -> tuple[float, float]:
    """The central 95 % of the draws, widened to hold the value itself."""
    if np.isnan(value):
        return np.nan, np.nan
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return min(float(low), value), max(float(high), value)
