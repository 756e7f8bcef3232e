"""`oncoloom score`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import oncoloom
from oncoloom.cli import options
from oncoloom.cli.predict import Replace


def score(
    out: Annotated[Path, Option(help="The table to write, with a row for each sample.")],
    expression: options.NewSamples = None,
    named_expression: options.NamedExpression = None,
    gene_sets: Annotated[
        list[Path] | None, Option(help="A GMT file, or a name such as hallmark. Repeatable.")
    ] = None,
    prior: Annotated[
        Path | None, Option(help="Regulators and their signed targets, or a name such as dorothea.")
    ] = None,
    confidence: Annotated[
        list[str] | None, Option(metavar="A,B,C", help="The levels of DoRothEA to keep.")
    ] = None,
    cell_types: Annotated[
        bool, Option("--cell-types", help="Score ten immune and stromal cell types.")
    ] = False,
    signature: Annotated[
        list[Path] | None,
        Option(help="A published signature: genes with weights, directions or alone. Repeatable."),
    ] = None,
    min_genes: Annotated[
        int, Option(min=1, help="The fewest measured genes of a gene set or regulator.")
    ] = 5,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: Replace = False,
) -> None:
    """Score gene sets, regulators, cell types and signatures in each sample."""
    scores = oncoloom.score(
        options.one_expression(expression, named_expression),
        out=out,
        gene_sets=gene_sets or (),
        prior=prior,
        confidence=options.names_in(confidence),
        cell_types=cell_types,
        signature=signature,
        min_genes=min_genes,
        unit=unit,
        layer=layer,
        annotation=annotation,
        jobs=jobs,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(f"Wrote {out}: {len(scores):,} samples x {scores.shape[1]:,} scores.")
