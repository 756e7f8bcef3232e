"""The levels of detail among which the check chooses."""

from dataclasses import dataclass

_USUAL_ALPHA, _WIDEST_GAP = 0.1, 2.5


@dataclass(frozen=True)
class Level:
    """How closely a sample is followed.

    Attributes:
        rank: The directions among the regulators in which the network's change is taken in full.
        gene_axes: The fixed directions among the genes in which the rest of it is taken.
        expression_axes: The leading axes of the correlation.
        landmarks: The genes whose similarity to all others is computed in full.
        movers: The genes that the sample moves furthest, whose diagonals in C are exact.
        usual_steps: The steps that are computed at alpha 0.1. Those between are interpolated.
        least_error: The limit below which this level is not worth a trial.
    """

    rank: int
    gene_axes: int
    expression_axes: int
    landmarks: int
    movers: int
    usual_steps: tuple[int, ...]
    least_error: float

    def steps(self, alpha: float) -> list[int]:
        """The steps that lie as far along the run at this alpha."""
        steps = [0, 1]
        for usual in self.usual_steps[2:]:
            step = max(round(usual * _USUAL_ALPHA / alpha), steps[-1] + 1)
            # The first steps differ most from each other, however short they are.
            while step > _WIDEST_GAP * steps[-1] + 0.5:
                steps.append(2 * steps[-1])
            steps.append(step)
        return steps

    def checked_steps(self, alpha: float) -> set[int]:
        """The steps that this level and its second opinion need."""
        return {*self.steps(alpha), *second_opinion(self).steps(alpha)}


LEVELS = (
    Level(12, 16, 192, 256, 128, (0, 1, 2, 5, 11), 0.02),
    Level(20, 24, 384, 320, 192, (0, 1, 2, 3, 5, 7, 11, 17), 0.01),
    Level(40, 24, 512, 512, 320, (0, 1, 2, 3, 4, 5, 7, 9, 11, 14, 17), 0.004),
)


def second_opinion(level: Level) -> Level:
    """The level against which this one is screened: the next finer one, if there is one."""
    place = LEVELS.index(level)
    return LEVELS[place + 1 if place + 1 < len(LEVELS) else place - 1]
