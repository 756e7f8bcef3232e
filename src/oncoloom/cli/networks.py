"""`oncoloom networks`, `export` and `compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import oncoloom
from oncoloom.cli import options

Store = Annotated[Path, Argument(metavar="STORE.zarr", help="A network store, or a run folder.")]
Tfs = Annotated[
    list[str] | None,
    Option("--tfs", metavar="A,B", help="Only these regulators. `metastasis` names a set of nine."),
]
Only = Annotated[list[str] | None, Option("--only", metavar="A,B", help="Only these samples.")]


def networks(
    expression: Annotated[Path, Option(help="The cohort's expression.")],
    out: Annotated[Path, Option(metavar="STORE.zarr", help="The store to write or to finish.")],
    prior: Annotated[
        Path | None, Option(help="DoRothEA, CollecTRI or a netZoo motif file.")
    ] = None,
    cooperativity: Annotated[Path | None, Option(help="Interactions between regulators.")] = None,
    tfs: Tfs = None,
    confidence: Annotated[
        list[str] | None, Option(metavar="A,B", help="DoRothEA's levels.", show_default="all")
    ] = None,
    genes: Annotated[
        str, Option(help="all, expressed, targets, how many of the most variable, A,B,C or a file.")
    ] = "all",
    matching: Annotated[
        str, Option(help="legacy, intersection or union, as in netZoo.")
    ] = "legacy",
    method: Annotated[
        str, Option(help="exact, lowrank (approximate, for many genes) or pearson (no prior).")
    ] = "exact",
    alpha: Annotated[float | None, Option(help="PANDA's step size.", show_default="0.1")] = None,
    tolerance: Annotated[
        float | None, Option(help="Mean change at which PANDA stops.", show_default="0.001")
    ] = None,
    precision: Annotated[str, Option(help="mixed or float64.")] = "mixed",
    check_samples: Annotated[
        int | None, Option(help="Samples that lowrank also computes exactly.", show_default="3")
    ] = None,
    max_error: Annotated[
        float | None,
        Option(help="Relative error for lowrank, in 95% of samples.", show_default="0.05"),
    ] = None,
    targeting_only: Annotated[
        bool, Option("--targeting-only", help="Store targeting scores, and no edges.")
    ] = False,
    first: Annotated[int | None, Option(min=0, help="Only the first samples.")] = None,
    only: Only = None,
    part: Annotated[
        str | None, Option(metavar="K/N", help="Only the Kth of N parts, for a job array.")
    ] = None,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    device: Annotated[str, Option(help="cpu or cuda.")] = "cpu",
    scheduler: options.Scheduler = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: options.Force = False,
) -> None:
    """Build one regulatory network per sample, with PANDA and LIONESS."""
    store = oncoloom.build_networks(
        expression,
        prior,
        out=out,
        cooperativity=cooperativity,
        tfs=options.names_in(tfs),
        confidence=options.names_in(confidence),
        genes=options.names_in([genes]) if "," in genes else genes,
        matching=matching,
        method=method,
        alpha=alpha,
        tolerance=tolerance,
        precision=precision,
        check_samples=check_samples,
        max_error=max_error,
        targeting_only=targeting_only,
        first=first,
        only=options.names_in(only),
        part=part,
        unit=unit,
        layer=layer,
        annotation=annotation,
        device=device,
        scheduler=scheduler,
        jobs=jobs,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(store)


def export(
    store: Store,
    out: Annotated[Path, Option(help="A .tsv, .csv, .tsv.gz, .parquet or .graphml file.")],
    what: Annotated[
        str, Option(help="edges, aggregate, gene-targeting or tf-targeting.")
    ] = "edges",
    only: Only = None,
    tfs: Tfs = None,
    top: Annotated[int, Option(min=1, help="Each regulator's edges to keep in GraphML.")] = 50,
    quiet: options.Quiet = False,
    force: options.Force = False,
) -> None:
    """Write stored networks as edge lists, targeting tables or GraphML."""
    path = oncoloom.export_networks(
        store,
        out=out,
        what=what,
        only=options.names_in(only),
        tfs=options.names_in(tfs),
        top=top,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(f"Wrote {path}.")


def compare(
    store: Store,
    out: options.OutFolder,
    samples: options.Samples = None,
    label: options.Label = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    classes: options.Classes = None,
    time: options.Time = None,
    event: options.Event = None,
    event_value: options.EventValue = None,
    time_unit: options.TimeUnit = None,
    value: options.Value = None,
    expression: Annotated[
        Path | None, Option(help="For a store of format 1: the file that it was built from.")
    ] = None,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    patient: options.Patient = None,
    adjust: Annotated[list[str] | None, Option(help="A column to adjust for. Repeatable.")] = None,
    gene_sets: Annotated[list[Path] | None, Option(help="A GMT file. Repeatable.")] = None,
    show_tf: Annotated[str | None, Option(help="The regulator to draw.")] = None,
    show_sample: Annotated[str | None, Option(help="The sample to draw.")] = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: options.Force = False,
) -> None:
    """Test stored networks against an outcome: regulators, pathways, wiring and subtypes."""
    results = oncoloom.compare_networks(
        store,
        samples=samples,
        label=label,
        positive=positive,
        negative=negative,
        classes=options.names_in(classes),
        time=time,
        event=event,
        event_value=event_value,
        time_unit=time_unit,
        value=value,
        expression=expression,
        unit=unit,
        layer=layer,
        annotation=annotation,
        jobs=jobs,
        patient=patient,
        adjust=adjust,
        gene_sets=gene_sets,
        show_tf=show_tf,
        show_sample=show_sample,
        out=out,
        quiet=quiet,
        force=force,
    )
    if not quiet:
        echo(results)
