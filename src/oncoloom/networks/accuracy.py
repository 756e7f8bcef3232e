"""How far low-rank networks are from exact ones.

Errors are judged on the deviation, a network less the aggregate. The aggregate is most of every
network, and would hide them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.errors import InputError
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.lioness import Background
from oncoloom.runtime.workers import Workers


@dataclass(frozen=True)
class LowRankCheck:
    """How many samples to compute exactly too, and the relative error at which to stop."""

    samples: int = 3
    limit: float = 0.05

    def judge(self, found: dict[str, Any]) -> str:
        """Say what `check_lowrank` found, or refuse it."""
        error = float(np.max(found["relative_error"]))
        text = (
            f"Against the exact method on {len(found['samples'])} of the samples, the low-rank "
            f"deviations have a relative error of up to {error:.1%}, and a correlation of "
            "at least "
            f"{np.min(found['correlation']):.4f}."
        )
        if not error <= self.limit:
            raise InputError(f"{text} The limit is {self.limit:.1%}. Use the exact method.")
        return text


def check_lowrank(background: Background, count: int, workers: Workers) -> dict[str, Any]:
    """Compute some members both ways, from the most outlying to the most typical."""
    by_distance = np.argsort(-Scatter(background.inputs.expression).distances(), kind="stable")
    ranks = np.unique(np.linspace(0, len(by_distance) - 1, count).astype(int))
    members = by_distance[ranks].tolist()

    def deviations(method: Any) -> list[Floats]:
        fresh = replace(background, settings=replace(background.settings, method=method))
        networks = fresh.stream(members, workers, np.float32, f"Checking: {method}")
        return [np.subtract(network, fresh.aggregate, dtype=np.float32) for network in networks]

    pairs = zip(deviations("exact"), deviations("lowrank"), strict=True)
    errors, correlations = zip(*(agreement(*pair) for pair in pairs), strict=True)
    return {
        "samples": [background.inputs.samples[member] for member in members],
        "relative_error": errors,
        "correlation": correlations,
    }


def agreement(exact: Floats, approximate: Floats) -> tuple[float, float]:
    """The relative error of an approximate deviation, and its correlation with the exact one."""
    error = np.linalg.norm(approximate - exact) / np.linalg.norm(exact)
    return float(error), float(np.corrcoef(exact.ravel(), approximate.ravel())[0, 1])
