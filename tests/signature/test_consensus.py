from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoloom.cohort.normalise import expressed_logs
from oncoloom.models.fold import SortedCohort
from oncoloom.signature.consensus import Consensus, choose_size, consensus, rank_matrix
from oncoloom.signature.differential import differential_table
from oncoloom.signature.panel import fit_panels
from oncoloom.stats.auroc import auroc


def ranks_of(**orders):
    rows = [(g, method, at) for method, genes in orders.items() for at, g in enumerate(genes, 1)]
    return rank_matrix(pd.DataFrame(rows, columns=["gene", "method", "rank"]))


def test_the_signature_is_the_significant_intersection_in_consensus_order():
    ranks = ranks_of(tree="ABCDE", shap="BCAED", coefficient="BACF")
    found = consensus(ranks, 3, pd.Series({"A": 0.01, "B": 0.01, "C": 0.5}))
    assert (list(found.genes), list(found.not_significant), found.fallback) == (
        ["B", "A"],
        ["C"],
        False,
    )


def test_an_empty_intersection_falls_back_on_mean_rank():
    found = consensus(ranks_of(tree="ABC", shap="BCA"), 1, pd.Series(0.0, list("ABC")))
    assert (list(found.genes), found.fallback) == (["B", "A", "C"], True)


@pytest.mark.parametrize(
    ("areas", "lengths", "expected"),
    [
        ([1, 1, 1], [12, 31, 80], 100),
        ([1, 1, 1], [3, 9, 9], 100),
        ([0.6, 0.7, 0.9], [40, 50, 60], 200),
    ],
)
def test_the_rule_for_the_list_length(areas, lengths, expected):
    sizes = [50, 100, 200]
    curve = pd.DataFrame({"n_genes": sizes, "value": areas, "ci_low": np.array(areas) - 0.05})
    found = [Consensus(pd.RangeIndex(n), pd.Index([]), fallback=False) for n in lengths]
    assert choose_size(curve, dict(zip(sizes, found, strict=True))) == expected


def test_adjusting_removes_a_difference_that_the_covariate_explains(simulated):
    cohort = simulated(200, effect=0, site_effect=1, site_bias=0.7)
    assert (differential_table(cohort)["fdr"] < 0.05).sum() > 50
    assert (differential_table(cohort, ["site"])["fdr"] < 0.05).sum() <= 1


def test_the_panel_is_balanced_and_scores_its_own_genes_in_any_unit(simulated):
    cohort = simulated(effect=1.5)
    panels = fit_panels(SortedCohort.of(cohort), np.arange(90), expressed_logs(cohort), 10, seed=0)
    panel, new = panels.by_size[panels.size], simulated(effect=1.5, seed=1)
    genes = panel.normaliser.genes
    numbers = genes.str[4:].astype(int)
    assert list(panels.by_size) == [2, 4, 6, 8, 10]
    assert (numbers <= 30).all()
    assert list(numbers % 2) == [1, 0] * (len(genes) // 2)

    whole = panel.predict(new).table["probability"]
    assert auroc(whole.to_numpy(), new.label.to_numpy()) > 0.95
    own = new.expression[genes]
    for values, unit in ((own / 37, "fpkm"), (np.log2(own + 1), "log"), (np.log2(own) - 15, "log")):
        alone = panel.predict(replace(new, expression=values, unit=unit)).table["probability"]
        np.testing.assert_allclose(alone, whole, atol=1e-5)
