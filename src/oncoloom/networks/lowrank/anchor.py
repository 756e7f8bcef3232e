"""The aggregate's run as the low-rank method sees it: a few steps, with their slopes."""

from collections.abc import Collection, Sequence
from copy import copy

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.lowrank.algebra import leading_directions, orthonormal_rows
from oncoloom.networks.lowrank.groups import GeneGroups
from oncoloom.networks.lowrank.recording import Recording
from oncoloom.networks.lowrank.slopes import Slopes
from oncoloom.networks.lowrank.start import Correlation
from oncoloom.networks.lowrank.workspace import Workspaces


class Anchor:
    """What all samples and levels share. Genes are in the order of ``groups``.

    It takes over the recording's arrays. ``distances`` are those of the whole run, which a
    recording may stop short of.
    """

    def __init__(
        self,
        scatter: Scatter,
        recording: Recording,
        aggregate: Floats,
        distances: Sequence[float],
        threads: int,
    ) -> None:
        # One layout, whether it is new or from a store, so that products round alike.
        learnt = aggregate.astype(np.float32, order="C")
        self.groups, self.distances = GeneGroups(learnt), distances
        self.snapshots, order = recording.snapshots, self.groups.order
        self.unchanged, self.workspaces = scatter.unchanged(), Workspaces()
        self.correlation = Correlation(recording.expression_axes, self.unchanged.scale, order)
        self.gene_axes = recording.gene_axes.take(order, axis=1)
        self.spreads = [(p, c[order]) for p, c in recording.spreads]
        learnt -= self.snapshots[0].weights[:, : len(aggregate)].T
        leading = leading_directions(learnt, len(aggregate) - 1)
        del learnt
        # The sum over regulators comes first, so that gene targeting is followed in full.
        self.regulator_axes = orthonormal_rows(np.ones(len(aggregate)), leading.T).T
        for snapshot in self.snapshots.values():
            snapshot.reorder(order)
        self.slopes = {
            step: Slopes.at(snapshot, self.groups, threads)
            for step, snapshot in self.snapshots.items()
            if step
        }

    def only(self, steps: Collection[int]) -> Anchor:
        """The same with these steps alone, so that the others' memory can be freed."""
        fewer = copy(self)
        fewer.snapshots = {step: kept for step, kept in self.snapshots.items() if step in steps}
        fewer.slopes = {step: kept for step, kept in self.slopes.items() if step in steps}
        return fewer
