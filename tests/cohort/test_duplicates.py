import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from oncoloom.cohort.duplicates import merge_columns


@given(st.lists(st.sampled_from(["a", "b", "c", "d", None]), max_size=12), st.integers(0, 99))
def test_against_pandas(names, seed):
    names, rng = np.array([*names, "a"], dtype=object), np.random.default_rng(seed)
    values = rng.integers(0, 50, (4, len(names))).astype(float)
    values[rng.random(values.shape) < 0.3] = np.nan
    linear = np.array([True, False, True, False])
    groups = pd.DataFrame(values.T).groupby(names, sort=False)
    expected = np.where(linear, groups.sum(min_count=1), groups.max()).T
    np.testing.assert_array_equal(merge_columns(values, pd.factorize(names)[0], linear), expected)
