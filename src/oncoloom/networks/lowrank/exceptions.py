"""Which samples a level may leave to the exact method, and still pass its check."""

from typing import NamedTuple

import numpy as np

from oncoloom.arrays import Bools, Floats

_ONE_IN, _FURTHEST_ABOVE, _MOST_SHARE = 32, 3, 1 / 3


class Exceptions(NamedTuple):
    """The screened samples that are left out and, if one tells them from the rest, the rule."""

    exact: Bools
    most_cancellation: float | None = None


def exceptions(errors: Floats, limit: float, cancelled: Floats | None) -> Exceptions | None:
    """What it takes to bring these errors, samples x kinds, within the limit. None if too much.

    A rare sample may be a little above it. More may be, if they are those that are most
    ``cancelled``, as each unscreened sample can then be judged by that too.
    """
    worst = errors.max(axis=1)
    above = ~(worst <= limit)
    if above.sum() <= len(worst) // _ONE_IN and worst.max() <= _FURTHEST_ABOVE * limit:
        return Exceptions(above)
    if cancelled is None:
        return None
    most = cancelled[:, -1]
    exact = most >= most[above].min()
    if exact.mean() > _MOST_SHARE or not np.isfinite(worst.max()):
        return None
    return Exceptions(exact, float(most[~exact].max()))
