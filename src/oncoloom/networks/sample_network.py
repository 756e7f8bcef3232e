"""One sample's network as a store holds it: its edges, and their sums."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oncoloom.arrays import Floats


class SampleNetwork(NamedTuple):
    """What is stored of one sample. The fields are the store's arrays."""

    gene_targeting: Floats
    tf_targeting: Floats
    weights: Floats | None = None
    prior_targeting: Floats | None = None
    other_targeting: Floats | None = None

    @classmethod
    def of(cls, network: Floats, dtype: str | None) -> SampleNetwork:
        """Sum a network. Its edges are kept as ``dtype``, if there is one."""
        return cls(network.sum(0), network.sum(1), network.astype(dtype) if dtype else None)

    @classmethod
    def without_edges(cls, network: Floats, prior: sparse.coo_array) -> SampleNetwork:
        """Sum a network, and also what a comparison would take from its edges."""
        sums, on_targets = cls.of(network, None), prior_targeting_of(network, prior)
        rest = sums.tf_targeting - on_targets
        return sums._replace(prior_targeting=on_targets, other_targeting=rest)

    def adds_up(self) -> bool:
        """Whether the sums agree with each other and with the edges, up to rounding."""
        genes, regulators = self.gene_targeting, self.tf_targeting
        with np.errstate(all="ignore"):
            size = np.abs(genes).sum() + np.abs(regulators).sum()
            if not abs(genes.sum() - regulators.sum()) < 1e-9 * size < np.inf:
                return False
            if self.prior_targeting is not None and self.other_targeting is not None:
                gaps = np.abs(regulators - self.prior_targeting - self.other_targeting)
                return bool(gaps.max() < 1e-9 * size)
            if self.weights is None:
                return True
            magnitudes = np.abs(self.weights)
            return all(
                (
                    np.abs(self.weights.sum(axis, np.float64) - sums) <= 1e-6 * magnitudes.sum(axis)
                ).all()
                and np.isfinite(magnitudes.max())
                for axis, sums in enumerate((genes, regulators))
            )


def prior_targeting_of(network: Floats, prior: sparse.coo_array) -> Floats:
    sums = np.bincount(prior.row, np.abs(prior.data) * network[prior.coords], len(network))
    return sums.astype(np.float64)
