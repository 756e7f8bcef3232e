"""The ways to turn one cohort's co-expression into a network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.cpu import Cooperativity, CpuNetwork
from oncoloom.networks.inputs import NetworkInputs
from oncoloom.networks.panda import normalise, pass_messages
from oncoloom.networks.settings import Settings
from oncoloom.networks.tiles import ScatterTiles, TiledCoexpression, Tiling


class Engine(Protocol):
    """Builds the network of the background, or of the background with one sample changed."""

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        """Networks as changes x regulators x genes, and the steps taken."""


class ExactEngine:
    """PANDA as published."""

    def __init__(self, inputs: NetworkInputs, scatter: Scatter, settings: Settings) -> None:
        self._settings = settings
        self._start, self._cooperativity = normalise(inputs.prior), normalise(inputs.cooperativity)
        self._base = ScatterTiles(scatter, Tiling.fitted(*inputs.prior.shape))

    def run(self, changes: Sequence[Change], steps: int | None, threads: int) -> tuple[Floats, int]:
        (change,) = changes
        regulators, genes = self._start.shape
        dtype = np.float32 if self._settings.precision == "mixed" else np.float64
        network = CpuNetwork(self._start)
        steps = pass_messages(
            network,
            Cooperativity(self._cooperativity, genes, dtype if regulators > 32 else np.float64),
            TiledCoexpression(self._base, change, regulators, dtype, threads),
            alpha=self._settings.alpha,
            tolerance=self._settings.tolerance,
            steps=steps,
        )
        return network.weights[None], steps
