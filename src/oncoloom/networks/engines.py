"""The ways to turn one cohort's co-expression into a network."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from oncoloom.arrays import Floats
from oncoloom.errors import InputError
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.cpu import MANY_REGULATORS, Cooperativity, CpuNetwork
from oncoloom.networks.inputs import NetworkInputs
from oncoloom.networks.panda import Terms, check_distance, normalise, pass_messages
from oncoloom.networks.settings import Settings
from oncoloom.networks.small_run import take_steps
from oncoloom.networks.tiles import ScatterTiles, TiledCoexpression, Tiling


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


class Run(NamedTuple):
    """W, P and C of one exact run on the CPU."""

    network: CpuNetwork
    cooperativity: Cooperativity
    coexpression: TiledCoexpression


class Watcher(Protocol):
    """Looks on at an exact run, before and after each step."""

    def watch(self, run: Run, terms: list[Terms], diagonals: list[Any]) -> None: ...

    def moved(self, run: Run, distance: float) -> None: ...


class ExactEngine:
    """PANDA as published. ``start`` is the normalised prior."""

    batch = 1

    def __init__(self, inputs: NetworkInputs, scatter: Scatter, settings: Settings) -> None:
        self._settings = settings
        self.start, self._cooperativity = normalise(inputs.prior), normalise(inputs.cooperativity)
        self._base = ScatterTiles(scatter, Tiling.fitted(*inputs.prior.shape))

    def run(
        self,
        changes: Sequence[Change],
        steps: int | None,
        threads: int,
        watchers: Sequence[Watcher] = (),
    ) -> tuple[Floats, int]:
        regulators, genes = self.start.shape
        dtype = np.float32 if self._settings.precision == "mixed" else np.float64
        many = regulators >= MANY_REGULATORS
        run = Run(
            CpuNetwork(self.start.copy()),
            Cooperativity(self._cooperativity, genes, dtype),
            TiledCoexpression(self._base, changes[0], regulators, dtype, threads),
        )
        if steps and threads == 1 and not (many or watchers):
            sides = run.network.arrays, run.cooperativity.arrays, run.coexpression.arrays
            check_distance(take_steps(*sides, self._settings.alpha, steps), steps)
            return run.network.weights[None], steps
        steps = pass_messages(
            run.network,
            run.cooperativity,
            run.coexpression,
            alpha=self._settings.alpha,
            tolerance=self._settings.tolerance,
            steps=steps,
            blend=partial(_watched_blend, run, watchers),
        )
        return run.network.weights[None], steps


def _watched_blend(
    run: Run, watchers: Sequence[Watcher], terms: list[Terms], diagonals: list[Any], alpha: float
) -> float:
    for watcher in watchers:
        watcher.watch(run, terms, diagonals)
    distance = run.network.blend(terms, diagonals, alpha)
    for watcher in watchers:
        watcher.moved(run, distance)
    return distance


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
