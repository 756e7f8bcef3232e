"""The low-rank method's compiled loops. Large arrays are gene rows, as `gene_rows` makes them."""

import math

import numpy as np

from oncoloom.arrays import Floats, Ints
from oncoloom.networks import thin_products
from oncoloom.networks.cpu import similarity, vectorised
from oncoloom.networks.simd import LANES, inverse_root, load, store, total, zeros

_STRIP = 256
_LINE = 16  # Rows that are an odd number of cache lines long do not evict each other.


@vectorised
def project(directions: Floats, rows: Floats, out: Floats) -> None:
    """``directions @ rows.T`` for a few padded directions, where BLAS would mostly pack."""
    for top in range(0, len(rows), thin_products.STRIP):
        thin_products.times_transposed(
            directions, rows, min(top, len(rows) - thin_products.STRIP), out
        )


@vectorised
def add_similarities(dots: Floats, squares: Floats, partners: Floats, sums: Floats) -> None:
    """Add up K and K^2 down each column of x, given n for its rows and its columns."""
    for i in range(0, dots.shape[1], LANES):
        plain = squared = zeros(dots)
        for j in range(len(dots)):
            dot = load(dots, (j, i))
            alike = dot * inverse_root(squares[j] + load(partners, (i,)) - abs(dot))
            plain += alike
            squared += alike * alike
        store(sums, (0, i), plain)
        store(sums, (1, i), squared)


@vectorised
def spread_slopes(
    dots: Floats, squares: Floats, partners: Floats, means: Floats, same: bool, sums: Floats
) -> None:
    """Turn a tile of x into (K - mean) g. Add up (K - mean) h, plain and times the partner's n."""
    one, half = np.float32(1), np.float32(0.5)
    for j in range(len(dots)):
        row, square, mean = dots[j], squares[j], means[j]
        own = j if same else -1
        plain = weighted = np.float32(0)
        for i in range(len(row)):
            dot = row[i]
            root = one / math.sqrt(square + partners[i] - abs(dot))
            centred = np.float32(0) if i == own else (dot * root - mean) * root
            falling = half * centred * root * root
            row[i] = centred + falling * abs(dot)
            plain += falling * dot
            weighted += falling * dot * partners[i]
        sums[j, 0] += plain
        sums[j, 1] += weighted


@vectorised
def start_change(
    product: Floats, excess: Floats, weights: Floats, thin: Floats, whole: Floats, growth: Floats
) -> None:
    """Turn a sample's thin W C into its change, given the aggregate's ``thin`` and ``whole``."""
    for g in range(len(product)):
        for t in range(0, product.shape[1], LANES):
            at = (g, t)
            tail = growth[g] * (load(whole, at) - load(thin, at))
            new = load(product, at) - excess[g] * load(weights, at)
            store(product, at, new - load(thin, at) + tail)


@vectorised
def take_step(
    first: int,
    aggregate: tuple[Floats, Floats, Floats],
    changes: tuple[Floats, Floats, Floats],
    regulators: Floats,
    genes: Floats,
    numbers: Floats,
    state: tuple[Floats, Floats, Floats],
    ahead: tuple[Floats, Floats],
    sums: tuple[Floats, Floats],
) -> None:
    """PANDA's own step less the aggregate's, for the genes of one group from ``first`` on.

    Args:
        aggregate: W, P W and W C.
        changes: The group's changes in P W and W C, and all genes' first change in W C.
        regulators: P's diagonal, P's squared norms and W's: the sample's, then the aggregate's.
        genes: The same for C, and last the diagonal that the change in W C wrongly includes.
        numbers: Half of alpha, the share of C's start that is left, and the weights to advance by.
        state: The change in W and its last two increments. The older becomes the newest.
        ahead: W and its own slopes at the next computed step.
        sums: The change there in W's squared norms by regulator, and by gene over its own slope.
    """
    weights, p_product, c_product = aggregate
    p_change, c_change, first_change = changes
    change, newer, older = state
    rate, kept, now, before, earlier = numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]
    by_regulator, by_gene = sums
    for row in range(len(p_change)):
        g = first + row
        diagonal, c_norm, square = genes[0, g], genes[1, g], genes[2, g]
        old_diagonal, old_c_norm, old_square = genes[3, g], genes[4, g], genes[5, g]
        excess = genes[6, g]
        grown = own = zeros(weights)
        for t in range(0, weights.shape[1], LANES):
            at = (g, t)
            old, moved = load(weights, at), load(change, at)
            p, c, new = load(p_product, at), load(c_product, at), old + moved
            was = similarity(
                p + load(regulators, (3, t)) * old, load(regulators, (4, t)) + old_square
            )
            was += similarity(c + old_diagonal * old, load(regulators, (5, t)) + old_c_norm)
            p += load(p_change, (row, t)) + load(regulators, (0, t)) * new
            c += load(c_change, (row, t)) + kept * load(first_change, at) - excess * old
            both = similarity(p, load(regulators, (1, t)) + square)
            both += similarity(c + diagonal * new, load(regulators, (2, t)) + c_norm)
            increment = rate * (both - was - moved - moved)
            moved += now * increment + before * load(newer, at) + earlier * load(older, at)
            store(older, at, increment)
            store(change, at, moved)
            coming = load(ahead[0], at)
            growth = moved * (coming + coming + moved)
            store(by_regulator, (t,), load(by_regulator, (t,)) + growth)
            grown += growth
            own += moved * load(ahead[1], at)
        by_gene[0, g], by_gene[1, g] = total(grown), total(own)


@vectorised
def landmark_misses(
    dots: Floats,
    products: Floats,
    landmarks: Floats,
    tables: Floats,
    genes: Floats,
    mean_growth: float,
    missed: Floats,
    variance: tuple[Floats, Floats, Floats],
) -> None:
    """What the slopes miss of dK between a group's genes and the landmarks, and of its variance.

    Args:
        dots: The aggregate's x, genes x landmarks.
        products: The parts of dx from the gene, the landmark and both, and x on the shrunk columns.
        landmarks: Their n before and after, its relative growth, their shrinking, and the mean
            of their columns of K.
        tables: For each landmark and this group, g, h, h the other way, fg and fh.
        genes: As ``landmarks``.
        variance: For each gene, lane by lane, the sum over landmarks of what is missed of half its
            variance, and then its sum of dK. Last, the same two are added up for each landmark
            over the genes, with nothing taken from the tables.
    """
    half, count, usual = np.float32(0.5), dots.shape[1], np.float32(mean_growth)
    parts, shifts, whole = variance
    for j in range(len(dots)):
        old, new, growth, shrink, mean = (
            genes[0, j],
            genes[1, j],
            genes[2, j],
            genes[3, j],
            genes[4, j],
        )
        first = second = zeros(dots)
        for i in range(0, count, LANES):
            dot, thin = load(dots, (j, i)), load(products, (3, j, i))
            mine, theirs = load(products, (0, j, i)), load(products, (1, j, i))
            their_old, their_growth = load(landmarks, (0, i)), load(landmarks, (2, i))
            scale, g, h = (
                shrink * load(landmarks, (3, i)),
                load(tables, (0, i)),
                load(tables, (1, i)),
            )
            root = np.float32(1) / math.sqrt(their_old + old - abs(dot))
            was = dot * root
            moved = dot + mine + theirs + load(products, (2, j, i))
            change = similarity(moved, load(landmarks, (1, i)) + new) - was
            falls = thin * (h * their_growth + load(tables, (2, i)) * growth)
            store(missed, (j, i), change - g * scale * (mine + theirs) + falls)
            longer = old * growth + their_old * usual
            own = root * (mine + half * root * (abs(was) * mine - was * longer))
            other = (thin * load(tables, (3, i)) - mean * g) * scale * theirs
            other = other - (thin * load(tables, (4, i)) - mean * h) * thin * (their_growth - usual)
            second += (was - mean) * (change - own) + half * change * change - other
            first += change
            longer = their_old * their_growth + old * usual
            own = root * (theirs + half * root * (abs(was) * theirs - was * longer))
            rest = (was - load(landmarks, (4, i))) * (change - own) + half * change * change
            store(whole, (0, i), load(whole, (0, i)) + rest)
            store(whole, (1, i), load(whole, (1, i)) + change)
        store(parts, (j, 0), second)
        shifts[j] = total(first)


@vectorised
def scaled_network(change: Floats, rows: Ints, factor: float, base: Floats, out: Floats) -> None:
    """``base + factor * change[rows].T``, in strips that stay in the cache."""
    strip = np.empty((_STRIP, change.shape[1] + _LINE), np.float32)
    for first in range(0, len(rows), _STRIP):
        span = slice(first, first + _STRIP)
        count = len(rows[span])
        for g in range(count):
            for t in range(0, change.shape[1], LANES):
                store(strip, (g, t), load(change, (rows[first + g], t)))
        for t in range(len(out)):
            source, target = base[t, span], out[t, span]
            for g in range(count):
                target[g] = source[g] + factor * strip[g, t]
