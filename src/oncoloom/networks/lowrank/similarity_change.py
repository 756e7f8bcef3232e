"""One sample's change dK in the genes' similarity at one step, which is never formed."""

import numpy as np

from oncoloom.arrays import Bools, Floats, Ints
from oncoloom.networks.lowrank import kernels
from oncoloom.networks.lowrank.algebra import column_dots, projected
from oncoloom.networks.lowrank.groups import GeneGroups, mixed
from oncoloom.networks.lowrank.recording import Snapshot
from oncoloom.networks.lowrank.slopes import Slopes
from oncoloom.networks.simd import LANES

_LEAST_VARIANCE_LEFT = 0.01
_PARTS = 16  # of the landmarks. It divides `LANES` on every processor.
_RIDGE, _CONSTANT_SIZE = 0.03, 3
# Errors beyond this many medians count for less, as a sample can overturn a single gene.
_OUTLYING, _ROUNDS = 3, 3
_TINY = 1e-30


class Landmarks:
    """Genes spread evenly over the groups, with their dot products with all genes at one step."""

    def __init__(self, genes: Ints, snapshot: Snapshot, slopes: Slopes, groups: GeneGroups) -> None:
        self.genes, self.dots = genes, snapshot.weights @ snapshot.weights[genes].T
        self.dots[genes, np.arange(len(genes))] = 0
        tables = np.array([slopes.g, slopes.h, slopes.h.T, slopes.fg, slopes.fh])
        self.tables = np.ascontiguousarray(tables[:, groups.of_gene[genes]].transpose(2, 0, 1))


class SimilarityChange:
    """dK by the tables, and what they miss on the landmarks.

    Args:
        rows: Three stacks, each with every gene's column shrunk: the change in W along some
            directions among the regulators, W along them times n's relative growth, and W itself.
        missed: Room for what the tables miss, genes x landmarks.
    """

    def __init__(
        self, rows: Floats, slopes: Slopes, groups: GeneGroups, landmarks: Landmarks, missed: Floats
    ) -> None:
        self.rows, self._slopes, self._groups, self._landmarks = rows, slopes, groups, landmarks
        change, grown, network = np.split(rows, 3)
        by_dots = groups.diagonal(slopes.g, change, network)
        self.excess = 2 * (by_dots - groups.diagonal(slopes.h, grown, network))
        self._missed = missed

    def loads(self, dots: Floats) -> Floats:
        """From each group's ``rows @ A.T``, the weights on ``rows`` of A dK plus its `excess`."""
        g, h = self._slopes.g, self._slopes.h
        change, grown, network = np.split(dots, 3, axis=1)
        parts = [mixed(g, network), mixed(-h.T, network), mixed(g, change) - mixed(h, grown)]
        return np.concatenate(parts, axis=1)

    def times(self, left: Floats) -> Floats:
        """``left @ dK`` by the tables."""
        loads = self.loads(self._groups.dots(self.rows, left))
        return self._groups.combine(loads.transpose(0, 2, 1), self.rows) - left * self.excess

    def times_missed(self, left: Floats) -> Floats:
        """What the tables miss of that, judged from the landmarks. `spread_growth` comes first."""
        genes = self._landmarks.genes
        return projected(left[:, genes] * (left.shape[1] / len(genes)), self._missed)

    def spread_growth(
        self,
        snapshot: Snapshot,
        spread: Floats,
        thin: tuple[Floats, Floats],
        sums: Floats,
        movers: Ints,
    ) -> Floats:
        """The relative change in the standard deviation of each column of K.

        ``thin`` is the change in W and W itself along the directions, not shrunk. ``sums`` holds
        the change in each gene's n, and its change in W times its own slopes. A landmark among the
        ``movers`` says nothing of the genes that it stands for, and counts as unmoved.
        """
        slopes, groups = self._slopes, self._groups
        growth = (sums[0] / snapshot.column_squares).astype(np.float32)
        usual = float(growth.mean())
        change, grown, network = np.split(self.rows, 3)
        uneven = grown - usual * network
        squares = groups.times(network, [(slopes.fg, change), (-slopes.fh, uneven)], network)
        ones = np.ones((1, len(growth)), np.float32)
        (totals,) = groups.times(ones, [(slopes.g, change), (-slopes.h, uneven)], network)
        partners = column_dots(network, squares) - snapshot.mean_similarity * totals
        own = (sums[1] - usual * slopes.others) / (len(growth) - 1)
        old = snapshot.column_squares
        genes = [old, old + sums[0], growth, slopes.shrink, snapshot.mean_similarity]
        typical = ~np.isin(self._landmarks.genes, movers)
        parts, shift, whole = self._on_landmarks(
            np.array(genes, np.float32), usual, *thin, network, typical
        )
        estimate = partners / (len(growth) - 1) + parts.sum(axis=1) - shift**2 / 2
        squared, marks = spread**2, self._landmarks.genes[typical]
        rest = _calibrated(
            estimate / squared, parts / squared[:, None], marks, whole[typical] / squared[marks]
        )
        left = np.maximum(1 + 2 * (own / squared + rest), _LEAST_VARIANCE_LEFT)
        return np.asarray(np.sqrt(left) - 1)

    def _on_landmarks(
        self,
        genes: Floats,
        usual: float,
        change: Floats,
        network: Floats,
        shrunk: Floats,
        typical: Bools,
    ) -> tuple[Floats, Floats, Floats]:
        """The landmarks' share in half of each gene's variance, in parts, and in its mean dK.

        Last comes what all the other genes do to half of each landmark's variance.
        """
        marks = self._landmarks.genes
        theirs = change.take(marks, axis=1) * typical
        sides = [
            (change, network.take(marks, axis=1)),
            (network, theirs),
            (change, theirs),
            (shrunk, shrunk.take(marks, axis=1)),
        ]
        marked, count = genes.take(marks, axis=1), genes.shape[1]
        marked[1, ~typical], marked[2, ~typical] = marked[0, ~typical], 0
        parts, shifts = np.empty((count, LANES), np.float32), np.empty(count)
        whole = np.zeros((2, len(marks)), np.float32)
        for span, tables in zip(self._groups.spans, self._landmarks.tables, strict=True):
            products = np.empty((len(sides), span.stop - span.start, len(marks)), np.float32)
            for product, (left, right) in zip(products, sides, strict=True):
                np.matmul(left[:, span].T, right, out=product)
            inside = np.arange(*np.searchsorted(marks, [span.start, span.stop]))
            products[:, marks[inside] - span.start, inside] = 0
            kernels.landmark_misses(
                self._landmarks.dots[span],
                products,
                marked,
                tables,
                genes[:, span],
                usual,
                self._missed[span],
                (parts[span], shifts[span], whole),
            )
        folded = parts.reshape(count, -1, _PARTS).sum(axis=1) / len(marks)
        whole /= count - 1
        return folded, shifts / len(marks), whole[0] - whole[1] ** 2 / 2


def _calibrated(estimate: Floats, parts: Floats, known: Ints, truth: Floats) -> Floats:
    """An ``estimate`` for all genes, corrected by its errors on the ``known`` ones.

    All genes are judged from the same landmarks, so their errors are alike and add up in a
    regulator's targeting. The ``parts`` that make up the estimate show what shapes those take.
    """
    constant = _CONSTANT_SIZE * np.sqrt(np.mean(parts[known] ** 2))
    shapes = np.column_stack([parts, np.full(len(parts), constant)])
    seen, errors, trust = shapes[known], truth - estimate[known], np.ones(len(known))
    for _ in range(_ROUNDS):
        gram = (seen.T * trust) @ seen
        gram += (_RIDGE * gram.diagonal().mean() + _TINY) * np.eye(len(gram))
        weights = np.linalg.solve(gram, seen.T @ (trust * errors))
        left = np.abs(errors - seen @ weights) + _TINY
        trust = np.minimum(1, _OUTLYING * np.median(left) / left)
    return np.asarray(estimate + shapes @ weights)
