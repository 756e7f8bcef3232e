"""Exact co-expression: the upper triangle of C in cache-sized tiles, with its diagonal apart.

One pass over the tiles forms the genes' similarity, updates C, and gathers W C and the column
sums for the next step. Genes are padded with zeros to fill the last tile.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from oncoloom.arrays import Floats, Ints
from oncoloom.networks import thin_products, tile_kernels
from oncoloom.networks.correlation import Change, Scatter, z_score_terms
from oncoloom.networks.cpu import CpuNetwork
from oncoloom.networks.panda import Terms
from oncoloom.networks.simd import LANES, aligned_zeros

SCATTER_KEPT_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Tiling:
    """How the genes are cut into ``blocks`` runs of ``side``, a multiple of `LANES`."""

    genes: int
    blocks: int
    side: int

    @classmethod
    def fitted(cls, regulators: int, genes: int) -> Tiling:
        """The tiling that wastes least on padding, on the diagonal and on each tile's edges."""
        widest, edge = (240, 20) if regulators <= thin_products.LIMIT else (640, 30)

        def cost(side: int) -> float:
            blocks = -(-genes // side)
            return blocks * (blocks + 0.4) * side * (side + edge)

        side = min(range(LANES, widest + 1, LANES), key=cost)
        return cls(genes, -(-genes // side), side)

    @cached_property
    def pairs(self) -> Ints:
        """Each tile's place, and its two blocks. Neighbours in this order share no block."""
        rows, columns = np.triu_indices(self.blocks)
        order = np.argsort((rows + columns) % self.blocks, kind="stable")
        return np.column_stack([np.arange(len(order)), rows[order], columns[order]])

    def padded(self, values: Floats) -> Floats:
        """Per-gene values as blocks x side."""
        blocked = np.zeros(self.blocks * self.side)
        blocked[: self.genes] = values
        return blocked.reshape(self.blocks, self.side)


class ScatterTiles:
    """The background's scatter matrix in float64: kept while small, and else made on demand."""

    def __init__(self, scatter: Scatter, tiling: Tiling) -> None:
        self.tiling = tiling
        self._centred = scatter.centred
        small = len(tiling.pairs) * tiling.side**2 * 8 <= SCATTER_KEPT_BYTES
        self.kept = self.multiply(tiling.pairs) if small else None

    def multiply(self, pairs: Ints) -> Floats:
        side = self.tiling.side
        tiles = np.zeros((len(pairs), side, side))
        for tile, (_, i, j) in zip(tiles, pairs, strict=True):
            rows, columns = (self._centred[k * side : (k + 1) * side] for k in (i, j))
            np.matmul(rows, columns.T, out=tile[: len(rows), : len(columns)])
        return tiles


class TiledCoexpression:
    """C for one run. With several ``threads`` the result is the same to the last bit."""

    def __init__(
        self, base: ScatterTiles, change: Change, regulators: int, dtype: DTypeLike, threads: int
    ) -> None:
        self._tiling = tiling = base.tiling
        self._threads = threads
        self._tiles = aligned_zeros((len(tiling.pairs), tiling.side, tiling.side), dtype)
        self._blocks = aligned_zeros((tiling.blocks, regulators, tiling.side), dtype)
        self._scratch = [
            aligned_zeros((6 + regulators + tiling.side, tiling.side), dtype)
            for _ in range(threads)
        ]
        self._norms = aligned_zeros((tiling.blocks, tiling.side), dtype)
        self._norms[:] = 1  # The padding's similarity is then 0, and not 0 / 0.
        self._product = np.empty((regulators, tiling.genes))
        self._sums = np.zeros((tiling.blocks, 3, tiling.side))
        self.diagonal = self._start(base, change)

    def _start(self, base: ScatterTiles, change: Change) -> Floats:
        tiling, tiles, sums = self._tiling, self._tiles, self._sums
        shift, scale = tiling.padded(change.shift), tiling.padded(change.scale)

        def correlate(pairs: Ints) -> None:
            if base.kept is None:
                scatter = base.multiply(pairs)
            else:
                scatter = base.kept[pairs[0, 0] : pairs[-1, 0] + 1]
            tile_kernels.correlate(pairs, scatter, shift, change.sign, scale, tiles, sums)

        self._sweep(correlate, at_once=base.kept is not None)
        slope, offset = z_score_terms(*(sums[:, k].ravel()[: tiling.genes] for k in (0, 1)))
        terms = tiling.padded(slope), tiling.padded(offset), tiling.genes
        self._sweep(lambda pairs: tile_kernels.standardise(pairs, *terms, tiles))
        return np.asarray(2 * (slope - offset))

    @property
    def arrays(self) -> tuple[Ints, Floats, tuple[Floats, Floats, Floats, Floats, Floats], Floats]:
        """What `small_run` works on."""
        return self._tiling.pairs, self.diagonal, self._state, self._scratch[0]

    @property
    def _state(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        return self._tiles, self._blocks, self._norms, self._product, self._sums

    def absorb(self, network: CpuNetwork, rate: float) -> Terms:
        state = self._state
        tile_kernels.pack(network.weights, network.column_squares, *state[1:])

        def visit(pairs: Ints) -> None:
            scratch = self._scratch.pop()
            tile_kernels.absorb(pairs, rate, *state, scratch)
            self._scratch.append(scratch)

        self._sweep(visit)
        return Terms(self._product, *tile_kernels.summarise(self._sums, self._tiling.genes))

    def mean_similarity(self) -> Floats:
        """The mean of each column of the similarity that was last absorbed."""
        genes = self._tiling.genes
        return np.asarray(self._sums[:, 0].ravel()[:genes] / (genes - 1))

    def times(self, rows: Floats) -> Floats:
        """A few ``rows`` times C off its diagonal, in float32."""
        blocks = np.stack([self._tiling.padded(row) for row in rows], 1).astype(self._tiles.dtype)
        product = np.zeros_like(blocks)
        for place, i, j in self._tiling.pairs:
            product[j] += blocks[i] @ self._tiles[place]
            if i != j:
                product[i] += blocks[j] @ self._tiles[place].T
        return np.hstack(list(product))[:, : self._tiling.genes].astype(np.float32)

    def _sweep(self, visit: Callable[[Ints], None], *, at_once: bool = True) -> None:
        pairs = self._tiling.pairs
        if self._threads == 1 and at_once:
            visit(pairs)
            return

        def visit_after(pair: Ints, earlier: list[Future[None]]) -> None:
            for task in earlier:
                task.result()
            visit(pair[None])

        # A tile waits for the last one on each of its blocks, so sums keep one order.
        latest: dict[int, Future[None]] = {}
        with ThreadPoolExecutor(self._threads) as pool:
            for pair in pairs:
                earlier = [latest[block] for block in pair[1:] if block in latest]
                latest[pair[1]] = latest[pair[2]] = pool.submit(visit_after, pair, earlier)
            for task in latest.values():
                task.result()
