"""Whether a store of format 1 was made from some inputs.

Its checksum is of logged values, which differ between processors, and its arrays have none. So
its networks are the evidence: they are computed again and compared.
"""

from functools import partial

import numpy as np

from oncoloom.networks.lioness import Background
from oncoloom.networks.recipe import checksum_of
from oncoloom.networks.sample_network import SampleNetwork
from oncoloom.networks.store import NetworkStore
from oncoloom.runtime.workers import Workers

# Relative to the largest weight, and to a sample's deviation from the aggregate.
_AGGREGATE_ROUNDING, _SAMPLE_ROUNDING = 1e-5, 0.02
# That format's low-rank networks are held against exact ones. Another sample's are off by about 1.
_LOWRANK_ERROR = 0.3
_CHECK_SECONDS, _USUAL_RATE = 120, 75e9


def made_from(store: NetworkStore, background: Background, workers: Workers) -> bool:
    """``background`` is newly fitted on the inputs, scaled by their totals."""
    inputs, aggregate = background.inputs, store.aggregate.to_numpy()
    gap = np.abs(aggregate - background.aggregate).max()
    if not gap <= _AGGREGATE_ROUNDING * np.abs(background.aggregate).max():
        return False
    matrices = (inputs.expression, inputs.prior, inputs.cooperativity)
    if store.attrs["inputs"] == checksum_of(inputs, *matrices):
        return True
    # Samples that have changed names leave the aggregate as it was.
    whole = np.flatnonzero([store.is_sound(place) for place in range(len(store.samples))])
    each = inputs.size.core_seconds(background.effective_settings, _USUAL_RATE)
    members = whole[:: 1 + int(len(whole) * each / _CHECK_SECONDS)].tolist()
    sums = partial(SampleNetwork.of, dtype=None)
    networks = background.stream(members, workers, sums, "Checking the store")
    stored = store.targeting("gene", list(store.samples[members])).to_numpy()
    allowed = _LOWRANK_ERROR if store.attrs["method"] == "lowrank" else _SAMPLE_ROUNDING
    agree = [
        np.linalg.norm(network.gene_targeting - kept)
        <= allowed * np.linalg.norm(kept - aggregate.sum(0))
        for network, kept in zip(networks, stored, strict=True)
    ]
    return all(agree)
