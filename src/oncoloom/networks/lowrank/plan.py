"""What the check settled on, from which any process can set up the same engine."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from oncoloom.arrays import Floats
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.engines import ExactEngine
from oncoloom.networks.lowrank.anchor import Anchor
from oncoloom.networks.lowrank.levels import Level
from oncoloom.networks.lowrank.recording import Recording


@dataclass(frozen=True)
class LowRankPlan:
    """How to compute a cohort's samples.

    Attributes:
        distances: The mean distance that each of the aggregate's steps had to go.
        exact_members: Those that the check found above the limit, which are computed exactly.
        most_cancellation: So is any sample whose edges cancel more in its regulator targeting.
    """

    level: Level
    distances: tuple[float, ...]
    exact_members: tuple[int, ...] = ()
    most_cancellation: float | None = None

    def described(self) -> dict[str, Any]:
        """The plan as plain data, for a store."""
        return asdict(self.level) | {
            "distances": self.distances,
            "exact_members": self.exact_members,
            "most_cancellation": self.most_cancellation,
        }

    @staticmethod
    def is_current(described: Mapping[str, Any]) -> bool:
        """Whether a store's plan is one of this method, and not of an earlier one."""
        return {field.name for field in fields(Level)} <= set(described)

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> LowRankPlan:
        """The inverse of `described`."""
        level = {**described, "usual_steps": tuple(described["usual_steps"])}
        distances, exact_members = tuple(level.pop("distances")), tuple(level.pop("exact_members"))
        most_cancellation = level.pop("most_cancellation")
        return cls(Level(**level), distances, exact_members, most_cancellation)


def replayed_anchor(
    exact: ExactEngine,
    scatter: Scatter,
    aggregate: Floats,
    distances: Sequence[float],
    steps: Collection[int],
    threads: int,
) -> Anchor:
    """Repeat the aggregate's run as far as the last of ``steps``, and record them."""
    recording = Recording.planned(steps, scatter, exact.start)
    exact.run([scatter.unchanged()], min(max(steps) + 1, len(distances)), threads, [recording])
    return Anchor(scatter, recording, aggregate, distances, threads)
