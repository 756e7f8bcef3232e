"""Matrix products for a few regulators, where BLAS spends half its time packing and clearing.

Each keeps a small block of sums in registers. Rows of W come padded to a multiple of three.
"""

from oncoloom.arrays import Floats
from oncoloom.networks.cpu import vectorised
from oncoloom.networks.simd import LANES, load, number, store, total, zeros

LIMIT = 128
STRIP = 16
_CACHED_ROWS = 12  # of W, which fit in the nearest cache beside a strip


def padded(regulators: int) -> int:
    """How many rows a block of W has."""
    return regulators + -regulators % 3 if regulators <= LIMIT else regulators


@vectorised
def column_dots(left: Floats, top: int, right: Floats, out: Floats) -> None:
    """``left.T @ right``, for the rows from ``top`` that fit in ``out``."""
    for b in range(0, right.shape[1], LANES):
        for row in range(0, len(out), 4):
            a = top + row
            first = second = third = fourth = zeros(out)
            for t in range(len(left)):
                weights = load(right, (t, b))
                first += weights * number(left, (t, a))
                second += weights * number(left, (t, a + 1))
                third += weights * number(left, (t, a + 2))
                fourth += weights * number(left, (t, a + 3))
            store(out, (row, b), first)
            store(out, (row + 1, b), second)
            store(out, (row + 2, b), third)
            store(out, (row + 3, b), fourth)


@vectorised
def times(block: Floats, tile: Floats, out: Floats) -> None:
    """``block @ tile``."""
    for b in range(0, len(tile), LANES):
        for t in range(0, len(block), 3):
            even0 = even1 = even2 = odd0 = odd1 = odd2 = zeros(out)
            for a in range(0, len(tile), 2):
                even, odd = load(tile, (a, b)), load(tile, (a + 1, b))
                even0 += even * number(block, (t, a))
                even1 += even * number(block, (t + 1, a))
                even2 += even * number(block, (t + 2, a))
                odd0 += odd * number(block, (t, a + 1))
                odd1 += odd * number(block, (t + 1, a + 1))
                odd2 += odd * number(block, (t + 2, a + 1))
            store(out, (t, b), even0 + odd0)
            store(out, (t + 1, b), even1 + odd1)
            store(out, (t + 2, b), even2 + odd2)


@vectorised
def times_transposed(block: Floats, tile: Floats, top: int, out: Floats) -> None:
    """``block @ tile.T``, for the `STRIP` rows of the tile from ``top``."""
    for first in range(0, len(block), _CACHED_ROWS):
        for a in range(top, top + STRIP, 2):
            for t in range(first, min(first + _CACHED_ROWS, len(block)), 3):
                even0 = even1 = even2 = odd0 = odd1 = odd2 = zeros(out)
                for b in range(0, len(tile), LANES):
                    even, odd = load(tile, (a, b)), load(tile, (a + 1, b))
                    weights = load(block, (t, b))
                    even0, odd0 = even0 + weights * even, odd0 + weights * odd
                    weights = load(block, (t + 1, b))
                    even1, odd1 = even1 + weights * even, odd1 + weights * odd
                    weights = load(block, (t + 2, b))
                    even2, odd2 = even2 + weights * even, odd2 + weights * odd
                out[t, a], out[t, a + 1] = total(even0), total(odd0)
                out[t + 1, a], out[t + 1, a + 1] = total(even1), total(odd1)
                out[t + 2, a], out[t + 2, a + 1] = total(even2), total(odd2)
