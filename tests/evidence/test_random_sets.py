import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from oncoloom.evidence.random_sets import compare_with_random_sets
from oncoloom.evidence.survival import FollowUp
from oncoloom.runtime.workers import Workers

GENES = [f"G{number}" for number in range(400)]


def cohort(prognostic_genes, patients=150):
    """A hidden risk that sets survival and shows in the first genes."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=patients)
    values = rng.normal(size=(patients, len(GENES)))
    values[:, :prognostic_genes] += risk[:, None]
    time = pd.Series(rng.exponential(np.exp(-risk)))
    follow_up = FollowUp("OS", time.clip(upper=2), time < 2, pd.DataFrame(index=time.index))
    return pd.DataFrame(values, columns=GENES), follow_up


def compare(expression, follow_up, genes, jobs=1):
    return compare_with_random_sets(
        expression, follow_up, genes, GENES, sets=99, seed=0, workers=Workers(jobs)
    )


def test_a_list_that_alone_carries_the_risk_beats_every_random_set():
    assert compare(*cohort(10), GENES[:10]).empirical_p == 1 / 100


def test_a_significant_list_is_ordinary_when_every_gene_carries_the_risk():
    found = compare(*cohort(400), GENES[:10])
    assert found.p < 1e-6
    assert found.empirical_p > 0.05


@pytest.mark.parametrize("size", [1, 10, 60])
def test_the_score_is_the_first_principal_component(size):
    expression, follow_up = cohort(10, patients=40)
    listed = expression[GENES[:size]]
    component = np.linalg.svd((listed - listed.mean()) / listed.std())[0][:, :1]
    model = PHReg(follow_up.time, component, follow_up.event, ties="efron").fit()
    found = compare(expression, follow_up, GENES[:size])
    assert found.p == pytest.approx(model.pvalues[0], rel=1e-5)


def test_the_number_of_workers_changes_nothing():
    one, two = (compare(*cohort(10), GENES[:10], jobs) for jobs in (1, 2))
    np.testing.assert_array_equal(one.random_p, two.random_p)


def test_no_comparison_without_a_usable_gene():
    expression, follow_up = cohort(10)
    assert compare(expression.assign(G0=1.0), follow_up, ["G0", "ABSENT"]) is None
