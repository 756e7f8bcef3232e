"""Filling a store: say what it will take, fit the background once, and add what is missing."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from scipy import sparse

from oncoloom.cohort.cohort import LINEAR_UNITS, Note
from oncoloom.cohort.normalise import BY_TOTAL, size_factors
from oncoloom.errors import InputError
from oncoloom.networks.accuracy import LowRankCheck, describe_check
from oncoloom.networks.expression import LEVEL_AXES, Levels
from oncoloom.networks.first_format import made_from
from oncoloom.networks.inputs import NetworkInputs, check_inputs
from oncoloom.networks.lioness import Background
from oncoloom.networks.lowrank.levels import Level
from oncoloom.networks.lowrank.plan import LowRankPlan
from oncoloom.networks.recipe import Recipe, Scaled
from oncoloom.networks.resources import available_bytes, product_rate
from oncoloom.networks.sample_network import SampleNetwork
from oncoloom.networks.settings import Settings
from oncoloom.networks.store import (
    NetworkStore,
    UnusableStoreError,
    check_replaceable,
    create_store,
    creation_lock,
    is_store,
)
from oncoloom.networks.tuning import Fitted, fit_lowrank, levels_worth_trying
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.workers import Workers

# What to do with a store that is already there.
Existing = Literal["resume", "resume or replace", "replace"]
_LONG_SECONDS = 600
_REPLAY_SHARE = 0.45  # of an exact run, to set up the low-rank method for a store that was begun
_HOLDS_EXPRESSION = (
    "The store also holds each sample's expression, as z-scores. Share it only as you would share "
    "the expression itself."
)
_BY_TOTALS = (
    "This store was begun with each library scaled by its total, and is finished in the same way. "
    "For size factors, which abundant genes do not distort, build it again with --force."
)


@dataclass(frozen=True, eq=False)
class Build:
    """A store's inputs and settings. Making one checks them."""

    recipe: Recipe
    scaled: Scaled
    settings: Settings
    check: LowRankCheck
    targeting_only: bool

    def __post_init__(self) -> None:
        check_inputs(self.inputs, self.settings)

    @property
    def inputs(self) -> NetworkInputs:
        return self.scaled.inputs

    def fill(
        self, path: Path, members: Sequence[int], workers: Workers, existing: Existing
    ) -> tuple[NetworkStore, list[Note]]:
        """Make the store at ``path`` hold these members' networks. The notes are of its inputs."""
        check_replaceable(path)
        with creation_lock(path):
            if fresh := existing == "replace" or not is_store(path):
                if members:
                    count, level = len(members), self._first_level(self.settings)
                    workers.progress.say(self._forecast(count, path, workers, level, fresh=True))
                background = self._create(path, workers)
        if fresh:
            return self._add(NetworkStore(path), background, members, workers), self.scaled.notes
        try:
            store = NetworkStore(path)
            build = self._as_begun(store, workers)
            todo = [member for member in members if not store.is_sound(member)]
            plan = self._stored_plan(store, todo)
        except UnusableStoreError:
            if existing == "resume":
                raise
            workers.progress.say(f"{path.name} is outdated or damaged, and is built anew.")
            return self.fill(path, members, workers, "replace")
        kept = len(members) - len(todo)
        workers.progress.say(f"{kept:,} of {len(members):,} networks are already there.")
        if todo:
            level = plan.level if plan else None
            workers.progress.say(build._forecast(len(todo), path, workers, level, fresh=False))
        aggregate = store.aggregate.to_numpy()
        background = Background(build.inputs, self.settings, aggregate, store.attrs["steps"], plan)
        return build._add(store, background, todo, workers), build.scaled.notes

    def fit(self, workers: Workers) -> Fitted:
        """The background and, if its networks are low-rank, their measured error."""
        if self.settings.method != "lowrank":
            return Fitted(self._background(workers), None)
        self.check_memory(workers)
        if workers.scheduler is None:
            return fit_lowrank(self.inputs, self.settings, self.check, workers)
        quiet = replace(workers, progress=Progress())
        (fitted,) = quiet.map(_fit_lowrank, (self.inputs, self.check), [self.settings], "")
        return fitted

    def check_memory(self, workers: Workers) -> int:
        """The memory that the work takes here. Refused if even one sample at a time is too much."""
        size, settings = self.inputs.size, self.settings
        exact = replace(settings, method="exact") if settings.method == "lowrank" else settings
        shared = size.shared_bytes(settings)
        if workers.scheduler is not None:
            return shared
        if (least := shared + size.sample_bytes(exact)) > (free := available_bytes()):
            raise InputError(
                f"Networks of {size.regulators:,} regulators x {size.genes:,} genes need "
                f"{_bytes(least)} of memory, and {_bytes(free)} is free. Choose fewer genes or "
                "regulators."
            )
        if level := self._first_level(settings):
            lanes = size.lanes(settings, workers.cores, level)
            return shared + size.tuning_bytes(settings, level, lanes)
        return shared + size.lanes(exact, workers.cores) * size.sample_bytes(exact)

    def _first_level(self, settings: Settings) -> Level | None:
        if settings.method != "lowrank":
            return None
        return next(iter(levels_worth_trying(self.inputs.size, settings, self.check)), None)

    @property
    def _dtype(self) -> str | None:
        if self.targeting_only:
            return None
        return "float64" if self.settings.precision == "float64" else "float32"

    def _described(self) -> dict[str, Any]:
        """The settings that decide the store's numbers. The device changes only their rounding."""
        settings = {key: value for key, value in asdict(self.settings).items() if key != "device"}
        return {**settings, "targeting_only": self.targeting_only}

    def _as_begun(self, store: NetworkStore, workers: Workers) -> Build:
        """This build with the store's own scaling, once the store is known to be its own."""
        if changed := [k for k, value in self._described().items() if store.attrs.get(k) != value]:
            raise _made_otherwise(store, " and ".join(changed))
        if tuple(store.samples) != self.inputs.samples:
            raise _made_otherwise(store, "inputs")
        factors = store.size_factors
        scaling = size_factors(self.recipe.cohort, BY_TOTAL) if factors is None else factors
        build = replace(self, scaled=self.recipe.scaled(scaling, list(store.genes)))
        inputs = build.inputs
        if (tuple(store.regulators), tuple(store.genes)) != (inputs.regulators, inputs.genes):
            raise _made_otherwise(store, "inputs")
        if factors is None:
            if not made_from(store, build._background(workers), workers):
                raise _made_otherwise(store, "inputs, or its aggregate is damaged")
            if self.recipe.cohort.unit in LINEAR_UNITS:
                workers.progress.say(_BY_TOTALS)
        elif store.attrs["inputs"] != self.recipe.checksum(inputs):
            raise _made_otherwise(store, "inputs")
        with creation_lock(store.path):
            if not store.holds("aggregate"):
                workers.progress.say("The store's aggregate is damaged, and is computed again.")
                store.restore("aggregate", build._background(workers).aggregate)
            if not store.holds("prior", inputs.prior):
                workers.progress.say("The store's prior is damaged, and is written again.")
                store.restore("prior", inputs.prior)
            if factors is not None and not all(map(store.holds, LEVEL_AXES)):
                workers.progress.say("The store's expression is damaged, and is written again.")
                for name, values in build._levels().arrays().items():
                    store.restore(name, values)
        return build

    def _levels(self) -> Levels:
        return Levels.of(self.recipe.cohort, self.scaled.factors, self.inputs.names)

    def _background(self, workers: Workers) -> Background:
        self.check_memory(workers)
        shared = (self.inputs, workers.cores if workers.scheduler is None else 1)
        (background,) = replace(workers, progress=Progress()).map(_fit, shared, [self.settings], "")
        return background

    def _stored_plan(self, store: NetworkStore, todo: Sequence[int]) -> LowRankPlan | None:
        """How a low-rank store's samples were computed, which is how the rest must be."""
        if self.settings.method != "lowrank":
            return None
        # It is None if the store fell back on the exact method.
        described = store.attrs.get("lowrank_plan", {})
        current = described is None or LowRankPlan.is_current(described)
        if todo and not current:
            raise UnusableStoreError(
                f"{store.path} was begun with an earlier low-rank method, and lacks {len(todo):,} "
                "of the networks. This release would compute them differently from the others. "
                "Give a new name, or --force to compute them all again."
            )
        if not self.check.is_met(store.attrs.get("lowrank_check", {})):
            raise _made_otherwise(
                store, f"settings, which allowed an error above {self.check.limit:.1%}"
            )
        return LowRankPlan.from_description(described) if described and current else None

    def _add(
        self, store: NetworkStore, background: Background, todo: Sequence[int], workers: Workers
    ) -> NetworkStore:
        if self.settings.method == "lowrank":
            workers.progress.say(describe_check(store.attrs.get("lowrank_check")))
        store.clear_leftovers(todo)
        finish = partial(SampleNetwork.of, dtype=self._dtype)
        if self.targeting_only:
            finish = partial(SampleNetwork.without_edges, prior=sparse.coo_array(self.inputs.prior))
        networks = background.stream(todo, workers, finish)
        for network, member in zip(networks, todo, strict=True):
            store.write(member, network)
        return store

    def _create(self, path: Path, workers: Workers) -> Background:
        background, measured = self.fit(workers)
        checksum = self.recipe.checksum(self.inputs)
        attrs = {"inputs": checksum, **self._described(), "steps": background.steps}
        if self.settings.method == "lowrank":
            attrs["lowrank_plan"] = background.plan and background.plan.described()
        if measured:
            attrs["lowrank_check"] = measured
        create_store(path, background, self.scaled.factors, self._levels(), self._dtype, attrs)
        workers.progress.say(_HOLDS_EXPRESSION)
        return background

    def _forecast(
        self, count: int, path: Path, workers: Workers, level: Level | None, *, fresh: bool
    ) -> str:
        size, settings = self.inputs.size, self.settings
        memory = self.check_memory(workers)
        width = {None: 0, "float32": 4, "float64": 8}[self._dtype]
        disk = count * (width * size.edges + 8 * (size.genes + 3 * size.regulators))
        disk += fresh * (9 * size.edges + 4 * size.samples * (size.genes + size.regulators))
        if disk > (free := shutil.disk_usage(path.parent).free):
            raise InputError(
                f"These {count:,} networks need {_bytes(disk)} of disk, and {path.parent} has "
                f"{_bytes(free)} free. Choose fewer genes or samples, or store targeting only."
            )
        rate = product_rate()

        used = "exact" if settings.method == "lowrank" and level is None else settings.method
        lowrank = replace(settings, method="lowrank", device="cpu")
        exact = size.core_seconds(replace(lowrank, method="exact"), rate)

        def seconds(level: Level | None) -> float:
            if level is None:
                each = size.core_seconds(replace(settings, method=used, device="cpu"), rate)
                return (count + fresh) * each / workers.cores
            check = size.tuning_seconds(lowrank, level, self.check.samples, rate)
            start = exact + check if fresh else _REPLAY_SHARE * exact
            return (start + count * size.core_seconds(lowrank, rate, level)) / workers.cores

        own = seconds(level)
        elsewhere = workers.scheduler is not None or settings.device != "cpu"
        text = (
            f"{count:,} networks of {size.regulators:,} regulators x {size.genes:,} genes "
            f"({used}): about {_bytes(memory)} of memory, {_bytes(disk)} of disk and "
            f"{_duration(own)} on {workers.cores} of this machine's cores"
            f"{', which will not do the work' if elsewhere else ''}."
        )
        if settings.method == "exact" and not elsewhere:
            quicker = seconds(self._first_level(lowrank))
            if own > max(_LONG_SECONDS, 3 * quicker):
                text += f" The approximate method `lowrank` would take {_duration(quicker)}."
        return text


def _made_otherwise(store: NetworkStore, what: str) -> UnusableStoreError:
    return UnusableStoreError(
        f"{store.path} holds networks made with other {what}. Give a new name, or --force to "
        "replace it."
    )


def _fit(shared: tuple[NetworkInputs, int], settings: Settings) -> Background:
    return Background.fit(shared[0], settings, threads=shared[1])


def _fit_lowrank(shared: tuple[NetworkInputs, LowRankCheck], settings: Settings) -> Fitted:
    return fit_lowrank(shared[0], settings, shared[1], Workers(jobs=1))


def _bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
