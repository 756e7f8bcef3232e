"""Off-diagonal terms that are worked out on a few steps only, and carried forward in between.

The diagonals grow by exp(2 alpha) a step, so the terms matter less and less, and change slowly.
"""

from typing import Any

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.cpu import vectorised
from oncoloom.networks.panda import Affinity, Terms

# In units of alpha times the step. The first three steps are always worked out.
_TIMES = (0.15, 0.2, 0.3, 0.5, 0.7, 1.0, 1.4, 2.0)
# A product's drift slows down, so only this much of it is carried forward.
_DRIFT_KEPT = 0.6


class Intermittent:
    """An affinity that sees the network on some steps only."""

    def __init__(self, affinity: Affinity, alpha: float) -> None:
        self.diagonal = affinity.diagonal
        self._affinity, self._alpha = affinity, alpha
        due = sorted({0, 1, 2, *(round(time / alpha) for time in _TIMES)})
        self._lasting = dict(zip(due, np.diff([*due, 2 * due[-1] + 1]), strict=True))
        self._step = self._seen = -1

    def absorb(self, network: Any, rate: float) -> Terms:
        self._step += 1
        if self._step in self._lasting:
            gap, self._seen = self._step - self._seen, self._step
            self._terms = self._affinity.absorb(network, 1 - (1 - rate) ** gap)
            if self._step == 0:
                self._earlier = np.zeros_like(self._terms.product)
            # One value serves until the next refresh: that of the middle step, by influence.
            ahead = np.arange(self._lasting[self._step])
            middle = np.average(ahead, weights=np.exp(-2 * self._alpha * ahead))
            _extrapolate(self._terms.product, self._earlier, _DRIFT_KEPT * middle / gap)
        return self._terms


@vectorised
def _extrapolate(product: Floats, earlier: Floats, lead: float) -> None:
    now, before = product.ravel(), earlier.ravel()
    for k in range(len(now)):
        now[k], before[k] = now[k] + lead * (now[k] - before[k]), now[k]
