"""One network per sample, against a frozen background (LIONESS; Kuijjer et al. 2019).

For a background B and a sample q, network(q) = (|B| + 1) PANDA(B and q) - |B| PANDA(B).
For a member of the cohort B is everyone else, and for a new sample it is the whole cohort.
Every run takes the aggregate's number of steps, as the formula multiplies any difference by |B|.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from oncoloom.arrays import Array, Floats
from oncoloom.errors import InputError
from oncoloom.networks.accuracy import cancellation
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.engines import Engine, ExactEngine, aggregate_engine
from oncoloom.networks.inputs import NetworkInputs, check_inputs
from oncoloom.networks.lowrank.engine import LowRankEngine
from oncoloom.networks.lowrank.levels import LEVELS
from oncoloom.networks.lowrank.plan import LowRankPlan, replayed_anchor
from oncoloom.networks.settings import Settings
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.workers import Workers

# A member's position in the background, or a new sample's expression.
type Sample = int | Floats

_TASK_SECONDS, _USUAL_RATE = 0.2, 75e9
_DEFAULTS = Settings()
_ONE_CORE = Workers(jobs=1)
# The check saw the most outlying member. It says nothing of a new sample this much further out.
_FURTHEST = 1.5
# Low-rank samples are small and many run at once, so they take turns at anything that is large.
_LARGE_WORK = Lock()


@dataclass(frozen=True, eq=False)
class Background:
    """A frozen cohort with its aggregate network (regulators x genes) and PANDA's step count.

    Its networks are low-rank if it has a ``plan``, which the check gives it.
    """

    inputs: NetworkInputs
    settings: Settings
    aggregate: Floats
    steps: int
    plan: LowRankPlan | None = None
    _engines: dict[str, LowRankEngine] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(
        cls, inputs: NetworkInputs, settings: Settings = _DEFAULTS, threads: int = 1
    ) -> Background:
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
        if self.plan and (far := sum(self._is_far(self._change(each)) for each in values)):
            workers.progress.say(
                f"{far:,} of the {len(values):,} new samples lie further from the background than "
                "the low-rank method was checked for, and are computed exactly."
            )
        return self._stacked(list(values), workers)

    def stream[Result](
        self,
        samples: Sequence[Sample],
        workers: Workers,
        finish: Callable[[Floats], Result],
        description: str = "Networks",
    ) -> Iterator[Result]:
        """Yield ``finish(network)`` for each sample in order. It runs where the network is made."""
        batch, threads, size = 1, 1, self.inputs.size
        settings, level = self.effective_settings, self.plan.level if self.plan else LEVELS[0]
        if workers.scheduler is not None:
            # A task costs some milliseconds to schedule, so quick samples travel together.
            batch += int(_TASK_SECONDS / size.core_seconds(settings, _USUAL_RATE, level))
        elif samples:
            with threadpool_limits(1):
                batch = self._batch
                if self.plan:
                    self._lowrank(self.plan, workers.cores)
            lanes = size.lanes(settings, workers.cores, level)
            if settings.method == "exact":
                lanes = min(lanes, len(samples))
                threads = workers.cores // lanes
            elif self.plan:
                threads = workers.cores  # for the few exact samples, which hold up the others
            workers = replace(workers, jobs=lanes)
        batches = _in_batches(samples, batch)
        quiet = replace(workers, progress=Progress())
        results = quiet.map(_finished, (self, finish, threads), batches, "", threads=True)
        return workers.progress.track(chain.from_iterable(results), description, len(samples))

    def networks(self, samples: Sequence[Sample], threads: int) -> Floats:
        """The float64 networks of one batch."""
        if self.plan is None:
            return self._exact_networks([self._change(sample) for sample in samples], threads)
        networks = [self._approximate(self.plan, sample, threads) for sample in samples]
        return networks[0][None] if len(networks) == 1 else np.array(networks)

    @property
    def effective_settings(self) -> Settings:
        """The settings with the method that is in fact used."""
        fell_back = self.settings.method == "lowrank" and self.plan is None
        return replace(self.settings, method="exact") if fell_back else self.settings

    def adopt(self, scatter: Scatter, engine: LowRankEngine) -> None:
        """Take the plan's engine from the check, which saves repeating the aggregate's steps."""
        vars(self)["_scatter"], self._engines["lowrank"] = scatter, engine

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
    ) -> Background:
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
        return Background, (self.inputs, self.settings, self.aggregate, self.steps, self.plan)

    @cached_property
    def _scatter(self) -> Scatter:
        return Scatter(self.inputs.expression)

    @cached_property
    def _engine(self) -> Engine:
        return aggregate_engine(self.inputs, self._scatter, self.settings)

    @cached_property
    def _furthest_member(self) -> float:
        return float(self._scatter.distances().max())

    @property
    def _batch(self) -> int:
        return 1 if self.plan else self._engine.batch

    def _change(self, sample: Sample) -> Change:
        if isinstance(sample, np.ndarray):
            return self._scatter.including(sample)
        return self._scatter.without(sample)

    def _factor(self, change: Change) -> float:
        """What LIONESS multiplies a sample's change to the aggregate by."""
        return change.sign * (len(self.inputs.samples) + change.sign)

    def _exact_networks(self, changes: Sequence[Change], threads: int) -> Floats:
        networks = np.asarray(self._engine.run(changes, self.steps, threads)[0], np.float64)
        for network, change in zip(networks, changes, strict=True):
            network -= self.aggregate
            network *= self._factor(change)
            network += self.aggregate
        return networks

    def _is_far(self, change: Change) -> bool:
        distance = np.sum((change.shift * change.scale) ** 2)
        return bool(distance > _FURTHEST * self._furthest_member)

    def _approximate(self, plan: LowRankPlan, sample: Sample, threads: int) -> Floats:
        change = self._change(sample)
        if not (self._is_far(change) if change.sign > 0 else sample in plan.exact_members):
            engine = self._lowrank(plan, threads)
            network = engine.network(change, self._factor(change), self.aggregate)
            most = plan.most_cancellation
            if np.isfinite(network.sum()) and (
                most is None or cancellation(network - self.aggregate)[-1] <= most
            ):
                return network
        with _LARGE_WORK:
            return np.asarray(self._exact_networks([change], threads)[0])

    def _lowrank(self, plan: LowRankPlan, threads: int) -> LowRankEngine:
        if not self._engines:
            with _LARGE_WORK:
                if not self._engines:
                    scatter, alpha = self._scatter, self.settings.alpha
                    exact = ExactEngine(self.inputs, scatter, self.settings)
                    run = exact, scatter, self.aggregate, plan.distances
                    anchor = replayed_anchor(*run, plan.level.steps(alpha), threads)
                    self._engines["lowrank"] = LowRankEngine(anchor, plan.level, alpha)
        return self._engines["lowrank"]

    def _stacked(self, samples: Sequence[Sample], workers: Workers) -> Floats:
        networks = np.empty((len(samples), *self.aggregate.shape), np.float32)
        for place, network in enumerate(self.stream(samples, workers, np.float32)):
            networks[place] = network
        return networks


def _finished[Result](
    shared: tuple[Background, Callable[[Floats], Result], int], samples: Sequence[Sample]
) -> list[Result]:
    background, finish, threads = shared
    batches = _in_batches(samples, background._batch)
    return [finish(each) for batch in batches for each in background.networks(batch, threads)]


def _in_batches(samples: Sequence[Sample], size: int) -> list[Sequence[Sample]]:
    return [samples[start : start + size] for start in range(0, len(samples), size)]
