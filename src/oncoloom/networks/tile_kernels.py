"""The compiled passes over tiles. A row of ``pairs`` is a tile's place and its two blocks.

A tile on the diagonal is held whole, with zeros on its own diagonal, and adds to one block only.
"""

import numpy as np
import scipy.linalg  # noqa: F401  Loads the BLAS behind numba's np.dot before threads are limited.

from oncoloom.arrays import Floats, Ints
from oncoloom.networks.cpu import similarity, spread_of, vectorised


@vectorised
def correlate(
    pairs: Ints,
    scatter: Floats,
    shift: Floats,
    sign: float,
    scale: Floats,
    tiles: Floats,
    sums: Floats,
) -> None:
    """Fill tiles with the correlation, and add up each gene's r and r^2."""
    side = tiles.shape[1]
    for n in range(len(pairs)):
        place, i, j = pairs[n]
        shifts, scales, totals, squares = shift[j], scale[j], sums[j, 0], sums[j, 1]
        for a in range(side):
            source, row = scatter[n, a], tiles[place, a]
            own_shift, own_scale = sign * shift[i, a], scale[i, a]
            own = a if i == j else -1
            total = square = 0.0
            for b in range(side):
                r = (source[b] + own_shift * shifts[b]) * own_scale * scales[b]
                r = 0.0 if b == own else r
                row[b] = r
                total += r
                square += r * r
                totals[b] += r
                squares[b] += r * r
            if i != j:
                sums[i, 0, a] += total
                sums[i, 1, a] += square


@vectorised
def standardise(pairs: Ints, slope: Floats, offset: Floats, genes: int, tiles: Floats) -> None:
    """Turn the correlation into PANDA's normalised form, leaving the padding zero."""
    side = tiles.shape[1]
    for n in range(len(pairs)):
        place, i, j = pairs[n]
        slopes, offsets = slope[j], offset[j]
        for a in range(min(side, genes - i * side)):
            row, own_slope, own_offset = tiles[place, a], slope[i, a], offset[i, a]
            for b in range(min(side, genes - j * side)):
                row[b] = row[b] * (own_slope + slopes[b]) - (own_offset + offsets[b])
            if i == j:
                row[a] = 0


@vectorised
def pack(
    weights: Floats, squares: Floats, blocks: Floats, norms: Floats, product: Floats, sums: Floats
) -> None:
    """Cut W and its columns' squared norms into blocks, and clear what a pass adds up."""
    side = blocks.shape[2]
    for k in range(len(blocks)):
        _copy(squares[k * side : (k + 1) * side], norms[k])
        for t in range(len(weights)):
            _copy(weights[t, k * side : (k + 1) * side], blocks[k, t])
    product.ravel()[:] = 0
    sums.ravel()[:] = 0


@vectorised
def absorb(
    pairs: Ints,
    rate: float,
    tiles: Floats,
    blocks: Floats,
    norms: Floats,
    product: Floats,
    sums: Floats,
) -> None:
    """Move tiles towards the genes' similarity K. Add up W C, and each gene's K, K^2 and C^2."""
    regulators, side = blocks.shape[1:]
    dots, part = np.empty((side, side), tiles.dtype), np.empty((regulators, side), tiles.dtype)
    across, down = np.empty((3, side), tiles.dtype), np.empty((3, side), tiles.dtype)
    for n in range(len(pairs)):
        place, i, j = pairs[n]
        tile = tiles[place]
        np.dot(blocks[i].T, blocks[j], dots)
        if i == j:
            np.fill_diagonal(dots, 0)
        _update(tile, dots, norms[i], norms[j], tiles.dtype.type(rate), across, down)
        _add(down, sums[j], 0)
        _add(np.dot(blocks[i], tile, part), product, j * side)
        if i != j:
            _add(across, sums[i], 0)
            _add(np.dot(blocks[j], tile.T, part), product, i * side)


@vectorised
def summarise(sums: Floats, genes: int) -> tuple[Floats, Floats]:
    """Each gene's squared norm in C, and its standard deviation in K."""
    squares, spread = np.empty(genes), np.empty(genes)
    side = sums.shape[2]
    for k in range(len(sums)):
        for a in range(min(side, genes - k * side)):
            squares[k * side + a] = sums[k, 2, a]
            spread[k * side + a] = spread_of(sums[k, 0, a], sums[k, 1, a], genes - 1)
    return squares, spread


@vectorised
def _update(
    tile: Floats,
    dots: Floats,
    row_norms: Floats,
    column_norms: Floats,
    rate: float,
    across: Floats,
    down: Floats,
) -> None:
    down[:] = 0
    totals, squares, kept_squares = down[0], down[1], down[2]
    for a in range(len(tile)):
        row, row_dots, norm = tile[a], dots[a], row_norms[a]
        total = square = kept_square = tile.dtype.type(0)
        for b in range(len(row)):
            new = similarity(row_dots[b], norm + column_norms[b])
            kept = row[b] + rate * (new - row[b])
            row[b] = kept
            total += new
            square += new * new
            kept_square += kept * kept
            totals[b] += new
            squares[b] += new * new
            kept_squares[b] += kept * kept
        across[0, a], across[1, a], across[2, a] = total, square, kept_square


@vectorised
def _copy(source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@vectorised
def _add(part: Floats, whole: Floats, start: int) -> None:
    for t in range(len(part)):
        source, target = part[t], whole[t, start : start + part.shape[1]]
        for k in range(len(target)):
            target[k] += source[k]
