"""Filling a store: say what it will take, fit the background once, and add what is missing."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from oncoloom.errors import InputError
from oncoloom.networks.accuracy import LowRankCheck, check_lowrank
from oncoloom.networks.inputs import NetworkInputs, check_inputs
from oncoloom.networks.lioness import Background
from oncoloom.networks.resources import available_bytes, product_rate
from oncoloom.networks.settings import Settings
from oncoloom.networks.store import (
    NetworkStore,
    SampleNetwork,
    check_replaceable,
    create_store,
    creation_lock,
    is_store,
)
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.workers import Workers

# What to do with a store that is already there.
Existing = Literal["resume", "resume or replace", "replace"]
_LONG_SECONDS = 600


@dataclass(frozen=True, eq=False)
class Build:
    """A store's inputs and settings. Making one checks them."""

    inputs: NetworkInputs
    settings: Settings
    check: LowRankCheck
    targeting_only: bool

    def __post_init__(self) -> None:
        check_inputs(self.inputs, self.settings)

    def fill(
        self, path: Path, members: Sequence[int], workers: Workers, existing: Existing
    ) -> NetworkStore:
        """Make the store at ``path`` hold the networks of these members."""
        check_replaceable(path)
        described = self._described()
        with creation_lock(path):
            resumed = existing != "replace" and self._is_own(path, described, existing)
            done = set(NetworkStore(path).finished()) if resumed else set()
            todo = [member for member in members if self.inputs.samples[member] not in done]
            if resumed:
                kept = len(members) - len(todo)
                workers.progress.say(f"{kept:,} of {len(members):,} networks are already there.")
            if todo:
                workers.progress.say(self._forecast(len(todo), path, workers, fresh=not resumed))
            if not resumed:
                self._create(path, described, workers)
            store = NetworkStore(path)
        if found := store.attrs.get("lowrank_check"):
            workers.progress.say(self.check.judge(found))
        aggregate = store.aggregate.to_numpy()
        background = Background(self.inputs, self.settings, aggregate, store.attrs["steps"])
        store.clear_leftovers(todo)
        networks = background.stream(todo, workers, partial(SampleNetwork.of, dtype=self._dtype))
        for network, member in zip(networks, todo, strict=True):
            store.write(member, network)
        return store

    def fit(self, workers: Workers) -> tuple[Background, dict[str, Any] | None]:
        """The background and, under the low-rank method, its measured error."""
        shared = (self.inputs, workers.cores if workers.scheduler is None else 1)
        (background,) = replace(workers, progress=Progress()).map(_fit, shared, [self.settings], "")
        if self.settings.method != "lowrank":
            return background, None
        return background, check_lowrank(background, self.check.samples, workers)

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
        lanes = {kind: size.lanes(kind, workers.cores) for kind in (settings, exact)}
        return shared + max(count * size.sample_bytes(kind) for kind, count in lanes.items())

    @property
    def _dtype(self) -> str | None:
        if self.targeting_only:
            return None
        return "float64" if self.settings.precision == "float64" else "float32"

    def _described(self) -> dict[str, Any]:
        """All that decides the store's numbers. The device changes them by rounding only."""
        inputs = self.inputs
        names = json.dumps([inputs.samples, inputs.regulators, inputs.genes])
        digest = hashlib.sha256(names.encode())
        for matrix in (inputs.expression, inputs.prior, inputs.cooperativity):
            for row in matrix:
                digest.update(row.tobytes())
        settings = {key: value for key, value in asdict(self.settings).items() if key != "device"}
        return {"inputs": digest.hexdigest(), **settings, "targeting_only": self.targeting_only}

    def _is_own(self, path: Path, described: dict[str, Any], existing: Existing) -> bool:
        if not is_store(path):
            return False
        attrs = NetworkStore(path).attrs
        changed = [key for key, value in described.items() if attrs.get(key) != value]
        if changed and existing == "resume":
            raise InputError(
                f"{path} holds networks made with other {' and '.join(changed)}. Give a new name, "
                "or --force to replace it."
            )
        return not changed

    def _create(self, path: Path, described: dict[str, Any], workers: Workers) -> None:
        background, found = self.fit(workers)
        attrs = described | {"steps": background.steps}
        if found:
            self.check.judge(found)
            attrs["lowrank_check"] = found
        create_store(path, background, self._dtype, attrs)

    def _forecast(self, count: int, path: Path, workers: Workers, *, fresh: bool) -> str:
        size, settings = self.inputs.size, self.settings
        memory = self.check_memory(workers)
        width = {None: 0, "float32": 4, "float64": 8}[self._dtype]
        disk = count * (width * size.edges + 8 * (size.genes + size.regulators))
        disk += fresh * 9 * size.edges
        if disk > (free := shutil.disk_usage(path.parent).free):
            raise InputError(
                f"These {count:,} networks need {_bytes(disk)} of disk, and {path.parent} has "
                f"{_bytes(free)} free. Choose fewer genes or samples, or store targeting only."
            )
        rate = product_rate()

        def seconds(method: Any) -> float:
            each = size.core_seconds(replace(settings, method=method, device="cpu"), rate)
            exact = size.core_seconds(replace(settings, method="exact", device="cpu"), rate)
            start = {"pearson": 0, "exact": 1, "lowrank": 1 + self.check.samples}[method]
            return (count * each + fresh * start * exact) / workers.cores

        own = seconds(settings.method)
        elsewhere = workers.scheduler is not None or settings.device != "cpu"
        text = (
            f"{count:,} networks of {size.regulators:,} regulators x {size.genes:,} genes "
            f"({settings.method}): about {_bytes(memory)} of memory, {_bytes(disk)} of disk and "
            f"{_duration(own)} on {workers.cores} of this machine's cores"
            f"{', which will not do the work' if elsewhere else ''}."
        )
        if settings.method == "exact" and size.suits_lowrank and not elsewhere:
            quicker = seconds("lowrank")
            if own > max(_LONG_SECONDS, 3 * quicker):
                text += f" The approximate method `lowrank` would take {_duration(quicker)}."
        return text


def _fit(shared: tuple[NetworkInputs, int], settings: Settings) -> Background:
    return Background.fit(shared[0], settings, threads=shared[1])


def _bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
