"""Recognises a training sample under any name, without keeping its expression.

Each sample leaves two marks. Its *sketch* is the signs of a few random sums of its genes' ranks,
at most one bit for every two genes. Another unit or a few missing genes flip few of the bits, and
another patient flips about half. Its *digest* is a 32-bit hash of some of its exact values, for
files with too few genes to sketch.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from oncoloom.arrays import Array, Bools, Floats, Ints
from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.names import among
from oncoloom.models.normaliser import Normaliser

_FEWEST_BITS, _MOST_BITS, _GENES_PER_BIT = 64, 512, 4
_FEWEST_GENES = 2 * _FEWEST_BITS
# Patients of one subtype are alike along the main axes, so those are taken out before sketching.
_MOST_AXES, _SAMPLES_PER_AXIS = 10, 8
# A copy differs in fewer bits than this share of those that part the sample from any other
# patient, and in fewer than half of them by this many standard errors.
_OF_NEAREST, _STANDARD_ERRORS = 0.75, 5.5
# Where this share of a cohort are sure copies, a sample that is merely close is likely one too.
_OVERLAPPING = 0.1
_DIGESTED_GENES, _FEWEST_DISTINCT = 20, 4
_FEWEST_TO_CENTRE, _SAMPLES_PER_BLOCK = 8, 1000


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The marks of the training samples, in no meaningful order.

    Attributes:
        ranks: The sketched genes, with their mean percentiles in training.
        sd: The standard deviation of each one's percentile.
        axes: The main axes of the standardised percentiles, as rows.
        sketches: Samples x packed bits.
        radius: For each sketch, the most bits in which a copy may differ.
        digested: The genes whose values are hashed.
    """

    ranks: Normaliser
    sd: Floats
    axes: Floats
    sketches: Array
    radius: Floats
    digested: pd.Index
    digests: Ints

    @classmethod
    def fit(cls, training: Cohort, patient: Ints, sketched: pd.Index, read: pd.Index) -> Self:
        """Mark each sample. ``read`` are the genes of any file that can be scored."""
        ranks, inputs = Normaliser.fit("rank", sketched, training)
        deviations = inputs.expression(np.arange(len(sketched))) - ranks.mean
        # The floor keeps a gene that hardly moves from turning rounding into signal.
        sd = np.hypot(deviations.std(axis=0), 0.02)
        some = deviations[:: -(-len(deviations) // _SAMPLES_PER_BLOCK)] / sd
        count = min(_MOST_AXES, len(some) // _SAMPLES_PER_AXIS)
        axes = np.linalg.eigh(some @ some.T)[1].T[::-1][:count] @ some
        axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-9)
        signs = _signs(deviations / sd, axes)
        nearest = np.full(len(signs), float(signs.shape[1]))
        for start in range(0, len(signs), _SAMPLES_PER_BLOCK):
            block = slice(start, start + _SAMPLES_PER_BLOCK)
            others = patient[block, None] != patient
            nearest[block] = _flips(signs[block], signs).min(1, where=others, initial=_MOST_BITS)
        radius = np.minimum(_OF_NEAREST * nearest, _beyond_chance(signs.shape[1]))
        packed, digested = np.packbits(signs, axis=1), read[:_DIGESTED_GENES]
        order = np.lexsort([radius, *packed.T])
        digests = np.unique(_digests(training, digested))
        return cls(ranks, sd, axes, packed[order], radius[order], digested, digests[digests >= 0])

    def recognises(self, cohort: Cohort) -> Bools:
        """Mark the cohort's samples that were trained on."""
        seen = np.isin(_digests(cohort, self.digested), self.digests)
        genes = self.ranks.genes
        if among(genes, cohort.expression.columns).sum() < _FEWEST_GENES:
            return seen
        stored = np.unpackbits(self.sketches, axis=1).astype(bool)
        deviations = self.ranks.apply(cohort).expression(np.arange(len(genes))) - self.ranks.mean
        views = [deviations]
        if len(deviations) >= _FEWEST_TO_CENTRE:
            # Another unit moves each gene alike in every sample, which the cohort's mean removes.
            views.append(deviations - deviations.mean(axis=0))
        fewest = np.full(len(seen), np.inf)
        for signs in (_signs(view / self.sd, self.axes) for view in views):
            for start in range(0, len(signs), _SAMPLES_PER_BLOCK):
                block = slice(start, start + _SAMPLES_PER_BLOCK)
                flips = _flips(signs[block], stored)
                seen[block] |= (flips <= self.radius).any(axis=1)
                fewest[block] = np.minimum(fewest[block], flips.min(axis=1))
        if seen.mean() >= _OVERLAPPING:
            seen |= fewest <= _beyond_chance(stored.shape[1])
        return seen


def _beyond_chance(bits: int) -> float:
    return float(bits - _STANDARD_ERRORS * np.sqrt(bits)) / 2


def _signs(deviations: Floats, axes: Floats) -> Bools:
    genes = deviations.shape[1]
    bytes_ = int(np.clip(genes // _GENES_PER_BIT, _FEWEST_BITS, _MOST_BITS)) // 8
    bytes_ *= genes >= _FEWEST_GENES
    # A hash, since numpy does not promise the same random numbers in later versions.
    stream = np.frombuffer(hashlib.shake_128(b"oncoloom").digest(genes * bytes_), np.uint8)
    directions = np.unpackbits(stream).reshape(genes, 8 * bytes_) * np.float32(2) - 1
    return np.asarray((deviations - deviations @ axes.T @ axes) @ directions > 0)


def _flips(first: Bools, second: Bools) -> Floats:
    """In how many bits each row of ``first`` differs from each row of ``second``."""
    ours, theirs = (np.where(bits, np.float32(1), np.float32(-1)) for bits in (first, second))
    return np.asarray((first.shape[1] - ours @ theirs.T) / 2)


def _digests(cohort: Cohort, genes: pd.Index) -> Ints:
    """A hash of each sample's values to four digits, or -1 where nearly all are equal."""
    digests = []
    for row in cohort.expression.reindex(columns=genes).to_numpy(float):
        written = [f"{value:.4g}" for value in row]
        digest = hashlib.sha256(" ".join(written).encode()).digest()[:4]
        digests.append(int.from_bytes(digest) if len(set(written)) >= _FEWEST_DISTINCT else -1)
    return np.array(digests, np.int64)
