"""Evaluating a saved predictor on a new labelled cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from oncoloom.errors import InputError
from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.plot.labels import model_title
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers
from oncoloom.study.assays import read_assays, with_layers
from oncoloom.study.cohorts import LabelKeys, load_cohort
from oncoloom.study.folder import output_folder
from oncoloom.study.keys import check_keys
from oncoloom.study.results import Results
from oncoloom.study.runner import Plan, run_plan
from oncoloom.study.saved_models import load_predictor, predictor_folder
from oncoloom.study.stage import Stage
from oncoloom.study.stages import data, validation


@within_jobs
def validate(
    run: PathLike,
    *,
    expression: ExpressionSource,
    out: PathLike,
    samples: TableSource | None = None,
    model: str = "final",
    label: str | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    classes: str | Sequence[str] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | Sequence[str] | None = None,
    time_unit: str | None = None,
    horizon: float | None = None,
    value: str | None = None,
    patient: str | None = None,
    layers: Mapping[str, TableSource] | None = None,
    node_features: Mapping[str, TableSource] | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Score a labelled cohort with a saved predictor, and write its metrics and a report.

    Nothing is fitted. The keys of the outcome, from ``label`` to ``value``, default to the study's.
    Patients whom the study trained on are left out. They are known by their samples'
    fingerprints, under any name, and by ids that a public archive gave out.

    Args:
        run: A run folder, or one predictor's folder.
        expression: A path, DataFrame or AnnData object.
        out: The folder for the tables and the report.
        samples: The sample table, unless the expression brings its own.
        model: Which of a run's predictors: ``final``, ``panel`` or a model's name.
        label: The column that holds each sample's class.
        positive: The value, or values, of the positive class.
        negative: Those of the negative class, where there are further values.
        classes: For several classes, their names, or "all".
        time: For a time to event, the column of follow-up times.
        event: The column that says whether follow-up ended in the event.
        event_value: The value, or values, that mean the event.
        time_unit: The unit of the times: days, weeks, months or years.
        horizon: The time by which the event's probability is given, in that unit.
        value: For a number, its column.
        patient: The column that names each sample's patient.
        layers: The further layers, by name, that these samples have. Others are imputed.
        node_features: The other measurements, by name, that a graph model was trained with.
        unit: The unit of the values. By default it is read from them.
        layer: Which layer, assay, R object or kind of column to read, of several.
        annotation: A table that gives the gene of each probe or transcript.
        jobs: How many cores to use; by default all.
        quiet: Print nothing.
        force: Redo every stage, and replace results that someone has edited.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> outcome = {"label": "label", "positive": "tumor"}
    >>> result = oncoloom.evaluate(
    ...     cohort.counts, cohort.samples, **outcome, models="logistic", folds=2, jobs=1, quiet=True
    ... )
    >>> oncoloom.save_predictor(result.predictor, "saved")
    >>> new = oncoloom.simulate_cohort(20, 60, planted=10, effect=2, seed=1, prefix="N")
    >>> checked = oncoloom.validate(
    ...     "saved", expression=new.counts, samples=new.samples, **outcome,
    ...     out="checked", jobs=1, quiet=True,
    ... )
    >>> checked.table("metrics")["value"].iloc[0].item() > 0.9
    True
    """
    out = output_folder(out, "validate")
    folder = predictor_folder(run, model).resolve()
    predictor, model = load_predictor(folder), folder.name
    trained = validation.read_training(folder, predictor.outcome)
    given = {
        "expression": expression,
        "samples": samples,
        "unit": unit,
        "layer": layer,
        "annotation": annotation,
        "label": label,
        "positive": positive,
        "negative": negative,
        "classes": classes,
        "time": time,
        "event": event,
        "event_value": event_value,
        "time_unit": time_unit,
        "horizon": horizon,
        "value": value,
        "patient": patient,
        "layers": layers,
    }
    keys = check_keys(LabelKeys, {k: v for k, v in given.items() if v is not None}, "validate")
    try:
        keys = keys.inheriting(trained.keys, "validate")
    except ValueError as error:
        raise InputError(f"{error}. The predictor is for {predictor.outcome}.") from None
    if trained.keys.horizon and not (keys.time or keys.event):
        raise InputError("Name the columns of the new cohort's follow-up with --time and --event.")
    cohort = load_cohort(keys, None, jobs, trained.patient_column, predictor.outcome)
    cohort = replace(cohort, assays=read_assays(node_features or {}, cohort))
    cohort = with_layers(cohort, keys.layers, predictor.normaliser.layer_features)
    cohort, work = validation.plan(predictor, model, cohort, trained, keys)
    stages = [
        Stage("cohorts", data.plan_cohorts(None, [cohort]), cohort),
        Stage("validation", work, [cohort, model, folder, unit]),
    ]
    settings = {"predictor": folder, "cohort": keys}
    plan = Plan("validate", f"{model_title(model)} on {cohort.name}", stages, settings)
    return run_plan(plan, out, Workers(jobs, progress=progress_unless(quiet)), force=force)
