"""The network and the cooperativity matrix on the CPU."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from oncoloom.arrays import Floats
from oncoloom.networks import panda
from oncoloom.networks.panda import Terms
from oncoloom.runtime.jit import compiled

# With fewer, P's products cost next to nothing in float64, and their rounding does not average out.
MANY_REGULATORS = 64
# Sums may be reordered so that they vectorise. NaN keeps its meaning, and division stays exact.
vectorised = compiled(fastmath={"reassoc", "contract", "nsz"})
spread_of = vectorised(panda.spread_of)


@vectorised
def similarity(dot: Any, squares: Any) -> Any:
    """`panda.similarity` for numbers and short vectors. A power would widen float32."""
    return dot / math.sqrt(squares - abs(dot))


class CpuNetwork:
    """W with the squared norms of its rows and columns."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self.row_squares = np.einsum("tg,tg->t", self.weights, self.weights)
        self.column_squares = np.einsum("tg,tg->g", self.weights, self.weights)

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """What `small_run` works on."""
        return self.weights, self.row_squares, self.column_squares

    def blend(self, terms: list[Terms], diagonals: list[Any], alpha: float) -> float:
        p, c = terms
        return blend_weights(
            self.weights,
            self.row_squares,
            self.column_squares,
            (p.product, p.squares, diagonals[0]),
            (c.product, c.squares, diagonals[1]),
            alpha,
        )


class Cooperativity:
    """P as a whole matrix, which is small. ``dtype`` is that of its products with W."""

    def __init__(self, normalised: Floats, genes: int, dtype: DTypeLike) -> None:
        self.diagonal = normalised.diagonal().copy()
        self.matrix = normalised - np.diag(self.diagonal)
        self._product = np.empty((len(normalised), genes), dtype)

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        """What `small_run` works on."""
        return self.matrix, self.diagonal

    def absorb(self, network: CpuNetwork, rate: float) -> Terms:
        if len(self.matrix) < MANY_REGULATORS:
            return Terms(*absorb_few(self.matrix, network.weights, network.row_squares, rate))
        dtype = self._product.dtype
        weights = network.weights.astype(dtype, copy=False)
        squares, spread = _absorb(self.matrix, weights @ weights.T, network.row_squares, rate)
        np.matmul(self.matrix.astype(dtype, copy=False), weights, out=self._product)
        return Terms(self._product, squares, spread)


@vectorised
def absorb_few(
    matrix: Floats, weights: Floats, norms: Floats, rate: float
) -> tuple[Floats, Floats, Floats]:
    """`Cooperativity.absorb` for few regulators, in float64 and in one compiled call."""
    squares, spread = _absorb(matrix, np.dot(weights, weights.T), norms, rate)
    return np.dot(matrix, weights), squares, spread


@vectorised
def _absorb(matrix: Floats, dots: Floats, norms: Floats, rate: float) -> tuple[Floats, Floats]:
    size = len(matrix)
    squares, spread = np.empty(size), np.empty(size)
    for i in range(size):
        dots[i, i] = 0
        total = total_squares = kept_squares = 0.0
        for j in range(size):
            new = similarity(np.float64(dots[i, j]), norms[i] + norms[j])
            kept = matrix[i, j] + rate * (new - matrix[i, j])
            matrix[i, j] = kept
            total += new
            total_squares += new * new
            kept_squares += kept * kept
        squares[i], spread[i] = kept_squares, spread_of(total, total_squares, size - 1)
    return squares, spread


@vectorised
def blend_weights(
    weights: Floats,
    row_squares: Floats,
    column_squares: Floats,
    p: tuple[Floats, Floats, Floats],
    c: tuple[Floats, Floats, Floats],
    alpha: float,
) -> float:
    """`Network.blend` on arrays. ``p`` and ``c`` each hold a product, squares and a diagonal."""
    real = weights.dtype.type
    p_norms, c_norms = p[1] + p[2] ** 2, (c[1] + c[2] ** 2).astype(real)
    c_diagonal, old_columns = c[2].astype(real), column_squares.copy()
    half, rate = real(0.5), real(alpha)
    column_squares[:] = 0
    distance = 0.0
    for t in range(len(weights)):
        row, p_product, c_product = weights[t], p[0][t], c[0][t]
        p_diagonal, p_norm, old_row = real(p[2][t]), real(p_norms[t]), row_squares[t]
        moved = new_row = real(0)
        for g in range(len(row)):
            weight = row[g]
            responsibility = similarity(p_product[g] + p_diagonal * weight, p_norm + old_columns[g])
            availability = similarity(c_product[g] + c_diagonal[g] * weight, old_row + c_norms[g])
            change = half * (responsibility + availability) - weight
            weight += rate * change
            row[g] = weight
            moved += abs(change)
            new_row += weight * weight
            column_squares[g] += weight * weight
        row_squares[t] = new_row
        distance += float(moved)
    return distance / weights.size
