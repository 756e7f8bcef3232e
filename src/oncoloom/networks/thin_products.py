"""Matrix products for a few regulators, where BLAS spends half its time packing and clearing.

Each keeps the sums of three to six rows in registers, and so needs `FEWEST_ROWS`. The inner loops
are inlined with a constant number of rows, so that the compiler drops the tests of it.
"""

from typing import Any

from oncoloom.arrays import Floats
from oncoloom.networks.cpu import vectorised
from oncoloom.networks.simd import LANES, half_zeros, load, load_half, number, store, total, zeros
from oncoloom.runtime.jit import compiled

FEWEST_ROWS, LIMIT = 3, 128
STRIP = 16
_HALF = LANES // 2
_inlined = compiled(forceinline=True)


@vectorised
def times(left: Floats, top: int, right: Floats, out: Floats) -> None:
    """``left @ right``, for the rows from ``top`` that fit in ``out``."""
    for b in range(0, right.shape[1], LANES):
        row = 0
        while row < len(out):
            rows = _rows_at_once(len(out) - row)
            if rows == 6:
                _times(left, top + row, right, b, out, row, 6)
            elif rows == 5:
                _times(left, top + row, right, b, out, row, 5)
            elif rows == 4:
                _times(left, top + row, right, b, out, row, 4)
            else:
                _times(left, top + row, right, b, out, row, 3)
            row += rows


@vectorised
def times_transposed(block: Floats, tile: Floats, top: int, out: Floats) -> None:
    """``block @ tile.T``, for the `STRIP` rows of the tile from ``top``."""
    row = 0
    while row < len(block):
        rows = _rows_at_once(len(block) - row)
        for a in range(top, top + STRIP, 2):
            if rows == 6:
                _times_transposed(block, row, tile, a, out, 6)
            elif rows == 5:
                _times_transposed(block, row, tile, a, out, 5)
            elif rows == 4:
                _times_transposed(block, row, tile, a, out, 4)
            else:
                _times_transposed(block, row, tile, a, out, 3)
        row += rows


@_inlined
def _rows_at_once(remaining: int) -> int:
    """The last rows are halved, as fewer sums would wait for each other."""
    if remaining <= 6:
        return remaining
    return 6 if remaining > 10 else (remaining + 1) // 2


@_inlined
def _times(left: Floats, t: int, right: Floats, b: int, out: Floats, row: int, rows: int) -> None:
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zeros(out)
    for k in range(len(right)):
        values = load(right, (k, b))
        sum0 += values * number(left, (t, k))
        sum1 += values * number(left, (t + 1, k))
        sum2 += values * number(left, (t + 2, k))
        if rows > 3:
            sum3 += values * number(left, (t + 3, k))
        if rows > 4:
            sum4 += values * number(left, (t + 4, k))
        if rows > 5:
            sum5 += values * number(left, (t + 5, k))
    store(out, (row, b), sum0)
    store(out, (row + 1, b), sum1)
    store(out, (row + 2, b), sum2)
    if rows > 3:
        store(out, (row + 3, b), sum3)
    if rows > 4:
        store(out, (row + 4, b), sum4)
    if rows > 5:
        store(out, (row + 5, b), sum5)


@_inlined
def _times_transposed(block: Floats, t: int, tile: Floats, a: int, out: Floats, rows: int) -> None:
    sums0 = sums1 = sums2 = sums3 = sums4 = sums5 = (half_zeros(out), half_zeros(out))
    for b in range(0, tile.shape[1], _HALF):
        pair = load_half(tile, (a, b)), load_half(tile, (a + 1, b))
        sums0 = _added(sums0, pair, load_half(block, (t, b)))
        sums1 = _added(sums1, pair, load_half(block, (t + 1, b)))
        sums2 = _added(sums2, pair, load_half(block, (t + 2, b)))
        if rows > 3:
            sums3 = _added(sums3, pair, load_half(block, (t + 3, b)))
        if rows > 4:
            sums4 = _added(sums4, pair, load_half(block, (t + 4, b)))
        if rows > 5:
            sums5 = _added(sums5, pair, load_half(block, (t + 5, b)))
    _store_totals(out, t, a, sums0)
    _store_totals(out, t + 1, a, sums1)
    _store_totals(out, t + 2, a, sums2)
    if rows > 3:
        _store_totals(out, t + 3, a, sums3)
    if rows > 4:
        _store_totals(out, t + 4, a, sums4)
    if rows > 5:
        _store_totals(out, t + 5, a, sums5)


@_inlined
def _added(sums: Any, pair: Any, weights: Any) -> Any:
    return sums[0] + pair[0] * weights, sums[1] + pair[1] * weights


@_inlined
def _store_totals(out: Floats, t: int, a: int, sums: Any) -> None:
    out[t, a], out[t, a + 1] = total(sums[0]), total(sums[1])
