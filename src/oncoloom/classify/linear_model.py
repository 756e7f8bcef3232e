"""A fitted linear model, as arrays."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.classify.features import FeatureModel, Features
from oncoloom.classify.protocol import ModelInput, State


@dataclass(frozen=True, eq=False)
class LinearModel(FeatureModel):
    """score = features . weights + intercept.

    Attributes:
        spread: Each feature's training standard deviation, which puts the weights on one scale.
    """

    kind: ClassVar[str] = "linear"

    weights: Floats
    spread: Floats
    intercept: float

    def score(self, inputs: ModelInput) -> Floats:
        """Row by row, since a matrix product rounds differently for different batch sizes."""
        rows = self.features.matrix(inputs)
        return np.array([(row * self.weights).sum() + self.intercept for row in rows])

    def importance(self) -> Floats:
        """The absolute standardised coefficient of each gene in `columns`."""
        return np.abs(self.weights * self.spread)[: len(self.columns)]

    def state(self) -> State:
        """The model as plain data."""
        base = self.features.state()
        return State(
            base.settings | {"intercept": self.intercept},
            base.arrays | {"weights": self.weights, "spread": self.spread},
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `state`."""
        features = Features.from_state(state)
        weights, spread = state.arrays["weights"], state.arrays["spread"]
        if not weights.shape == spread.shape == (features.width,):
            raise ValueError("the weights do not match the features")
        return cls(features, weights, spread, float(state.settings["intercept"]))
