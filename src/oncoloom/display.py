"""How a result shows itself: a few lines at the prompt, and a small table in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_ROWS, _COLUMNS, _CELL_WIDTH = 8, 8, 30
_DIGITS = "{:.3g}".format
# For matplotlib. They are here so that a process which only saves figures need not load `plot`.
FIGURE_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a "$" in a user's name is not a formula
    "text.hinting": "no_hinting",  # it is slow, and helps only on a coarse screen
    "svg.fonttype": "none",  # text stays editable for a paper
    "svg.hashsalt": "oncoloom",
}


@dataclass(frozen=True)
class View:
    """A result in brief. Only the first rows and columns of ``table`` are shown."""

    title: str
    lines: Sequence[str] = ()
    table: pd.DataFrame | None = None


class Displayed:
    """Shows a result by its `View`. A dataclass needs ``repr=False``, or it writes its own."""

    def _view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        view = self._view()
        lines = [view.title, *view.lines]
        if view.table is not None and len(view.table):
            text = _corner(view.table).to_string(
                index=False, float_format=_DIGITS, max_colwidth=_CELL_WIDTH
            )
            lines += [text, _left_out(view.table)]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        view = self._view()
        parts = [f"<strong>{escape(view.title)}</strong>"]
        parts += [f"<div>{escape(line)}</div>" for line in view.lines if line]
        if view.table is not None and len(view.table):
            parts.append(_corner(view.table).to_html(index=False, float_format=_DIGITS, border=0))
            parts.append(f"<small>{_left_out(view.table)}</small>")
        # These classes keep a notebook from reading text between dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _corner(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:_ROWS, :_COLUMNS]


def _left_out(table: pd.DataFrame) -> str:
    rows, columns = table.shape
    return f"[{rows:,} rows x {columns:,} columns]" if rows > _ROWS or columns > _COLUMNS else ""
