"""One network per sample, against a frozen background (LIONESS; Kuijjer et al. 2019).

For a background B and a sample q, network(q) = (|B| + 1) PANDA(B and q) - |B| PANDA(B).
For a member of the cohort B is everyone else, and for a new sample it is the whole cohort.
Every run takes the aggregate's number of steps, as the formula multiplies any difference by |B|.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from oncoloom.arrays import Array, Floats
from oncoloom.errors import InputError
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.engines import Engine, LowRankEngine, aggregate_engine
from oncoloom.networks.inputs import NetworkInputs, check_inputs
from oncoloom.networks.settings import Settings
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.workers import Result, Workers

# A member's position in the background, or a new sample's expression.
Sample: TypeAlias = int | Floats

_TASK_SECONDS, _USUAL_RATE = 0.2, 75e9
_DEFAULTS = Settings()
_ONE_CORE = Workers(jobs=1)


class _Prepared(NamedTuple):
    scatter: Scatter
    engine: Engine
    reference: Floats  # The engine's own aggregate, so that its error cancels in a difference.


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
        check_inputs(inputs, settings)
        scatter = Scatter(inputs.expression)
        with threadpool_limits(1):
            engine = aggregate_engine(inputs, scatter, settings)
            (aggregate,), steps = engine.run([scatter.unchanged()], None, threads)
        return cls(inputs, settings, aggregate, steps)

    def member_networks(self, workers: Workers = _ONE_CORE) -> Floats:
        """Each member's network against all the others: samples x regulators x genes, float32."""
        return self._stacked(range(len(self.inputs.samples)), workers)

    def transform(self, expression: pd.DataFrame, workers: Workers = _ONE_CORE) -> Floats:
        """The networks of new samples: samples x regulators x genes, float32.

        ``expression`` is samples x genes, on the background's scale. Each sample is taken alone,
        and a gap or an absent gene counts as the background's mean.
        """
        values = expression.reindex(columns=self.inputs.genes).to_numpy(np.float64)
        return self._stacked(list(values), workers)

    def stream(
        self,
        samples: Sequence[Sample],
        workers: Workers,
        finish: Callable[[Floats], Result],
        description: str = "Networks",
    ) -> Iterator[Result]:
        """Yield ``finish(network)`` for each sample in order. It runs where the network is made."""
        batch, threads = 1, 1
        if workers.scheduler is not None:
            # A task costs some milliseconds to schedule, so quick samples travel together.
            batch += int(_TASK_SECONDS / self.inputs.size.core_seconds(self.settings, _USUAL_RATE))
        elif samples:
            with threadpool_limits(1):
                batch = self._prepared.engine.batch
            lanes = self.inputs.size.lanes(self.settings, workers.cores)
            if self.settings.method == "exact":
                lanes = min(lanes, len(samples))
                threads = workers.cores // lanes
            workers = replace(workers, jobs=lanes)
        batches = _in_batches(samples, batch)
        quiet = replace(workers, progress=Progress())
        results = quiet.map(_finished, (self, finish, threads), batches, "", threads=True)
        return workers.progress.track(chain.from_iterable(results), description, len(samples))

    def networks(self, samples: Sequence[Sample], threads: int) -> Floats:
        """The float64 networks of one batch."""
        scatter, engine, reference = self._prepared
        changes = [
            scatter.including(sample) if isinstance(sample, np.ndarray) else scatter.without(sample)
            for sample in samples
        ]
        networks = np.asarray(engine.run(changes, self.steps, threads)[0], np.float64)
        for network, change in zip(networks, changes, strict=True):
            network -= reference
            network *= change.sign * (len(self.inputs.samples) + change.sign)
            network += self.aggregate
        return networks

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

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker prepares its own engine, which is large or lives on a device.
        return Background, (self.inputs, self.settings, self.aggregate, self.steps)

    @cached_property
    def _prepared(self) -> _Prepared:
        scatter = Scatter(self.inputs.expression)
        if self.settings.method != "lowrank":
            engine = aggregate_engine(self.inputs, scatter, self.settings)
            return _Prepared(scatter, engine, self.aggregate)
        engine = LowRankEngine(self.inputs, scatter, self.settings, self.aggregate)
        return _Prepared(scatter, engine, engine.run([scatter.unchanged()], self.steps, 1)[0][0])

    def _stacked(self, samples: Sequence[Sample], workers: Workers) -> Floats:
        networks = np.empty((len(samples), *self.aggregate.shape), np.float32)
        for place, network in enumerate(self.stream(samples, workers, np.float32)):
            networks[place] = network
        return networks


def _finished(
    shared: tuple[Background, Callable[[Floats], Result], int], samples: Sequence[Sample]
) -> list[Result]:
    background, finish, threads = shared
    batches = _in_batches(samples, background._prepared.engine.batch)
    return [finish(each) for batch in batches for each in background.networks(batch, threads)]


def _in_batches(samples: Sequence[Sample], size: int) -> list[Sequence[Sample]]:
    return [samples[start : start + size] for start in range(0, len(samples), size)]
