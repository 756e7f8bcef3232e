import numpy as np
import pytest
from scipy.spatial.distance import cdist

from oncoloom.audit.replicates import _clusters, _nearest_among


@pytest.mark.parametrize("count", [2, 3, 20, 39, 40])
def test_neighbours_among_some_samples_are_those_of_a_fresh_search(count):
    rng = np.random.default_rng(count)
    profiles, kept = rng.random((40, 30)), np.sort(rng.choice(40, count, replace=False))
    expected = np.sort(cdist(profiles[kept], profiles[kept], "sqeuclidean"))[:, :4]
    found = _nearest_among(profiles, kept, _clusters(profiles, 0.15, np.inf).nearest)
    np.testing.assert_allclose(found, expected, atol=1e-9)
