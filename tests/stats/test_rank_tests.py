import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from oncoloom.stats.auroc import auroc
from oncoloom.stats.kruskal import kruskal_p, kruskal_wallis


@given(st.integers(0, 999), st.integers(12, 40))
def test_kruskal_wallis_and_auroc_match_the_libraries_with_ties(seed, samples):
    rng = np.random.default_rng(seed)
    values, label = rng.integers(0, 6, (samples, 4)).astype(float), np.arange(samples) % 3 == 0
    expected = stats.kruskal(values[label], values[~label])
    statistics = kruskal_wallis(values, label)
    np.testing.assert_allclose(statistics, expected.statistic, atol=1e-9)
    np.testing.assert_allclose(kruskal_p(statistics), expected.pvalue, atol=1e-6)
    np.testing.assert_allclose(auroc(values, label), [roc_auc_score(label, v) for v in values.T])


def test_a_subset_is_tested_as_if_it_were_alone():
    rng = np.random.default_rng(0)
    values, label = rng.integers(0, 9, (30, 600)).astype(float), rng.random(30) < 0.5
    subsets = rng.random((3, 30)) < 0.7
    expected = [kruskal_wallis(values[rows], label[rows]) for rows in subsets]
    np.testing.assert_allclose(kruskal_wallis(values, label, subsets), expected)


def test_a_constant_gene_scores_zero():
    assert kruskal_wallis(np.ones((8, 1)), np.arange(8) < 4) == [0]
