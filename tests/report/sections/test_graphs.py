import pandas as pd
import pytest

from oncoloom.report.sections.graphs import graphs_findings


@pytest.mark.parametrize(
    ("gain", "outcome"),
    [
        (0.05, "passed"),
        (0.01, "did not clearly pass"),
        (-0.01, "did not pass"),
        (-0.05, "fell short of"),
    ],
)
def test_the_verdict_follows_the_interval(gain, outcome):
    row = {"model": "gatv2", "n_genes": 100, "auroc": 0.7 + gain, "expression_model": "svm"}
    row |= {"expression_genes": 100, "expression_auroc": 0.7}
    row |= {"value": gain, "ci_low": gain - 0.02, "ci_high": gain + 0.02}
    (finding,) = graphs_findings(pd.DataFrame([row]))
    assert f"genes) {outcome} the best expression model, svm" in finding.text
