"""False discovery rate."""

import numpy as np
from scipy.stats import false_discovery_control

from oncoloom.arrays import Floats


def benjamini_hochberg(p: Floats) -> Floats:
    """Adjusted p-values. A NaN stays NaN and does not count as a test."""
    adjusted = np.full(len(p), np.nan)
    tested = ~np.isnan(p)
    adjusted[tested] = false_discovery_control(p[tested])
    return adjusted
