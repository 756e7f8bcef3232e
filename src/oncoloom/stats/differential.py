"""How many features differ between two classes or along a number, with pairing and covariates."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from oncoloom.arrays import Floats, Ints
from oncoloom.errors import InputError, quote_some
from oncoloom.stats.design import design_matrix
from oncoloom.stats.fdr import benjamini_hochberg
from oncoloom.stats.moderation import moderate

_BLOCK_CELLS = 2_000_000
_MOST_DECOMPOSED = 500


def regress_features(
    values: pd.DataFrame,
    label: pd.Series,
    *,
    patient: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    moderated: bool = False,
) -> pd.DataFrame:
    """Test each column of ``values`` (samples x features) for a slope along ``label``.

    Fits ``value ~ label + covariates`` by least squares, with standard errors clustered by patient
    (CR2, and Bell and McCaffrey's degrees of freedom). For two classes in complete pairs that is
    the paired t-test, with no pairs it is Welch's statistic, and it covers every mixture of the
    two. A gap takes its feature's mean. Covariates of numeric type are numeric, and the rest
    categorical.

    Args:
        label: True for the positive class, or a number with a spread of about one.
        moderated: Shrink the squared errors towards their trend along the features' means. That
            suits many features of one kind, as genes are, and no others.

    Returns:
        ``difference`` (positive minus negative class, or the change for one unit of the number),
        ``statistic``, ``p`` and ``fdr``, indexed by feature. A feature that is constant, or
        that the covariates determine, has no p-value.
    """
    samples = values.index
    given = pd.DataFrame(index=samples) if covariates is None else covariates.loc[samples]
    design = np.column_stack(
        [np.ones(len(samples)), design_matrix(given), label.loc[samples].to_numpy(float)]
    )
    basis, triangle = np.linalg.qr(design)
    if design.shape[1] >= len(samples) or abs(triangle[-1, -1]) < 1e-8:
        raise InputError(
            f"The outcome cannot be tested in {len(samples)} samples with the covariates "
            f"[{quote_some(given.columns)}]: they leave nothing for the outcome to explain. "
            "Adjust for fewer columns."
        )
    contrast = basis[:, -1] / triangle[-1, -1]
    clusters = pd.factorize(samples if patient is None else patient.loc[samples])[0]
    adjusted = _leverage_adjusted(contrast, basis, clusters)

    matrix = values.to_numpy()
    difference, variance, level = np.empty((3, matrix.shape[1]))
    width = max(1, _BLOCK_CELLS // len(samples))
    for start in range(0, matrix.shape[1], width):
        part = slice(start, start + width)
        block, level[part] = centred(matrix[:, part])
        # What the covariates determine, such as a cell type's only marker, leaves rounding alone.
        explained = ((basis[:, :-1].T @ block) ** 2).sum(axis=0)
        block[:, explained > (1 - 1e-10) * (block**2).sum(axis=0)] = 0
        difference[part] = contrast @ block
        variance[part] = ((adjusted @ (block - basis @ (basis.T @ block))) ** 2).sum(axis=0)
    df = np.full(len(variance), _degrees_of_freedom(adjusted, basis))
    if moderated and (varies := (variance > 0) | (difference != 0)).any():
        shares = _error_shares(adjusted, basis, df[0])
        variance[varies], df[varies] = moderate(variance[varies], df[0], shares, level[varies])
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = difference / np.sqrt(variance)
    p = 2 * special.stdtr(df, -np.abs(statistic))
    columns = {"difference": difference, "statistic": statistic, "p": p}
    return pd.DataFrame(columns | {"fdr": benjamini_hochberg(p)}, index=values.columns)


def centred(values: Floats) -> tuple[Floats, Floats]:
    """The columns less their means, and the means."""
    # Shifting by a value of its own makes a constant column exactly zero.
    highest = np.fmax.reduce(values, axis=0)
    block = values.astype(np.float64) - highest
    gaps = np.isnan(block)
    np.copyto(block, 0, where=gaps)
    shift = block.sum(axis=0) / np.maximum(len(block) - np.count_nonzero(gaps, axis=0), 1)
    np.subtract(block, shift, out=block, where=~gaps)
    return block, highest + shift


def _leverage_adjusted(contrast: Floats, basis: Floats, clusters: Ints) -> sparse.csr_array:
    """Patients x samples: the contrast times (I - H)^(-1/2) within each patient."""
    weights = np.empty_like(contrast)
    for rows in pd.Series(clusters).groupby(clusters).indices.values():
        spread, axes = np.linalg.eigh(np.eye(len(rows)) - basis[rows] @ basis[rows].T)
        inverse_root = np.where(spread > 1e-10, np.maximum(spread, 1e-10) ** -0.5, 0.0)
        weights[rows] = axes @ (inverse_root * (axes.T @ contrast[rows]))
    return sparse.csr_array((weights, (clusters, np.arange(len(clusters)))))


def _degrees_of_freedom(adjusted: sparse.csr_array, basis: Floats) -> float:
    """tr(M)^2 / tr(M M) for M = A (I - H) A', without forming M."""
    own = adjusted.power(2).sum(axis=1)
    projected = adjusted @ basis
    shared = (projected**2).sum(axis=1)
    squares = own @ own - 2 * own @ shared + ((projected.T @ projected) ** 2).sum()
    return float((own - shared).sum() ** 2 / squares)


def _error_shares(adjusted: sparse.csr_array, basis: Floats, df: float) -> Floats:
    """M's eigenvalues as shares of their sum. For many patients, those of a chi-square."""
    if adjusted.shape[0] > _MOST_DECOMPOSED:
        return np.full(round(df), 1 / round(df))
    projected = adjusted @ basis
    spectrum = np.linalg.eigvalsh(np.diag(adjusted.power(2).sum(axis=1)) - projected @ projected.T)
    spectrum = spectrum[spectrum > 1e-9 * spectrum[-1]]
    return np.asarray(spectrum / spectrum.sum())
