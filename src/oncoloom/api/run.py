"""Running a study, and the demo."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.reads import start_read_log
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers
from oncoloom.study.folder import DEMO_INPUTS, claimed, output_folder
from oncoloom.study.keys import check_seed
from oncoloom.study.results import Results

if TYPE_CHECKING:
    from oncoloom.study.study_file import Study

DEMO_RELAPSE = "relapse"
# The workers import these meanwhile, which is why most of this module's imports come late.
_FOR_WORKERS = ("oncoloom.signature.discover", "shap")


@within_jobs
def run(
    study: PathLike | Mapping[str, Any] | None = None,
    *,
    out: PathLike,
    expression: ExpressionSource | None = None,
    samples: TableSource | None = None,
    label: str | None = None,
    positive: str | Sequence[str] | None = None,
    negative: str | Sequence[str] | None = None,
    classes: str | Sequence[str] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | Sequence[str] | None = None,
    time_unit: str | None = None,
    horizon: float | None = None,
    value: str | None = None,
    patient: str | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Run a study into the folder ``out``, redoing only the stages that have changed.

    Args:
        study: A study file, or its keys as a mapping, in which tables may stand for paths.
            Without one, the arguments from ``expression`` to ``annotation`` describe the cohort,
            and `[classify]` and `[signature]` run with their defaults.
        out: The folder for the tables and the report.
        expression: A path, DataFrame or AnnData object, or a list of one laboratory's.
        samples: The sample table, unless the expression brings its own.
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
        unit: The unit of the values. By default it is read from them.
        layer: Which layer, assay, R object or kind of column to read, of several.
        annotation: A table that gives the gene of each probe or transcript.
        seed: Takes the place of the study's own.
        jobs: How many cores to use; by default all.
        scheduler: The address of a Dask scheduler, to compute on its workers.
        quiet: Print nothing.
        force: Redo every stage, and replace results that someone has edited.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> tables = {"expression": cohort.counts, "samples": cohort.samples}
    >>> study = {
    ...     "cohort": {**tables, "label": "label", "positive": "tumor"},
    ...     "classify": {"models": "logistic", "folds": 2},
    ... }
    >>> results = oncoloom.run(study, out="run", jobs=1, quiet=True)
    >>> results.report.name, "metrics" in results.tables
    ('report.html', True)
    """
    cohort = {
        "expression": expression,
        "samples": samples,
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
        "unit": unit,
        "layer": layer,
        "annotation": annotation,
    }
    cohort = {key: value for key, value in cohort.items() if value is not None}
    if study is not None and cohort:
        raise InputError(f"With a study file, set {quote_some(cohort)} in its [cohort] section.")
    if study is None and expression is None:
        raise InputError(
            "Give a study file, or --expression and --samples with an outcome: --label and "
            "--positive, --label and --classes, --time and --event, or --value."
        )
    out = output_folder(out, "run")
    workers = Workers(jobs, scheduler, progress_unless(quiet))
    defaults = {"cohort": cohort, "classify": {}, "signature": {}}
    with workers.warming_up(_FOR_WORKERS):
        from oncoloom.study.study_file import read_study

        keys = read_study(defaults if study is None else study, workers.progress)
        if seed is not None:
            keys = keys.model_copy(update={"seed": check_seed(seed)})
        return _run_study(keys, "run", out, workers, force)


@within_jobs
def demo(
    out: PathLike = "oncoloom-demo",
    *,
    seed: int = 0,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Simulate a cohort with planted signal in ``out/inputs``, and run every stage on it.

    A second, small study of the time to relapse goes to ``out/relapse``.

    Args:
        out: The folder for the tables and the report.
        seed: Decides the simulated data, and every other random choice.
        jobs: How many cores to use; by default all.
        quiet: Print nothing.
        force: Redo every stage, and replace results that someone has edited.

    >>> import oncoloom
    >>> print(oncoloom.demo("demo").verdict)  # doctest: +SKIP
    """
    out = output_folder(out, "demo")
    workers = Workers(jobs, progress=progress_unless(quiet))
    check_seed(seed)
    with workers.warming_up(_FOR_WORKERS):
        from oncoloom.study.simulate import RELAPSE_STUDY, write_demo_study
        from oncoloom.study.study_file import read_study

        with (
            claimed(out, "demo", workers.progress, force=force) as folder,
            folder.writing(DEMO_INPUTS) as staging,
        ):
            study = write_demo_study(staging / "inputs", seed).relative_to(staging)
        relapse = read_study((out / study).with_name(RELAPSE_STUDY))
        _run_study(relapse, "run", out / DEMO_RELAPSE, workers, force)
        return _run_study(read_study(out / study), "demo", out, workers, force)


def _run_study(study: Study, command: str, out: Path, workers: Workers, force: bool) -> Results:
    from oncoloom.study.plan import plan_study
    from oncoloom.study.runner import run_plan

    start_read_log()  # anew, since the study file counts by its keys and not by its bytes
    return run_plan(plan_study(study, command, workers.jobs), out, workers, force=force)
