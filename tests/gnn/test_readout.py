import numpy as np
import pytest
from scipy.optimize import minimize

from oncoloom.gnn.readout import block_variances, fit_readout
from oncoloom.stats.auroc import auroc


def test_variances_maximise_the_marginal_likelihood():
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(200, width)) / width**0.5 for width in (5, 20)]
    label = sum(b @ rng.normal(size=b.shape[1]) for b in blocks) + rng.normal(size=200) > 0
    kernels, target = np.array([block @ block.T for block in blocks]), label - label.mean()

    def deviance(logs):
        covariance = np.eye(200) + np.tensordot(np.exp(logs), kernels, 1)
        fit = target @ np.linalg.solve(covariance, target)
        return 200 * np.log(fit) + np.linalg.slogdet(covariance)[1]

    best = np.exp(minimize(deviance, [0, 0]).x)
    assert block_variances(list(kernels), label) == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize("samples", [150, 1300])
def test_a_large_noisy_block_does_not_drown_a_small_telling_one(samples):
    rng = np.random.default_rng(1)
    label = rng.random(samples + 300) < 0.4
    telling = 0.01 * (rng.normal(size=(len(label), 2)) + label[:, None])
    noise, constant = 100 * rng.normal(size=(len(label), 400)), np.ones((len(label), 3))
    blocks = [telling, noise, constant, constant[:, :0]]
    weights, _ = fit_readout([b[300:] for b in blocks], label[300:], np.ones(samples), 1.0)
    scores = sum(block[:300] @ own for block, own in zip(blocks, weights, strict=True))
    assert auroc(scores, label[:300]) > auroc(telling[:300].sum(axis=1), label[:300]) - 0.02
    assert not weights[2].any()
