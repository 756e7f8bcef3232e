"""One network per sample, against a frozen background (LIONESS; Kuijjer et al. 2019).

For a background B and a sample q, network(q) = (|B| + 1) PANDA(B and q) - |B| PANDA(B).
For a member of the cohort B is everyone else, and for a new sample it is the whole cohort.
Every run takes the aggregate's number of steps, as the formula multiplies any difference by |B|.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from oncoloom.arrays import Array, Floats
from oncoloom.errors import InputError
from oncoloom.io.priors import Prior
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.engines import Engine, ExactEngine
from oncoloom.networks.inputs import NetworkInputs, check_prior, match_inputs
from oncoloom.networks.settings import Settings
from oncoloom.runtime.workers import Workers

_DEFAULTS = Settings()
_ONE_CORE = Workers(jobs=1)


@dataclass(frozen=True, eq=False)
class Background:
    """A frozen cohort with its aggregate network (regulators x genes) and PANDA's step count."""

    inputs: NetworkInputs
    settings: Settings
    aggregate: Floats
    steps: int

    @classmethod
    def fit(
        cls, inputs: NetworkInputs, settings: Settings = _DEFAULTS, threads: int = 1
    ) -> "Background":
        """Build the aggregate network."""
        check_prior(inputs)
        scatter = Scatter(inputs.expression)
        with threadpool_limits(1):
            engine = ExactEngine(inputs, scatter, settings)
            (aggregate,), steps = engine.run([scatter.unchanged()], None, threads)
        return cls(inputs, settings, aggregate, steps)

    def member_networks(self, workers: Workers = _ONE_CORE) -> Floats:
        """Each member's network against all the others: samples x regulators x genes, float32."""
        changes = [self._scatter.without(member) for member in range(len(self.inputs.samples))]
        return self._stacked(changes, workers)

    def transform(self, expression: pd.DataFrame, workers: Workers = _ONE_CORE) -> Floats:
        """The networks of new samples: samples x regulators x genes, float32.

        ``expression`` is samples x genes, on the background's scale. Each sample is taken alone.
        """
        values = expression.reindex(columns=self.inputs.genes).to_numpy(np.float64)
        return self._stacked([self._scatter.including(sample) for sample in values], workers)

    def arrays(self) -> dict[str, Array]:
        """The numbers from which `from_arrays` rebuilds this background."""
        return {
            "expression": self.inputs.expression,
            "prior": self.inputs.prior,
            "cooperativity": self.inputs.cooperativity,
            "aggregate": self.aggregate,
            "steps": np.array([self.steps]),
        }

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, Array],
        regulators: Sequence[str],
        genes: Sequence[str],
        settings: Settings = _DEFAULTS,
    ) -> "Background":
        """Rebuild a saved background. Its samples are numbered, as their names are not kept."""
        inputs = NetworkInputs(
            samples=tuple(map(str, range(len(arrays["expression"])))),
            regulators=tuple(regulators),
            genes=tuple(genes),
            expression=arrays["expression"],
            prior=arrays["prior"],
            cooperativity=arrays["cooperativity"],
        )
        if arrays["aggregate"].shape != inputs.prior.shape or arrays["steps"].shape != (1,):
            raise InputError("The saved aggregate network does not fit its regulators and genes.")
        return cls(inputs, settings, arrays["aggregate"], int(arrays["steps"][0]))

    @cached_property
    def _scatter(self) -> Scatter:
        return Scatter(self.inputs.expression)

    @cached_property
    def _engine(self) -> Engine:
        return ExactEngine(self.inputs, self._scatter, self.settings)

    def _network(self, change: Change) -> Floats:
        (changed,), _ = self._engine.run([change], self.steps, 1)
        size = len(self.inputs.samples)
        deviation = (size + change.sign) * change.sign * (changed - self.aggregate)
        return np.asarray(self.aggregate + deviation, np.float32)

    def _stacked(self, changes: Sequence[Change], workers: Workers) -> Floats:
        networks = np.empty((len(changes), *self.aggregate.shape), np.float32)
        results = workers.map(Background._network, self, changes, "Networks", threads=True)
        for place, network in enumerate(results):
            networks[place] = network
        return networks


def fit_background(
    expression: pd.DataFrame, prior: Prior, settings: Settings = _DEFAULTS
) -> Background:
    """Freeze a cohort (samples x genes, log scale) with its genes in the order given."""
    return Background.fit(match_inputs(expression, prior), settings)
