"""What a predictor remembers of its training cohort, to know which samples it can be trusted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from oncoloom.arrays import Array, Bools, Ints
from oncoloom.cohort.cohort import Cohort, LabelledCohort
from oncoloom.cohort.names import among
from oncoloom.cohort.normalise import expressed_in
from oncoloom.cohort.sources import anchor_of, measured_by
from oncoloom.models.fingerprints import Fingerprints
from oncoloom.models.normaliser import Normaliser
from oncoloom.models.profile import FEWEST_GENES, Fault, Profile
from oncoloom.models.protocol import State

_PROFILE_GENES = 2000
_PROFILE_ARRAYS = ("level", "sd", "usual")
_FINGERPRINT_ARRAYS = ("sd", "axes", "sketches", "radius", "digests")


@dataclass(frozen=True, eq=False)
class Domain:
    """Summaries of the training samples, none of which gives back a sample's expression.

    Attributes:
        profiles: On genes from across the transcriptome and, for a panel, on its own genes. The
            first that a sample covers judges it.
        shares: Each class's share of the training samples. Empty for outcomes without classes.
    """

    profiles: tuple[Profile, ...] = ()
    fingerprints: Fingerprints | None = None
    shares: tuple[float, ...] = ()

    @classmethod
    def fit(cls, training: LabelledCohort, patient: Ints, normaliser: Normaliser) -> Self:
        """Summarise the samples that ``normaliser`` was fitted on."""
        profiles = _profiles(anchor_of(training), normaliser)
        sketched, read = profiles[0].genes, normaliser.genes
        if training.sources:
            everywhere = measured_by(training, read).all(axis=0)
            read = read[everywhere] if everywhere.any() else read
            sketched = _evenly(read) if normaliser.method != "centre" else sketched
        marks = Fingerprints.fit(training, patient, sketched, read)
        counts = np.bincount(training.outcome.balanced_groups(training.observed))
        return cls(profiles, marks, tuple((counts / counts.sum()).tolist()) * (len(counts) > 1))

    def on_platform(self, reference: Cohort, normaliser: Normaliser) -> Self:
        """The domain of an adapted predictor, which expects samples like the reference's."""
        return replace(self, profiles=_profiles(reference, normaliser))

    @classmethod
    def implied_by(cls, normaliser: Normaliser) -> Self:
        """As much as a predictor of format 1 allows: its mean profile, and the usual distance."""
        genes, mean = normaliser.genes, normaliser.mean.astype(float)
        if len(genes) < FEWEST_GENES:
            return cls()
        usual = np.array([[np.inf, 0, -np.inf], [1, 1, 0], [1, np.inf, np.inf]])
        sd = np.full(len(genes), normaliser.reach / 2)
        return cls((Profile(genes, mean, sd, usual, linear=False),))

    def judge(self, cohort: Cohort, normaliser: Normaliser) -> tuple[list[Fault | None], Bools]:
        """For each sample, what keeps it from being read, and whether it is another tissue."""
        reads = {"by_spread": normaliser.method != "rank", "by_level": normaliser.method == "log"}
        if normaliser.platform is not None:
            reads = {"by_spread": True, "by_level": False}
        count = len(cohort.expression)
        faults: list[Fault | None] = [None] * count
        other_tissue, judged = np.zeros((2, count), bool)
        for profile in self.profiles:
            values = profile.values(cohort, normaliser.reference)
            rows = [row for row in np.flatnonzero(~judged) if profile.covers(values[row])]
            for row, measures in zip(rows, profile.measures(values[rows]), strict=True):
                faults[row] = profile.fault(measures, cohort.unit, **reads)
                other_tissue[row], judged[row] = profile.is_other_tissue(measures), True
        return faults, other_tissue

    def trained_on(self, cohort: Cohort) -> pd.Series:
        """Which samples were in the training cohort, whatever they are called now."""
        seen = self.fingerprints.recognises(cohort) if self.fingerprints else False
        return pd.Series(seen, cohort.expression.index)

    def state(self) -> State:
        """The domain as plain data."""
        profiles = [{"genes": p.genes.tolist(), "linear": p.linear} for p in self.profiles]
        settings: dict[str, Any] = {"profiles": profiles, "shares": self.shares}
        arrays: dict[str, Array] = {
            f"{place}.{name}": getattr(profile, name)
            for place, profile in enumerate(self.profiles)
            for name in _PROFILE_ARRAYS
        }
        if marks := self.fingerprints:
            settings["sketched"] = marks.ranks.genes.tolist()
            settings["digested"] = list(marks.digested)
            arrays |= {name: getattr(marks, name) for name in _FINGERPRINT_ARRAYS}
            arrays["mean_rank"] = marks.ranks.mean
        return State(settings, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `state`. Raises ValueError where the arrays do not fit together."""
        profiles, marks = [], None
        for place, saved in enumerate(state.settings["profiles"]):
            level, sd, usual = (state.arrays[f"{place}.{name}"] for name in _PROFILE_ARRAYS)
            genes = pd.Index(saved["genes"])
            if not genes.shape == level.shape == sd.shape or usual.shape != (3, 3):
                raise ValueError("a profile does not match its genes")
            profiles.append(Profile(genes, level, sd, usual, bool(saved["linear"])))
        if "digested" in state.settings:
            marks = Fingerprints(
                ranks=Normaliser(
                    "rank", pd.Index(state.settings["sketched"]), state.arrays["mean_rank"]
                ),
                digested=pd.Index(state.settings["digested"]),
                **{name: state.arrays[name] for name in _FINGERPRINT_ARRAYS},
            )
            shapes = {marks.ranks.mean.shape, marks.sd.shape, marks.axes.shape[1:]}
            if shapes != {marks.ranks.genes.shape} or len(marks.sketches) != len(marks.radius):
                raise ValueError("the fingerprints do not match their genes")
        return cls(tuple(profiles), marks, tuple(map(float, state.settings["shares"])))


def _evenly(genes: pd.Index) -> pd.Index:
    return genes[:: max(1, -(-len(genes) // _PROFILE_GENES))]


def _profiles(cohort: Cohort, normaliser: Normaliser) -> tuple[Profile, ...]:
    expressed = cohort.expression.columns[expressed_in(cohort)].sort_values()
    profiles = [Profile.fit(cohort, _evenly(expressed), normaliser.reference)]
    if normaliser.method == "centre":
        panel = normaliser.genes[among(normaliser.genes, cohort.expression.columns)]
        alone = replace(cohort, expression=cohort.expression[panel])
        profiles.append(Profile.fit(alone, panel, normaliser.reference))
    return tuple(profiles)
