"""The ways to turn one cohort's co-expression into a network."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats
from oncoloom.errors import InputError
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.cpu import Cooperativity, CpuNetwork
from oncoloom.networks.inputs import NetworkInputs
from oncoloom.networks.intermittent import Intermittent
from oncoloom.networks.lowrank import Basis, LowRankCoexpression
from oncoloom.networks.panda import normalise, pass_messages
from oncoloom.networks.settings import Settings
from oncoloom.networks.tiles import ScatterTiles, TiledCoexpression, Tiling

# With fewer, P's products cost next to nothing in float64, and their rounding does not average out.
_FLOAT32_COOPERATIVITY_FROM = 64


class Engine(Protocol):
    """Builds the network of the background, or of the background with one sample changed."""

    batch: int

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        """Up to `batch` networks, as changes x regulators x genes, and the steps taken."""


def aggregate_engine(inputs: NetworkInputs, scatter: Scatter, settings: Settings) -> Engine:
    """The engine for the aggregate, which is exact under the low-rank method too."""
    if settings.method == "pearson":
        return PearsonEngine(inputs, scatter)
    if settings.device == "cpu":
        return ExactEngine(inputs, scatter, settings)
    if find_spec("torch") is None:
        raise InputError(f"device {settings.device!r} needs torch: pip install 'oncoloom[gnn]'")
    from oncoloom.networks.torch_engine import TorchEngine

    return TorchEngine(inputs, scatter, settings)


class ExactEngine:
    """PANDA as published."""

    batch = 1

    def __init__(self, inputs: NetworkInputs, scatter: Scatter, settings: Settings) -> None:
        self._settings = settings
        self._start, self._cooperativity = normalise(inputs.prior), normalise(inputs.cooperativity)
        self._base = ScatterTiles(scatter, Tiling.fitted(*inputs.prior.shape))

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        regulators, genes = self._start.shape
        dtype = np.float32 if self._settings.precision == "mixed" else np.float64
        many = regulators >= _FLOAT32_COOPERATIVITY_FROM
        network = CpuNetwork(self._start.copy())
        steps = pass_messages(
            network,
            Cooperativity(self._cooperativity, genes, dtype if many else np.float64),
            TiledCoexpression(self._base, changes[0], regulators, dtype, threads),
            alpha=self._settings.alpha,
            tolerance=self._settings.tolerance,
            steps=steps,
        )
        return network.weights[None], steps


class LowRankEngine:
    """An approximation. Only the difference between two of its runs is accurate."""

    batch = 1

    def __init__(
        self, inputs: NetworkInputs, scatter: Scatter, settings: Settings, aggregate: Floats
    ) -> None:
        self._settings, self._basis = settings, Basis(scatter, aggregate)
        self._start = normalise(inputs.prior).astype(np.float32).take(self._basis.order, axis=1)
        self._cooperativity = normalise(inputs.cooperativity)

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        regulators, genes = self._start.shape
        network, alpha = CpuNetwork(self._start.copy()), self._settings.alpha
        steps = pass_messages(
            network,
            Intermittent(Cooperativity(self._cooperativity, genes, np.float32), alpha),
            Intermittent(LowRankCoexpression(self._basis, changes[0], regulators), alpha),
            alpha=alpha,
            tolerance=self._settings.tolerance,
            steps=steps,
        )
        return network.weights.take(np.argsort(self._basis.order), axis=1)[None], steps


class PearsonEngine:
    """Plain correlation between the regulators, which must be measured, and all the genes."""

    batch = 1

    def __init__(self, inputs: NetworkInputs, scatter: Scatter) -> None:
        self._rows = pd.Index(inputs.genes).get_indexer(inputs.regulators)
        self._scatter = scatter.centred[self._rows] @ scatter.centred.T

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        shift, sign, scale = changes[0]
        correlation = np.outer(sign * shift[self._rows], shift)
        correlation += self._scatter
        correlation *= scale
        correlation *= scale[self._rows, None]
        correlation[np.arange(len(self._rows)), self._rows] = 1
        return correlation[None], 0
