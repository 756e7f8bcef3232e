"""Co-expression that is never formed, so that a step's cost is linear in the number of genes.

Off its diagonal, C is a weighted mean of its start and of the similarities K since.

- The start is r_ij (a_i + a_j) - b_i - b_j, a product of two thin matrices.
- K_ij is close to f(g, h) V_i.V_j, where g and h are the groups of genes i and j, and V_j is W_j
  over a power of its length. Genes are grouped by the length of their column in the aggregate.
  The powers, and f at each step, are fitted to the true K of a few genes from each group.
- The mean of the K's is close to the same form in the mean of the V's and the mean of the f's.
"""

from itertools import pairwise

import numpy as np

from oncoloom.arrays import Floats, Ints
from oncoloom.networks.correlation import Change, Scatter, z_score_terms
from oncoloom.networks.cpu import CpuNetwork
from oncoloom.networks.panda import Terms, similarity, spread_of

RANK = 192
_GROUPS = 24
_PROBES = 32


class Basis:
    """What all low-rank runs of one background share. Its genes are in ``order``."""

    def __init__(self, scatter: Scatter, aggregate: Floats) -> None:
        lengths = np.log(np.einsum("tg,tg->g", aggregate, aggregate))
        self.order = np.argsort(lengths, kind="stable")
        self.groups = _groups(lengths[self.order])
        spans = [np.linspace(group.start, group.stop - 1, _PROBES) for group in self.groups]
        self.probes = np.concatenate(spans).astype(int)
        self.powers = _powers(aggregate[:, self.order[self.probes]], self.groups)
        self._scale = scatter.unchanged().scale[self.order]
        self._axes: Floats | None = None
        self._loadings = (scatter.centred[self.order] * self._scale[:, None]).astype(np.float32)
        if self._loadings.shape[1] > RANK:
            from sklearn.utils.extmath import randomized_svd

            self._axes, strengths, _ = randomized_svd(self._loadings, RANK, random_state=0)
            self._loadings = self._axes * strengths

    def factors(self, change: Change) -> tuple[Floats, Floats]:
        """Y and signs such that Y diag(signs) Y' is the changed correlation, off its diagonal."""
        shift = change.shift[self.order] * self._scale
        new = change.shift[self.order] * change.scale[self.order]
        stretch = change.scale[self.order] / np.where(self._scale > 0, self._scale, np.inf)
        # The leading axes miss part of a member. That part is put back before the member leaves:
        # a gene that few others express would otherwise lose variance that it was never given.
        missed = np.zeros(len(shift))
        if self._axes is not None and change.sign < 0:
            missed = shift - self._axes @ (shift.astype(np.float32) @ self._axes)
        columns = [self._loadings * stretch[:, None], new, missed * stretch, missed]
        signs = [*np.ones(self._loadings.shape[1]), change.sign, 1, -1]
        return np.column_stack(columns), np.array(signs)


class LowRankCoexpression:
    """C for one run, in float32."""

    def __init__(self, basis: Basis, change: Change, regulators: int) -> None:
        self._basis = basis
        self._left, self._right, self.diagonal = _normalised_start(*basis.factors(change))
        self._start_own = np.einsum("gk,gk->g", self._left, self._right)
        squares = np.einsum("gk,gk->g", self._right @ (self._left.T @ self._left), self._right)
        self._start_squares = squares - self._start_own**2
        self._weight = 0.0
        self._mean = np.zeros((regulators, len(self.diagonal)), np.float32)
        self._mean_table = np.zeros((len(basis.groups),) * 2, np.float32)
        self._product = np.empty_like(self._mean)

    def absorb(self, network: CpuNetwork, rate: float) -> Terms:
        weights, groups = network.weights, self._basis.groups
        squares, spread = self._absorb_similarity(network, rate) if rate else (0.0, 0.0)
        start_weight = 1 - self._weight
        np.matmul(start_weight * (weights @ self._left), self._right.T, out=self._product)
        own = start_weight * self._start_own
        if self._weight:
            table = self._weight * self._mean_table
            for h, mixed in enumerate(_mixed_products(table, weights, self._mean, groups)):
                mean = self._mean[:, groups[h]]
                self._product[:, groups[h]] += mixed @ mean
                own[groups[h]] += table[h, h] * np.einsum("tg,tg->g", mean, mean)
        for row, product in zip(weights, self._product, strict=True):
            product -= row * own
        # The diagonal soon outweighs these norms, so they can be rough.
        squares = start_weight**2 * self._start_squares + self._weight**2 * squares
        return Terms(self._product, squares, spread)

    def _absorb_similarity(self, network: CpuNetwork, rate: float) -> tuple[Floats, Floats]:
        """Take K into the means. Return its columns' squared norms and standard deviations."""
        groups, genes = self._basis.groups, len(self.diagonal)
        shrink = network.column_squares**self._basis.powers
        scaled, own_dots = network.weights * shrink, network.column_squares * shrink**2
        table, square_table = _fitted_tables(network, shrink, self._basis.probes)
        totals = table @ np.array([scaled[:, group].sum(axis=1) for group in groups])
        self._weight += rate * (1 - self._weight)
        share = rate / self._weight
        self._mean_table += share * (table - self._mean_table)
        sums, squares = np.empty(genes), np.empty(genes)
        for h, mixed in enumerate(_mixed_products(square_table, scaled, scaled, groups)):
            group, part = groups[h], scaled[:, groups[h]]
            own = own_dots[group]
            sums[group] = totals[h] @ part - table[h, h] * own
            squares[group] = np.einsum("tg,tg->g", mixed @ part, part) - square_table[h, h] * own**2
        for row, mean in zip(scaled, self._mean, strict=True):
            mean += share * (row - mean)
        return squares, spread_of(sums, squares, genes - 1)


def _groups(log_lengths: Floats) -> list[slice]:
    """Cut sorted genes so that no group has many genes, or lengths that differ much."""
    genes = len(log_lengths)
    place = (log_lengths - log_lengths[0]) / np.ptp(log_lengths) + np.arange(genes) / genes
    cuts = [0]
    for cut in np.searchsorted(place, np.arange(1, _GROUPS) * 2 / _GROUPS):
        if min(cut - cuts[-1], genes - cut) >= _PROBES // 4:
            cuts.append(int(cut))
    return [slice(*ends) for ends in pairwise([*cuts, genes])]


def _powers(probed: Floats, groups: list[slice]) -> Floats:
    """For each gene, the power of its squared length at which its group's K falls, on average.

    It is near -1/2 against much shorter columns, and near 0 against much longer ones. Each partner
    counts by what it adds to W K.
    """
    norms, sizes = (probed**2).sum(axis=0), [group.stop - group.start for group in groups]
    dots, both = np.abs(probed.T @ probed), norms[:, None] + norms
    weights = similarity(dots, both) * (np.repeat(sizes, _PROBES) * np.sqrt(norms))[:, None]
    weighted, total = (
        values.reshape(-1, len(groups), _PROBES).sum(axis=(0, 2))
        for values in (weights * (norms - dots / 2) / (both - dots), weights)
    )
    return np.repeat(-0.5 * weighted / total, sizes).astype(np.float32)


def _normalised_start(factors: Floats, signs: Floats) -> tuple[Floats, Floats, Floats]:
    """L and R with L R' the normalised correlation off its diagonal, and that diagonal."""
    signed = factors * signs
    own = np.einsum("gk,gk->g", signed, factors)
    sums = signed @ factors.sum(axis=0) - own
    squares = np.einsum("gk,gk->g", signed @ (factors.T @ factors), signed) - own**2
    slope, offset = (term[:, None] for term in z_score_terms(sums, squares))
    ones = np.ones_like(offset)
    left = np.hstack([factors * slope, factors, -offset, -ones], dtype=np.float32)
    right = np.hstack([signed, signed * slope, ones, offset], dtype=np.float32)
    return left, right, 2 * (slope - offset).ravel()


def _fitted_tables(network: CpuNetwork, shrink: Floats, probes: Ints) -> tuple[Floats, Floats]:
    """For each two groups, the factors that turn V_i.V_j into K_ij, and its square into K^2."""
    columns, norms = network.weights[:, probes], network.column_squares[probes]
    dots = (columns.T @ columns) * (probes[:, None] != probes)
    true = similarity(dots, norms[:, None] + norms)
    plain = dots * shrink[probes, None] * shrink[probes]
    shape = (len(probes) // _PROBES, _PROBES) * 2
    both, true_squares, plain_squares = (
        values.reshape(shape).sum(axis=(1, 3)) for values in (true * plain, true**2, plain**2)
    )
    return both / plain_squares, true_squares / plain_squares


def _mixed_products(table: Floats, left: Floats, right: Floats, groups: list[slice]) -> Floats:
    """For each group h, the sum over groups g of table[h, g] left_g right_g'."""
    products = np.empty((len(groups), len(left), len(left)), np.float32)
    for product, group in zip(products, groups, strict=True):
        np.matmul(left[:, group], right[:, group].T, out=product)
    return np.tensordot(table, products, 1)
