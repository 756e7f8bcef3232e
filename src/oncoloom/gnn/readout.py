"""The last step of every graph model: logistic regression on blocks of features.

A block is one kind of evidence, such as the nodes' states or the edge weights. Blocks differ in
size by orders of magnitude, and in any cohort most are noise, so each gets a penalty of its own.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from oncoloom.arrays import Bools, Floats

# The variances are a handful of numbers, and their cost grows with the cube of the samples.
_MOST_SAMPLES_FOR_VARIANCES = 1000
_UPDATES = 8
_VARIANCE_RANGE = (1e-3, 10.0)
# Near even odds, a step in the log-odds moves the class by a quarter of its length.
_TO_LOG_ODDS = 4.0


def fit_readout(
    blocks: Sequence[Floats], label: Bools, weight: Floats, flexibility: float, learned: int = 0
) -> tuple[list[Floats], float]:
    """The weights of each block (samples x features), and the log-odds at their means.

    ``flexibility`` multiplies the prior variances that `block_variances` finds. The last
    ``learned`` blocks were themselves fitted to these labels.
    """
    ends = np.cumsum([block.shape[1] for block in blocks])[:-1]
    matrix = np.hstack(blocks, dtype=np.float32)
    matrix -= matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
    parts = np.hsplit(matrix, ends)
    lengths = np.array([np.linalg.norm(part) / len(part) ** 0.5 for part in parts])
    scales = (lengths > 1e-3) / lengths.clip(1e-3)
    every = -(-len(label) // _MOST_SAMPLES_FOR_VARIANCES)
    some = np.concatenate([np.flatnonzero(label == side)[::every] for side in (False, True)])
    kernels = [_gram(part[some]) * scale**2 for part, scale in zip(parts, scales, strict=True)]
    variances = block_variances(kernels[: len(kernels) - learned], label[some])
    if learned:
        # They fit better here than they will on new samples, so they may add but never displace.
        variances = block_variances(kernels, label[some], settled=variances)
    scales *= np.sqrt(_TO_LOG_ODDS * flexibility * variances)
    for part, scale in zip(parts, scales, strict=True):
        part *= np.float32(scale)
    fitted = LogisticRegression(max_iter=1000).fit(matrix, label, sample_weight=weight)
    weights = fitted.coef_[0] * np.repeat(scales, [part.shape[1] for part in parts])
    return np.split(weights, ends), float(fitted.intercept_[0])


def block_variances(
    kernels: Sequence[Floats], label: Bools, settled: Floats | None = None
) -> Floats:
    """The v of highest marginal likelihood in ``label ~ N(0, s^2 (I + sum of v_b K_b))``.

    MacKay's fixed point: each v grows by the ratio of its block's fit to the fit that noise gets.
    The first blocks keep the variances that are ``settled``.
    """
    target, variances = label - label.mean(), np.full(len(kernels), 0.25)
    stacked, given = np.array(kernels, np.float32), np.empty(0) if settled is None else settled
    variances[: len(given)] = given
    for _ in range(_UPDATES):
        covariance = np.tensordot(variances.astype(np.float32), stacked, 1)
        covariance.flat[:: len(target) + 1] += 1
        precision = linalg.inv(covariance, overwrite_a=True, check_finite=False)
        dual = precision @ target.astype(np.float32)
        fit = (stacked @ dual) @ dual * len(target) / (target @ dual)
        by_chance = np.tensordot(stacked, precision)
        variances = (variances * fit / by_chance.clip(1e-12)).clip(*_VARIANCE_RANGE)
        variances[: len(given)] = given
    return variances


def _gram(rows: Floats) -> Floats:
    return np.asarray(rows @ rows.T)
