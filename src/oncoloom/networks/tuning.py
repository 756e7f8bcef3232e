"""Choosing the coarsest low-rank level that keeps within the allowed error, or else none.

A level is first screened against the next finer one on many samples, which is cheap. The most
outlying sample, the one whose targeting cancels most, and those on which the two disagree most are
then computed exactly.
"""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from oncoloom.arrays import Floats
from oncoloom.networks.accuracy import (
    ERRORS,
    LowRankCheck,
    cancellation,
    correlation,
    relative_errors,
)
from oncoloom.networks.correlation import Change, Scatter
from oncoloom.networks.engines import ExactEngine
from oncoloom.networks.inputs import NetworkInputs
from oncoloom.networks.lioness import Background
from oncoloom.networks.lowrank.anchor import Anchor
from oncoloom.networks.lowrank.engine import LowRankEngine
from oncoloom.networks.lowrank.exceptions import Exceptions, exceptions
from oncoloom.networks.lowrank.levels import LEVELS, Level, second_opinion
from oncoloom.networks.lowrank.plan import LowRankPlan, replayed_anchor
from oncoloom.networks.lowrank.recording import Recording
from oncoloom.networks.lowrank.shortened import LateNetworks, ShortenedRuns, last_steps
from oncoloom.networks.resources import SCREENED, Size, available_bytes
from oncoloom.networks.settings import Settings
from oncoloom.runtime.workers import Workers

_OUTLYING = 8
# The error that both levels share is seen on a few samples only, and others may have more.
_UNSEEN = 1.25
_CLEARLY_WITHIN = 0.5  # times the limit
# The reference runs stop early, which may hide this share of the limit.
_REFERENCE_ERROR = 0.05


class Fitted(NamedTuple):
    """A background and, if it is approximate, what its check measured."""

    background: Background
    check: dict[str, Any] | None


def levels_worth_trying(size: Size, settings: Settings, check: LowRankCheck) -> list[Level]:
    """Those that may reach the limit, fit in memory and beat the exact method on the cohort."""
    if not size.suits_lowrank:
        return []
    exact = size.samples * size.core_seconds(replace(settings, method="exact"), 1)
    return [
        level
        for level in LEVELS
        if level.least_error <= check.limit
        and size.tuning_seconds(settings, level, check.samples, 1)
        + size.samples * size.core_seconds(settings, 1, level)
        < exact
        and size.tuning_bytes(settings, level, 1) <= available_bytes()
    ]


def fit_lowrank(
    inputs: NetworkInputs, settings: Settings, check: LowRankCheck, workers: Workers
) -> Fitted:
    """Build the aggregate, and find the level at which to follow the samples."""
    levels = levels_worth_trying(inputs.size, settings, check)
    if not levels:
        return Fitted(Background.fit(inputs, settings, workers.cores), None)
    with threadpool_limits(1):
        trials = _Trials(inputs, settings, check, workers, levels[0])
        for level in levels:
            if fitted := trials.attempt(level):
                return fitted
    return Fitted(trials.background, None)


class _Checked(NamedTuple):
    """A sample's true errors. ``shared`` are the finest level's, which screening cannot see."""

    errors: Floats
    correlation: float
    shared: Floats


class _Trials:
    """The aggregate's run, recorded for the ``first`` level, and the exact samples so far."""

    def __init__(
        self,
        inputs: NetworkInputs,
        settings: Settings,
        check: LowRankCheck,
        workers: Workers,
        first: Level,
    ) -> None:
        self._inputs, self._settings, self._check, self._workers = inputs, settings, check, workers
        self._scatter = scatter = Scatter(inputs.expression)
        exact = self._exact_engine()
        recording = Recording.planned(first.checked_steps(settings.alpha), scatter, exact.start)
        late = LateNetworks(last_steps(settings.alpha, check.limit))
        (aggregate,), steps = exact.run(
            [scatter.unchanged()], None, workers.cores, [recording, late]
        )
        self.background = Background(inputs, settings, aggregate, steps)
        self._distances = tuple(recording.distances)
        self._reference = ShortenedRuns(late, aggregate, self._distances)
        self._recorded = {
            first: Anchor(scatter, recording, aggregate, self._distances, workers.cores)
        }
        self._rounds = _spread_out(scatter.distances(), max(SCREENED, check.samples))
        self._exact: dict[int, Floats] = {}

    def attempt(self, level: Level) -> Fitted | None:
        """The background at this level, if that passes."""
        alpha, limit = self._settings.alpha, (1 - _REFERENCE_ERROR) * self._check.limit
        anchor = self._recorded.pop(level, None) or self._replay(level)
        engine = LowRankEngine(anchor.only(level.steps(alpha)), level, alpha)
        other = LowRankEngine(anchor, second_opinion(level), alpha)
        screened, gaps, cancelled = self._screen(engine, other, limit)
        if _exceptions(level, gaps, limit, cancelled) is None:
            self._tell_failure(level, gaps.max(axis=0))
            return None
        worst = [screened[place] for place in np.argsort(-gaps.max(axis=1), kind="stable")]
        reused = [member for member in self._exact if member in screened]
        unlike = [screened[0], worst[0], screened[cancelled[:, -1].argmax()]]
        members = list(dict.fromkeys([*reused, *unlike, *worst]))[: self._check.samples]
        finest = other if other.level.rank > level.rank else engine
        finest_changes = [_change(finest, self._scatter.without(member)) for member in members]
        anchor.workspaces.release()  # The exact runs need the memory.
        del anchor, other, finest

        checking = self._workers.progress.track(iter(members), "Checking", len(members))
        checked = {
            member: self._against_exact(member, engine, finest_changes.pop(0))
            for member in checking
        }
        shared = np.sqrt(np.mean([each.shared**2 for each in checked.values()], axis=0))
        errors = np.hypot(gaps, _UNSEEN * shared * cancelled.clip(1))
        errors[list(map(screened.index, checked))] = [each.errors for each in checked.values()]
        left = _exceptions(level, errors, limit, cancelled)
        exact = [] if left is None else list(compress(screened, left.exact))
        passed = {member: each for member, each in checked.items() if member not in exact}
        if left is None or not passed:
            self._tell_failure(level, errors.max(axis=0))
            return None
        plan = LowRankPlan(level, self._distances, tuple(exact), left.most_cancellation)
        background, names = replace(self.background, plan=plan), self._inputs.samples
        background.adopt(self._scatter, engine)
        by_kind = np.transpose([each.errors for each in passed.values()]).tolist()
        measured = dict(zip(ERRORS, by_kind, strict=True)) | {
            "samples": [names[member] for member in passed],
            "correlation": [each.correlation for each in passed.values()],
            "screened": len(errors),
            "estimated_error": float(errors[~left.exact].max()),
            "exact_samples": [names[member] for member in exact],
            "by_cancellation": left.most_cancellation is not None,
        }
        return Fitted(background, measured)

    def _against_exact(self, member: int, engine: LowRankEngine, finest: Floats) -> _Checked:
        exact = self._exact_change(member)
        change = _change(engine, self._scatter.without(member))
        shared = relative_errors(exact, finest) / cancellation(exact).clip(1)
        return _Checked(relative_errors(exact, change), correlation(exact, change), shared)

    def _tell_failure(self, level: Level, errors: Floats) -> None:
        edges, genes, regulators = (f"{error:.1%}" for error in errors)
        self._workers.progress.say(
            f"Rank {level.rank} does not keep the error within max_error: it is estimated at up "
            f"to {edges} in edges, {genes} in gene targeting and {regulators} in regulator "
            "targeting."
        )

    def _screen(
        self, engine: LowRankEngine, other: LowRankEngine, limit: float
    ) -> tuple[list[int], Floats, Floats]:
        """Members, how far the two disagree on each, and its `cancellation`, by kind of error."""
        finest = max(engine.level, other.level, key=lambda level: level.rank)
        lanes = self._inputs.size.lanes(self._settings, self._workers.cores, finest)
        workers, shared = replace(self._workers, jobs=lanes), (self._scatter, engine, other)
        screened: list[int] = []
        found: list[Floats] = []
        for members in self._rounds:
            screened += members
            found += workers.map(_gap, shared, members, "Screening", threads=True)
            gaps, cancelled = np.stack(found, axis=1)
            failed = _exceptions(engine.level, gaps, limit, cancelled) is None
            if failed or gaps.max() <= _CLEARLY_WITHIN * limit:
                break
        return screened, gaps, cancelled

    def _exact_change(self, member: int) -> Floats:
        if member not in self._exact:
            change, cores = self._scatter.without(member), self._workers.cores
            self._exact[member] = self._reference.change(self._exact_engine(), change, cores)
        return self._exact[member]

    def _exact_engine(self) -> ExactEngine:
        return ExactEngine(self._inputs, self._scatter, self._settings)

    def _replay(self, level: Level) -> Anchor:
        run = self._exact_engine(), self._scatter, self.background.aggregate, self._distances
        return replayed_anchor(*run, level.checked_steps(self._settings.alpha), self._workers.cores)


def _exceptions(level: Level, errors: Floats, limit: float, cancelled: Floats) -> Exceptions | None:
    # The next level is far cheaper than many exact samples, so the first must do without them.
    return exceptions(errors, limit, None if level == LEVELS[0] else cancelled)


def _spread_out(distances: Floats, count: int) -> list[list[int]]:
    """Up to two rounds of members: the most outlying, then others evenly to the most typical."""
    left, rounds = np.argsort(-distances, kind="stable"), []
    for outlying in (_OUTLYING, 0):
        others = np.linspace(outlying, len(left) - 1, count - outlying).astype(int)
        places = np.arange(len(left)) if len(left) <= count else np.r_[:outlying, others]
        rounds.append(left[places].tolist())
        left = np.delete(left, places)
    return [members for members in rounds if members]


def _change(engine: LowRankEngine, change: Change) -> Floats:
    return engine.network(change, 1.0, np.zeros(engine.shape, np.float32))


def _gap(shared: tuple[Scatter, LowRankEngine, LowRankEngine], member: int) -> Floats:
    scatter, engine, other = shared
    change = scatter.without(member)
    second, first = _change(other, change), _change(engine, change)
    return np.array([relative_errors(second, first), cancellation(first)])
