"""One sample's run, as a change dW to the aggregate's.

At each computed step dW is close to Q Y + X E. The few directions Q among the regulators follow dW
by one subspace iteration a step, and E are fixed axes among the genes. The changes in P W and W C
then come from thin products alone, and PANDA's own step is taken on them.

Large arrays have a row for each gene, and are worked one group of genes at a time, in the cache.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.correlation import Change
from oncoloom.networks.lowrank import kernels
from oncoloom.networks.lowrank.algebra import (
    column_dots,
    gene_rows,
    orthonormal_rows,
    projected,
    regulator_similarity,
)
from oncoloom.networks.lowrank.anchor import Anchor
from oncoloom.networks.lowrank.levels import Level
from oncoloom.networks.lowrank.movers import exact_spreads, most_moved
from oncoloom.networks.lowrank.quadrature import Weights, quadrature
from oncoloom.networks.lowrank.recording import Snapshot
from oncoloom.networks.lowrank.similarity_change import Landmarks, SimilarityChange
from oncoloom.networks.simd import LANES

_FIXED_SHARE = 1 / 10  # of Q, which stays on the anchor's first axes among the regulators
_GENES_PER_MOVER = 8  # at least, so that most landmarks are typical


@dataclass(frozen=True, eq=False)
class _Node:
    """One computed step.

    Attributes:
        kept: The share of C's start that is left.
        along: E W'.
        counts: How much each gene's entry of W C counts in a regulator's targeting.
        targeting: W summed over the genes by those counts.
    """

    step: int
    snapshot: Snapshot
    quadrature: Weights
    kept: float
    weights: Floats
    along: Floats
    counts: Floats
    targeting: Floats
    dots: Floats
    similarity: Floats
    spread: Floats


class _Thin(NamedTuple):
    """A change in P W or W C as ``rows.T @ loads``."""

    rows: Floats
    loads: Floats


class LowRankEngine:
    """Follows samples at one level of detail. Threads may share it."""

    def __init__(self, anchor: Anchor, level: Level, alpha: float) -> None:
        self.anchor, self.level, self.alpha = anchor, level, alpha
        self.regulators, genes = len(anchor.regulator_axes), len(anchor.groups.order)
        self.shape = self.regulators, genes
        self.rank = min(level.rank, self.regulators)
        self.movers = min(level.movers, genes // _GENES_PER_MOVER) // LANES * LANES
        self.fixed = anchor.regulator_axes[:, : int(_FIXED_SHARE * self.rank)]
        self.axes = anchor.gene_axes[: level.gene_axes]
        self.probe = np.random.default_rng(0).standard_normal((self.rank, self.regulators), "f4")
        steps = [step for step in level.steps(alpha) if step < len(anchor.distances)]
        weights = quadrature(steps, anchor.distances, anchor.spreads, alpha)
        self.nodes = [self._node(*pair) for pair in zip(steps, weights, strict=True)]
        count = min(level.landmarks, genes - genes % LANES)
        marks = ((np.arange(count) + 0.5) * genes / count).astype(int)
        self.landmarks = {
            step: Landmarks(marks, anchor.snapshots[step], anchor.slopes[step], anchor.groups)
            for step in steps[1:]
        }
        self.start = anchor.correlation.start(anchor.unchanged, level.expression_axes)
        self.axes_start = self.start.times(self.axes)
        first = anchor.snapshots[0].weights
        self.first_product = gene_rows(genes, self.regulators)
        self.first_product -= self.start.times_network(first, self.first_product)[:, None] * first
        self._rows = np.argsort(anchor.groups.order)

    def network(self, change: Change, factor: float, base: Floats) -> Floats:
        """``base`` plus ``factor`` times what this change does to PANDA's network."""
        shapes = [self.first_product.shape] * 4 + [m.dots.shape for m in self.landmarks.values()]
        with self.anchor.workspaces.borrowed(shapes) as arrays:
            moved, network = _Run(self, change, arrays).finish(), np.empty(base.shape, base.dtype)
            kernels.scaled_network(moved, self._rows, factor, base, network)
        return network

    def _node(self, step: int, weights: Weights) -> _Node:
        snapshot = self.anchor.snapshots[step]
        network = snapshot.weights[:, : self.regulators]
        dots = network.T @ network
        alike = regulator_similarity(dots, snapshot.row_squares.astype(np.float32))
        kept = (1 - self.alpha) ** step
        counts = ((snapshot.c.diagonal**2 + snapshot.c.squares) ** -0.5).astype(np.float32)
        sums = self.axes @ network, counts, counts @ network
        return _Node(step, snapshot, weights, kept, network, *sums, dots, *alike)


class _Run:
    """The state of one sample between the computed steps.

    It works in ``arrays``: four like W, and then one like each step's landmarks' dot products.
    """

    def __init__(self, engine: LowRankEngine, change: Change, arrays: list[Floats]) -> None:
        self._engine, self._groups = engine, engine.anchor.groups
        first, axes = engine.nodes[0], engine.axes
        self._start = start = engine.anchor.correlation.start(change, engine.level.expression_axes)
        self._sample_axes = orthonormal_rows(axes, start.sample_axes)[len(axes) :]
        all_axes = np.vstack([axes, self._sample_axes])
        self._axes_change = start.times(all_axes) - engine.start.times(all_axes)
        self._first_along = all_axes @ first.weights
        self._change, self._newer, self._older, self._first_change, *self._missed = arrays
        self._change[:] = self._newer[:] = self._older[:] = 0
        weights, whole = first.snapshot.weights, first.snapshot.c.product
        excess = start.times_network(weights, self._first_change)
        kernels.start_change(
            self._first_change, excess, weights, engine.first_product, whole, start.tail_growth
        )
        genes, padded = weights.shape
        self._sums = np.zeros(padded, np.float32), np.zeros((2, genes), np.float32)
        self._thin_change = np.empty((engine.rank, genes), np.float32)
        self._sketch = np.zeros((engine.rank + len(axes), engine.regulators), np.float32)
        self._p_changes: list[Floats] = []
        self._c_changes: list[SimilarityChange] = []
        self._p_growth, self._c_growth = np.zeros((0, engine.regulators)), np.zeros((0, genes))

    def finish(self) -> Floats:
        """dW at the end of the run, as gene rows."""
        nodes = self._engine.nodes
        for node, ahead in zip(nodes, [*nodes[1:], None], strict=True):
            if node.step:
                self._follow(node, ahead)
            else:
                self._step(node, ahead, node.snapshot.p.squares, 0.0, None)
        return self._change

    def _follow(self, node: _Node, ahead: _Node | None) -> None:
        engine, rank = self._engine, self._engine.rank
        directions, along = self._directions(node), self._sketch[rank:]
        change, network, dots, sums = self._project(node, directions)

        def beyond(loads: Floats) -> Floats:
            return np.asarray(loads - (loads @ directions.T) @ directions)

        outside = beyond(along)
        half = directions.T @ (sums[:rank] + (change @ change.T) @ directions / 2)
        p_change = self._cooperativity_change(node, half + outside.T @ node.along)
        p = node.snapshot.cooperativity + p_change
        turned = directions @ p_change
        p_loads = [
            beyond(turned),
            directions @ p,
            outside @ p + beyond(beyond(node.along) @ p_change),
        ]
        p_rows = [network, change, engine.axes, projected(turned, node.snapshot.weights)]
        p_thin = _Thin(np.vstack(p_rows), np.vstack([*p_loads, directions]))

        # Along Q the change in W C is taken in full. Beyond Q it is taken along E and the sample's
        # own axes, and by the newest dK in place of them all.
        inside, share = self._coexpression_change(node, directions, change, network)
        moved = beyond(np.vstack([node.along + along, sums[rank:]]) - self._first_along)
        newest = self._c_changes[-1]
        c_thin = _Thin(
            np.vstack(
                [inside, node.snapshot.axes_product[: len(along)], self._axes_change, newest.rows]
            ),
            np.vstack([directions, along, node.kept * moved]),
        )
        by_group = share * newest.loads(dots)
        p_squares = node.snapshot.p.squares + column_dots(p_change, p + node.snapshot.cooperativity)

        def fill(group: int, span: slice, out: tuple[Floats, Floats]) -> None:
            np.matmul(p_thin.rows[:, span].T, p_thin.loads, out=out[0])
            loads = np.vstack([c_thin.loads, by_group[group]])
            np.matmul(c_thin.rows[:, span].T, loads, out=out[1])

        self._step(node, ahead, p_squares, share * newest.excess, fill)

    def _directions(self, node: _Node) -> Floats:
        """Q, as rows. It holds W's and dW's targeting, through which dK reaches a whole row."""
        engine, rank = self._engine, self._engine.rank
        moved = (node.counts @ self._change)[: engine.regulators]
        fixed = orthonormal_rows(engine.fixed.T, moved, node.targeting)[:rank].T
        sketch = self._sketch[:rank]
        leading = np.linalg.svd(sketch - (sketch @ fixed) @ fixed.T, full_matrices=False)[2]
        return orthonormal_rows(fixed.T, leading[: rank - fixed.shape[1]])

    def _project(self, node: _Node, directions: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """dW and W along Q, dK's rows times W' by group, and Y and the sample's axes times W'."""
        engine, rank = self._engine, self._engine.rank
        slopes = engine.anchor.slopes[node.step]
        growth = (self._sums[1][0] / node.snapshot.column_squares).astype(np.float32)
        rows = np.empty((4 * rank + len(self._sample_axes), len(growth)), np.float32)
        rows[4 * rank :] = self._sample_axes
        shrunk_change, grown, shrunk, change = np.split(rows[: 4 * rank], 4)
        change[:] = projected(directions, self._change)
        network = projected(directions, node.snapshot.weights)
        np.multiply(change, slopes.shrink, out=shrunk_change)
        np.multiply(network, slopes.shrink, out=shrunk)
        np.multiply(shrunk, growth, out=grown)
        dots = np.empty((len(self._groups.spans), len(rows), engine.regulators), np.float32)
        for group, span in enumerate(self._groups.spans):
            np.matmul(rows[:, span], node.weights[span], out=dots[group])
        landmarks = engine.landmarks[node.step]
        self._c_changes.append(
            SimilarityChange(rows[: 3 * rank], slopes, self._groups, landmarks, self._missed.pop())
        )
        self._thin_change = change
        return change, network, dots[:, : 3 * rank], dots[:, 3 * rank :].sum(axis=0)

    def _cooperativity_change(self, node: _Node, half: Floats) -> Floats:
        """dP, given half the change in W W'. P is small, so its similarity is taken in full."""
        squares = node.snapshot.row_squares.astype(np.float32) + self._sums[0][: len(half)]
        alike, spread = regulator_similarity(node.dots + half + half.T, squares)
        self._p_changes.append(alike - node.similarity)
        self._p_growth = np.vstack([self._p_growth, spread / node.spread - 1])
        return np.tensordot(node.quadrature.history, np.array(self._p_changes), 1)

    def _coexpression_change(
        self, node: _Node, directions: Floats, change: Floats, network: Floats
    ) -> tuple[Floats, float]:
        """The change in W C along Q, less the part that a share of the newest dK gives."""
        engine, newest, history = self._engine, self._c_changes[-1], node.quadrature.history
        spread, slopes = engine.anchor.spreads[node.step][1], engine.anchor.slopes[node.step]
        movers = most_moved(self._change, node.snapshot, engine.movers)
        thin = change, network
        growth = newest.spread_growth(node.snapshot, spread, thin, self._sums[1], movers)
        exact = exact_spreads(movers, node.snapshot, self._change, self._sums[1][0])
        growth[movers] = exact / spread[movers] - 1
        self._c_growth = np.vstack([self._c_growth, growth])

        moved = network - projected(directions, engine.nodes[0].snapshot.weights)
        on_axes = change @ engine.axes.T
        by_start = self._start.times(change + moved) - engine.start.times(moved)
        inside = node.kept * (by_start - on_axes @ engine.axes_start)
        shrunk, table = np.split(newest.rows, 3)[2], (1 - node.kept) * slopes.f
        inside += self._groups.times(change - on_axes @ engine.axes, [(table, shrunk)], shrunk)
        now, past = network + change, np.zeros_like(change)
        for weight, earlier in zip(history, self._c_changes, strict=True):
            latest = earlier.times(now)
            past += weight * latest
            inside += earlier.times_missed(weight * now)
        size = float(np.vdot(latest, latest))
        share = float(np.vdot(past, latest)) / size if size else 0.0
        return inside + past - share * newest.times(network), share

    def _step(
        self,
        node: _Node,
        ahead: _Node | None,
        p_squares: Floats,
        excess: Floats | float,
        fill: Callable[[int, slice, tuple[Floats, Floats]], None] | None,
    ) -> None:
        """Move dW on to the next computed step. ``fill`` gives a group's changes in P W and W C."""
        engine, snapshot, count = self._engine, node.snapshot, self._engine.regulators
        regulators, genes = self._norms(node, p_squares, excess)
        numbers = np.array([engine.alpha / 2, node.kept, *node.quadrature.advance], np.float32)
        aggregate = snapshot.weights, snapshot.p.product, snapshot.c.product
        # After the last step nothing reads the sums, so arrays that are in the cache serve.
        coming = (
            aggregate[:2]
            if ahead is None
            else (ahead.snapshot.weights, engine.anchor.slopes[ahead.step].own)
        )
        state = self._change, self._newer, self._older
        scratch = [gene_rows(int(self._groups.sizes.max()), count) for _ in range(2)]
        self._sums[0][:] = 0
        self._sketch = np.zeros_like(self._sketch)
        for group, span in enumerate(self._groups.spans):
            p_change, c_change = (each[: span.stop - span.start] for each in scratch)
            if fill:
                fill(group, span, (p_change[:, :count], c_change[:, :count]))
            changes = p_change, c_change, self._first_change
            kernels.take_step(
                span.start,
                aggregate,
                changes,
                regulators,
                genes,
                numbers,
                state,
                coming,
                self._sums,
            )
            if ahead is not None:
                moved = self._change[span, :count]
                thin = self._thin_change[:, span] if node.step else (moved @ engine.probe.T).T
                self._sketch += np.vstack([thin, engine.axes[:, span]]) @ moved
        self._newer, self._older = self._older, self._newer

    def _norms(
        self, node: _Node, p_squares: Floats, excess: Floats | float
    ) -> tuple[Floats, Floats]:
        """The values for each regulator and each gene that `kernels.take_step` takes."""
        snapshot, new, old = node.snapshot, self._start, self._engine.start
        p, c, count = snapshot.p, snapshot.c, self._engine.regulators
        p_diagonal = p.diagonal + column_dots(node.quadrature.p_diagonal, self._p_growth)
        c_diagonal = c.diagonal + column_dots(node.quadrature.c_diagonal, self._c_growth)
        c_diagonal += node.kept * (new.diagonal - old.diagonal)
        c_squares = c.squares + node.kept**2 * (new.squares - old.squares)
        regulators = np.ones((6, len(self._sums[0])), np.float32)
        regulators[:, :count] = [
            *(p_diagonal, p_squares + p_diagonal**2, snapshot.row_squares + self._sums[0][:count]),
            *(p.diagonal, p.squares + p.diagonal**2, snapshot.row_squares),
        ]
        genes = np.empty((7, len(c_diagonal)), np.float32)
        genes[:6] = [
            *(c_diagonal, c_squares + c_diagonal**2, snapshot.column_squares + self._sums[1][0]),
            *(c.diagonal, c.squares + c.diagonal**2, snapshot.column_squares),
        ]
        genes[6] = excess
        return regulators, genes
