"""`oncoloom inspect`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from oncoloom.cli.options import UnitName


def inspect(
    file: Annotated[Path, Argument(help="Any input of a study: a file or a folder.")],
    samples: Annotated[Path | None, Option(help="A sample table to join to expression.")] = None,
    unit: UnitName = None,
    layer: Annotated[str | None, Option(help="The h5ad layer, or STAR or RSEM column.")] = None,
    annotation: Annotated[
        Path | None, Option(help="A table with the gene of each probe or transcript.")
    ] = None,
) -> None:
    """Say what is read in a file: format, shape, unit, identifiers and possible labels."""
    from oncoloom.api import inspect as api

    typer.echo(api.inspect(file, samples=samples, unit=unit, layer=layer, annotation=annotation))
