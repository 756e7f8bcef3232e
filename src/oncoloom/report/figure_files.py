"""The report's figures as files."""

import warnings
from io import StringIO
from pathlib import Path

import matplotlib

from oncoloom.display import FIGURE_SETTINGS
from oncoloom.io.writers import xml_safe
from oncoloom.report.blocks import Plot
from oncoloom.runtime.atomic import written_whole

_DPI = 200


def save_plot(folder: Path, plot: Plot) -> tuple[Path, Path]:
    """Write a figure as PNG and SVG."""
    png, svg = folder / f"{plot.name}.png", folder / f"{plot.name}.svg"
    with matplotlib.rc_context(FIGURE_SETTINGS), warnings.catch_warnings():
        # Users' names may be in any script or of any length. The SVG and the tables keep them.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        # While a figure has a layout engine, even a spent one, each save draws it twice.
        if layout := plot.figure.get_layout_engine():
            plot.figure.set_dpi(_DPI)
            layout.execute(plot.figure)
            plot.figure.set_layout_engine(None)
        with written_whole(png) as partial:
            plot.figure.savefig(partial, dpi=_DPI, pil_kwargs={"compress_level": 3})
        drawing = StringIO()
        plot.figure.savefig(drawing, format="svg", dpi=150, metadata={"Date": None})
        with written_whole(svg) as partial:
            partial.write_text(xml_safe(drawing.getvalue()), encoding="utf-8")
    return png, svg
