"""How far low-rank networks are from exact ones.

Errors are judged on the deviation, a network less the aggregate. The aggregate is most of every
network, and would hide them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncoloom.arrays import Floats

# The keys under which a store keeps the errors, in the order of `relative_errors`.
ERRORS = ("relative_error", "gene_targeting_error", "tf_targeting_error")


@dataclass(frozen=True)
class LowRankCheck:
    """How many samples to compute exactly too, and the relative error that is allowed."""

    samples: int = 3
    limit: float = 0.05

    def is_met(self, measured: Mapping[str, Any]) -> bool:
        """Whether a store's `lowrank_check` is within this limit."""
        keys = [key for key in (*ERRORS, "estimated_error") if key in measured]
        return all(np.max(measured[key]) <= self.limit for key in keys)


def describe_check(measured: Mapping[str, Any] | None) -> str:
    """Say what the check measured. There is none if the exact method was used after all."""
    if not measured:
        return (
            "The networks are exact, as no low-rank approximation was both quicker and within "
            "max_error."
        )
    edges, *targeting = (f"{np.max(measured[key]):.1%}" for key in ERRORS if key in measured)
    text = (
        f"Against the exact method on {len(measured['samples'])} of the samples, the low-rank "
        f"deviations have a relative error of up to {edges} in edges"
    )
    if not targeting:
        return f"{text}. An earlier low-rank method made them, and did not check their targeting."
    text += (
        f", {targeting[0]} in gene targeting and {targeting[1]} in regulator targeting. "
        f"The largest error among {measured['screened']} screened samples is estimated at "
        f"{measured['estimated_error']:.1%}."
    )
    exact = measured.get("exact_samples")
    if exact and measured.get("by_cancellation"):
        text += (
            " Samples with almost the aggregate's regulator targeting would be above "
            f"max_error, and are computed exactly. These figures leave out {len(exact)} such "
            "screened samples."
        )
    elif exact:
        text += (
            f" These figures leave out {', '.join(exact)}, which would be above max_error and "
            f"{'are' if exact[1:] else 'is'} computed exactly. A similar share of any samples that "
            "were not screened may be above it."
        )
    return text


def relative_errors(exact: Floats, approximate: Floats) -> Floats:
    """The error of a deviation in its edges, its gene targeting and its regulator targeting."""
    return _ratios(_lengths(approximate - exact), _lengths(exact))


def cancellation(deviation: Floats) -> Floats:
    """How many times shorter than the edges each of those three is.

    Where a sample's edges cancel in its targeting, their errors need not, and count that much more.
    """
    lengths = _lengths(deviation)
    return _ratios(lengths[:1], lengths)


def correlation(exact: Floats, approximate: Floats) -> float:
    """Pearson's correlation of two deviations' edges."""
    first, second = (each - each.mean() for each in (exact, approximate))
    product = np.einsum("tg,tg->t", first, second).sum(dtype=np.float64)
    return float(product / (_length(first) * _length(second)))


def _lengths(edges: Floats) -> Floats:
    return np.array([_length(edges), *(_length(edges.sum(axis, np.float64)) for axis in (0, 1))])


def _ratios(above: Floats, below: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(np.isnan(above / below), np.inf, above / below)


def _length(values: Floats) -> float:
    return float(np.sqrt(np.einsum("...g,...g->...", values, values).sum(dtype=np.float64)))
