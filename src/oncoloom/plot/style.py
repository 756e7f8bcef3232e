"""The look that all figures share. Colours are Okabe and Ito's colour-blind-safe set.

A public plot function is decorated with `styled` and starts with `axes_for` or `grid_for`. The
report gets its figure with `figure_of`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import cycle
from typing import Any, cast

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from oncoloom.display import FIGURE_SETTINGS
from oncoloom.errors import InputError

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, YELLOW, GREY, BLACK = "#CC79A7", "#56B4E9", "#F0E442", "#999999", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY, BLACK, YELLOW)
CLASS_COLOURS = (BLUE, RED)  # negative, positive
MARKERS = "o^sDvP*X<>"
DIVERGING = "RdBu_r"

_UNNAMED = ("_child", "_nolegend_")  # how matplotlib labels what was given no label
_OFF_SCREEN = ContextVar("off_screen", default=False)


@contextmanager
def house_style() -> Iterator[None]:
    """The settings under which the report's figures are built and saved, out of pyplot's sight."""
    token = _OFF_SCREEN.set(True)
    try:
        with matplotlib.rc_context(FIGURE_SETTINGS):
            yield
    finally:
        _OFF_SCREEN.reset(token)


def styled[**Arguments, Drawn](
    draw: Callable[Arguments, Drawn],
) -> Callable[Arguments, Drawn]:
    """Make a plot function draw in the house style, and leave the caller's settings alone."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        # rc_context would also undo the interactive mode that a notebook's first figure turns on.
        settings: Any = matplotlib.rcParams
        before = {key: settings[key] for key in FIGURE_SETTINGS}
        settings.update(FIGURE_SETTINGS)
        try:
            return draw(*args, **kwargs)
        finally:
            settings.update(before)

    return in_style


def figure_of[**Arguments](
    draw: Callable[Arguments, Axes | Sequence[Axes]],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Figure:
    """The figure that a plot function makes, for saving: no window or notebook shows it."""
    with house_style():
        drawn = draw(*args, **kwargs)
    return cast(Figure, (drawn if isinstance(drawn, Axes) else drawn[0]).figure)


def new_figure(size: tuple[float, float]) -> Figure:
    """A figure of ``size`` inches, which ``pyplot.show`` or a notebook shows."""
    if _OFF_SCREEN.get():
        return Figure(figsize=size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def axes_for(ax: Axes | None, size: tuple[float, float] = (4.5, 3.2)) -> Axes:
    """The caller's axes, or those of a new figure of ``size`` inches."""
    return new_figure(size).add_subplot() if ax is None else ax


def grid_for(
    ax: Axes | Iterable[Axes] | None,
    count: int,
    *,
    columns: int = 3,
    size: tuple[float, float] = (3.2, 2.8),
) -> list[Axes]:
    """``count`` of the caller's axes, or a new figure with that many, each of ``size`` inches."""
    if ax is None:
        columns = min(columns, count)
        rows = -(-count // columns)
        figure = new_figure((size[0] * columns, size[1] * rows))
        return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    given = list(np.asarray(ax, dtype=object).flat)
    if len(given) < count:
        raise InputError(f"This figure has {count} panels, and `ax` holds {len(given)} axes.")
    return given[:count]


def panels(
    count: int = 1, *, columns: int = 3, size: tuple[float, float] = (3.2, 2.8)
) -> tuple[Figure, list[Axes]]:
    """A figure for saving, with ``count`` axes in a grid, each ``size`` inches wide and high."""
    with house_style():
        grid = grid_for(None, count, columns=columns, size=size)
    return cast(Figure, grid[0].figure), grid


def add_legend(
    axes: Axes, *, above: bool, handles: Sequence[Artist] | None = None, **style: Any
) -> None:
    """The legend of ``axes``: above a figure that was made for it, or else inside the axes.

    Unlike matplotlib's own search for handles, this keeps names that start with an underscore.
    """
    if handles is None:
        drawn = [*axes.lines, *axes.collections, *axes.patches]
        handles = [one for one in drawn if not str(one.get_label()).startswith(_UNNAMED)]
        handles = [one for one in handles if one.get_label()]
    names = [str(handle.get_label()) for handle in handles]
    blank = [""] * len(names)
    if above and names:
        width = cast(Figure, axes.figure).get_figwidth()
        fitting = int(width / (0.6 + 0.065 * max(map(len, names))))
        style = {"loc": "outside upper center", "ncols": max(1, fitting)} | style
    legend = (axes.figure if above else axes).legend(handles, blank, **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def colours_for(count: int) -> tuple[str, ...]:
    """A different colour for each of ``count`` classes, strata or cohorts. Two are blue and red."""
    if count <= len(PALETTE):
        return (BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, YELLOW, GREY)[:count]
    return tuple(map(to_hex, matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, count))))


def group_styles(names: Iterable[object]) -> dict[Any, dict[str, Any]]:
    """For each name, ``color``, ``marker`` and ``label``, to pass on to ``Axes.plot``."""
    groups = list(names)
    return {
        name: {"color": colour, "marker": marker, "label": str(name)}
        for name, colour, marker in zip(groups, colours_for(len(groups)), cycle(MARKERS))
    }


def scatter_groups(
    axes: Axes, x: Any, y: Any, groups: Any, names: Iterable[object], **style: Any
) -> None:
    """Dots with a colour and a marker for each of ``names``, the values that ``groups`` takes."""
    x, y, groups = map(np.asarray, (x, y, groups))
    for name, look in group_styles(names).items():
        settings: dict[str, Any] = {"ls": "", "ms": 3.5, "mew": 0, "rasterized": len(x) > 500}
        axes.plot(x[groups == name], y[groups == name], **(settings | look | style))


def interval_rows(axes: Axes, rows: pd.DataFrame, places: Any, **style: Any) -> None:
    """Draw each row's ``value``, with a bar from ``ci_low`` to ``ci_high``, at its place on y."""
    settings: dict[str, Any] = {"ls": "", "marker": "o", "ms": 4} | style
    (dots,) = axes.plot(rows["value"], places, **settings)
    ends = rows[["ci_low", "ci_high"]].assign(gap=np.nan).to_numpy(float).ravel()
    axes.plot(ends, np.repeat(np.asarray(places), 3), color=dots.get_color(), lw=1)


def name_rows(axes: Axes, names: Iterable[object], **style: Any) -> None:
    """Name the places 0, 1, ... of the y axis, from the top down."""
    labels = list(map(str, names))
    axes.set_yticks(range(len(labels)), labels, **style)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def named_bars(axes: Axes, names: Iterable[object], lengths: Any, **style: Any) -> None:
    """Horizontal bars, from the bottom up.

    They stand at numbered places: from Python 3.14, an axis of text cannot be sent to a worker.
    """
    axes.barh(range(len(lengths)), lengths, tick_label=list(map(str, names)), **style)
