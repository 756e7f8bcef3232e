"""PANDA's message passing (Glass et al. 2013), written once for every method and device.

W is the regulators x genes network, P the regulators' cooperativity and C the genes'
co-expression. With S(x, y) = x.y / sqrt(|x|^2 + |y|^2 - |x.y|), step t does

    W <- (1 - alpha) W + alpha (S(P, W) + S(W, C)) / 2
    P <- (1 - alpha) P + alpha S(W, W')
    C <- (1 - alpha) C + alpha S(W', W)

where each diagonal entry of the last two similarities is replaced with the matrix's size, times
exp(2 alpha t), times the standard deviation of the other entries of its column.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.errors import InputError

# The diagonals have grown by exp(60) by then, so a run that is still moving will not settle.
_LAST_TIME = 30


class Terms(NamedTuple):
    """All that a step needs of P or C off its diagonal. Arrays may be numpy's or torch's.

    Attributes:
        product: P W or W C, regulators x genes.
        squares: The squared norm of each column.
        spread: The standard deviation of each column of the similarity that was just absorbed.
    """

    product: Any
    squares: Any
    spread: Any


class Network(Protocol):
    """W, as one backend holds it."""

    def blend(self, terms: list[Terms], diagonals: list[Any], alpha: float) -> float:
        """Move W towards its new estimate, given P and then C. Return the mean distance to it."""


class Affinity(Protocol):
    """P or C. ``diagonal`` is where its diagonal starts; the loop carries that on."""

    @property
    def diagonal(self) -> Any: ...

    def absorb(self, network: Any, rate: float) -> Terms:
        """Move the off-diagonal entries towards the network's similarity by ``rate``."""


def pass_messages(
    network: Network,
    cooperativity: Affinity,
    coexpression: Affinity,
    *,
    alpha: float,
    tolerance: float,
    steps: int | None,
    blend: Callable[[list[Terms], list[Any], float], float] | None = None,
) -> int:
    """Update the network in place, for ``steps`` steps or else until it converges.

    ``blend`` stands in for the network's own. Returns the number of steps taken.
    """
    sides = (cooperativity, coexpression)
    diagonals = [side.diagonal for side in sides]
    terms = [side.absorb(network, 0.0) for side in sides]
    for step in range(math.ceil(_LAST_TIME / alpha)):
        distance = (blend or network.blend)(terms, diagonals, alpha)
        check_distance(distance, step + 1)
        if step + 1 == steps or (steps is None and distance <= tolerance):
            return step + 1
        terms = [side.absorb(network, alpha) for side in sides]
        diagonals = [
            next_diagonal(diagonal, term.spread, alpha, step)
            for diagonal, term in zip(diagonals, terms, strict=True)
        ]
    raise InputError(
        f"PANDA did not converge in {step + 1} steps: the mean change is still {distance:.2g}, "
        f"above the tolerance of {tolerance:g}. Use more regulators or a larger tolerance."
    )


def check_distance(distance: float, steps: int) -> None:
    """Refuse a run whose last step, of these many, gave no number."""
    if not math.isfinite(distance):
        raise InputError(
            f"PANDA broke down by step {steps}: the network is no longer a number. "
            "Check that the genes vary and that the prior tells the regulators apart."
        )


def next_diagonal(diagonal: Any, spread: Any, alpha: float, step: int) -> Any:
    """The diagonal of P or C after ``step``, given the spread of the similarity that it took in."""
    growth = alpha * math.exp(2 * alpha * step)
    return (1 - alpha) * diagonal + growth * diagonal.shape[-1] * spread


def similarity(dot: Any, squares: Any) -> Any:
    """S(x, y) from x.y and |x|^2 + |y|^2, for numbers, arrays or tensors."""
    return dot / (squares - abs(dot)) ** 0.5


def spread_of(sums: Any, squares: Any, count: int) -> Any:
    """The population standard deviation of ``count`` values, from their sum and sum of squares."""
    # Rounding can leave the variance of equal values just below zero.
    return abs(squares / count - (sums / count) ** 2) ** 0.5


def normalise(matrix: Floats) -> Floats:
    """Each entry as (its z-score in its row + its z-score in its column) / sqrt(2).

    In a constant row or column, the z-score over the whole matrix stands in.
    """
    overall = (matrix - matrix.mean()) / matrix.std(ddof=1)
    total = np.zeros(matrix.shape)
    for axis in (0, 1):
        centred = matrix - matrix.mean(axis, keepdims=True)
        varies = np.ptp(matrix, axis, keepdims=True) > 0
        total += np.divide(centred, matrix.std(axis, keepdims=True), overall.copy(), where=varies)
    return total / math.sqrt(2)
