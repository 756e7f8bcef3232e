"""`oncoloom adapt`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import oncoloom
from oncoloom.cli import options
from oncoloom.cli.predict import RunFolder


def adapt(
    run: RunFolder,
    expression: Annotated[Path, Option(help="20 or more samples of the new platform.")],
    out: Annotated[Path, Option(help="The folder for the adapted predictors.")],
    samples: Annotated[
        Path | None, Option(help="Their classes, if known, to reweight for their mix.")
    ] = None,
    label: options.Label = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    classes: options.Classes = None,
    layers: options.Layers = None,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: options.Force = False,
) -> None:
    """Make a run's predictors over for another platform."""
    results = oncoloom.adapt(
        run,
        expression,
        out=out,
        samples=samples,
        label=label,
        positive=positive or None,
        negative=negative or None,
        classes=options.names_in(classes) or None,
        layers=options.named_files(layers, "--layers"),
        unit=unit,
        layer=layer,
        annotation=annotation,
        jobs=jobs,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(results)
