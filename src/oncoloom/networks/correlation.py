"""The background's co-expression, with one sample added or left out as a rank-one change."""

from typing import Any, NamedTuple

import numpy as np

from oncoloom.arrays import Floats

# What is left of a gene's variance, relative to the background's, when it is only rounding.
_VANISHED = 1e-12


class Change(NamedTuple):
    """One cohort's correlation: r_ij = (scatter_ij + sign shift_i shift_j) scale_i scale_j.

    ``scale`` is 0 for a constant gene, which then correlates with no other.
    """

    shift: Floats
    sign: float
    scale: Floats


class Scatter:
    """The background's centred expression, genes x samples. A gap counts as the gene's mean."""

    def __init__(self, expression: Floats) -> None:
        values = np.array(expression.T, np.float64, order="C")
        present = ~np.isnan(values)
        lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        self.means = np.nansum(values, axis=1) / np.maximum(present.sum(axis=1), 1)
        # The mean of equal numbers can differ from them by rounding, which would correlate.
        self.means = np.where(highest > lowest, self.means, lowest)
        values -= self.means[:, None]
        self.centred: Floats = np.nan_to_num(values, copy=False)
        self._squares = np.einsum("gn,gn->g", self.centred, self.centred)

    def distances(self) -> Floats:
        """Each member's squared distance from the mean, over standardised genes."""
        weights = self.unchanged().scale ** 2
        return np.asarray(np.einsum("gn,gn,g->n", self.centred, self.centred, weights))

    def unchanged(self) -> Change:
        """The background itself."""
        return self._changed(np.zeros(len(self.means)), 1.0)

    def without(self, member: int) -> Change:
        """The background less the sample at this position."""
        return self._changed(self.centred[:, member], -1.0)

    def including(self, sample: Floats) -> Change:
        """The background and one new sample."""
        return self._changed(np.nan_to_num(sample - self.means), 1.0)

    def _changed(self, offset: Floats, sign: float) -> Change:
        size = self.centred.shape[1]
        shift = offset * np.sqrt(size / (size + sign))
        squares = self._squares + sign * shift**2
        varies = squares > _VANISHED * self._squares
        return Change(shift, sign, varies / np.sqrt(np.where(varies, squares, 1.0)))


def z_score_terms(sums: Any, squares: Any) -> tuple[Any, Any]:
    """a and b such that PANDA's normalised correlation is r_ij (a_i + a_j) - b_i - b_j.

    ``sums`` and ``squares`` are over each row of r without its diagonal 1.
    """
    genes = sums.shape[-1]
    mean = (sums + 1) / genes
    slope = (2 * ((squares + 1) / genes - mean**2)) ** -0.5
    return slope, mean * slope
