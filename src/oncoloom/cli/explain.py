"""`oncoloom explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import oncoloom
from oncoloom.cli import options
from oncoloom.cli.predict import Replace, RunFolder


def explain(
    run: RunFolder,
    out: Annotated[Path, Option(help="The table to write.")],
    expression: options.NewSamples = None,
    named_expression: options.NamedExpression = None,
    model: Annotated[
        str | None,
        Option(
            help="final, panel, or one of the study's models.",
            show_default="the run's graph model if it has one, else final",
        ),
    ] = None,
    top: Annotated[int, Option(min=1, max=10**6, help="Genes to list for each sample.")] = 10,
    samples: Annotated[Path | None, Option(help="A sample table with the covariates.")] = None,
    layers: options.Layers = None,
    node_feature: options.NodeFeatures = None,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: Replace = False,
) -> None:
    """Say which genes and covariates moved each sample's score."""
    oncoloom.explain(
        run,
        options.one_expression(expression, named_expression),
        out=out,
        model=model,
        top=top,
        samples=samples,
        layers=options.named_files(layers, "--layers"),
        node_features=options.named_files(node_feature),
        unit=unit,
        layer=layer,
        annotation=annotation,
        jobs=jobs,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(f"Wrote {out}. For research only, not for diagnosis.")
