"""Small pieces of linear algebra that the low-rank method's parts share."""

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.lowrank import kernels
from oncoloom.networks.panda import similarity, spread_of
from oncoloom.networks.simd import LANES, aligned_zeros
from oncoloom.networks.thin_products import FEWEST_ROWS


def column_dots(left: Floats, right: Floats) -> Floats:
    """The dot product of each two like columns."""
    return np.asarray(np.einsum("kg,kg->g", left, right))


def leading_directions(matrix: Floats, count: int) -> Floats:
    """The first left singular vectors of a wide matrix, as columns."""
    return np.linalg.eigh(matrix @ matrix.T)[1][:, ::-1][:, :count]


def orthonormal_rows(*parts: Floats) -> Floats:
    """Orthonormal rows, of which any leading ones span as many leading rows of the parts."""
    return np.ascontiguousarray(np.linalg.qr(np.vstack(parts).T)[0].T, np.float32)


def gene_rows(genes: int, regulators: int) -> Floats:
    """Zeros with a row for each gene, which is padded to a whole number of vectors."""
    return aligned_zeros((genes, regulators + -regulators % LANES), np.float32)


def projected(directions: Floats, rows: Floats) -> Floats:
    """``directions @ rows.T``, where the rows are padded to a whole number of vectors."""
    padded = gene_rows(max(len(directions), FEWEST_ROWS), rows.shape[1])
    padded[: len(directions), : directions.shape[1]] = directions
    product = np.empty((len(padded), len(rows)), np.float32)
    kernels.project(padded, rows, product)
    return product[: len(directions)]


def regulator_similarity(dots: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """S(W, W') off its diagonal, and the standard deviation of each of its columns."""
    alike = similarity(dots, squares[:, None] + squares)
    np.fill_diagonal(alike, 0)
    return alike, spread_of(alike.sum(axis=0), column_dots(alike, alike), len(alike) - 1)
