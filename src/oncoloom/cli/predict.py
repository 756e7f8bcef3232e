"""`oncoloom predict` and `validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import oncoloom
from oncoloom.cli import options

RunFolder = Annotated[Path, Argument(metavar="RUN_DIR", help="A run folder, or a model's folder.")]
Replace = Annotated[bool, Option("--force", help="Replace the file, whoever wrote or edited it.")]
ModelName = Annotated[str, Option(help="final, panel, or one of the study's models.")]


def predict(
    run: RunFolder,
    out: Annotated[Path, Option(help="The table to write.")],
    expression: options.NewSamples = None,
    named_expression: options.NamedExpression = None,
    report: Annotated[
        Path | None, Option(metavar="PAGE.html", help="Also write one patient's page.")
    ] = None,
    report_sample: Annotated[
        str | None, Option(help="Whose page it is, if the file has several samples.")
    ] = None,
    model: ModelName = "final",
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
    """Score new samples with a saved predictor."""
    table = oncoloom.predict(
        run,
        options.one_expression(expression, named_expression),
        out=out,
        report=report,
        report_sample=report_sample,
        model=model,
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
        predicted = table["predicted"].dropna()
        counts = f"{len(predicted):,} of {len(table):,} samples scored"
        if len(predicted) and predicted.dtype.kind != "f":
            counts = ", ".join(f"{n:,} {name}" for name, n in predicted.value_counts().items())
        written = f"{out} and {report}" if report else out
        echo(f"Wrote {written}: {counts}. For research only, not for diagnosis.")


def validate(
    run: RunFolder,
    expression: Annotated[Path, Option(help="The new cohort's expression.")],
    out: options.OutFolder,
    samples: options.Samples = None,
    model: ModelName = "final",
    label: options.Label = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    classes: options.Classes = None,
    time: options.Time = None,
    event: options.Event = None,
    event_value: options.EventValue = None,
    time_unit: options.TimeUnit = None,
    horizon: options.Horizon = None,
    value: options.Value = None,
    patient: options.Patient = None,
    layers: options.Layers = None,
    node_feature: options.NodeFeatures = None,
    unit: options.UnitName = None,
    layer: options.Layer = None,
    annotation: options.Annotation = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
    force: options.Force = False,
) -> None:
    """Evaluate a saved predictor on a new labelled cohort."""
    results = oncoloom.validate(
        run,
        expression=expression,
        out=out,
        samples=samples,
        model=model,
        label=label,
        positive=positive or (),
        negative=negative or (),
        classes=options.names_in(classes) or None,
        time=time,
        event=event,
        event_value=event_value or None,
        time_unit=time_unit,
        horizon=horizon,
        value=value,
        patient=patient,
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
        echo(results)
