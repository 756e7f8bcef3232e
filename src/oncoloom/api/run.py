"""Running a study, and the demo."""

from collections.abc import Mapping, Sequence
from typing import Any

from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers
from oncoloom.study.folder import claimed, output_folder
from oncoloom.study.plan import plan_study
from oncoloom.study.results import Results
from oncoloom.study.runner import run_plan
from oncoloom.study.simulate import write_demo_study
from oncoloom.study.study_file import read_study


def run(
    study: PathLike | Mapping[str, Any] | None = None,
    *,
    out: PathLike,
    expression: ExpressionSource | None = None,
    samples: TableSource | None = None,
    label: str | None = None,
    positive: str | Sequence[str] | None = None,
    negative: str | Sequence[str] | None = None,
    patient: str | None = None,
    unit: str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Run a study into the folder ``out``, redoing only the stages that have changed.

    Args:
        study: A study file, or its keys as a mapping, in which tables may stand for paths.
            Without one, the arguments from ``expression`` to ``unit`` describe the cohort, and
            `[classify]` and `[signature]` run with their defaults.
        seed: Takes the place of the study's own.
        force: Redo every stage.
    """
    cohort = {
        "expression": expression,
        "samples": samples,
        "label": label,
        "positive": positive,
        "negative": negative,
        "patient": patient,
        "unit": unit,
    }
    cohort = {key: value for key, value in cohort.items() if value is not None}
    if study is not None and cohort:
        raise InputError(f"With a study file, set {quote_some(cohort)} in its [cohort] section.")
    if study is None and expression is None:
        raise InputError("Give a study file, or --expression, --samples, --label and --positive.")
    out = output_folder(out, "run")
    workers = Workers(jobs, scheduler, progress_unless(quiet))
    defaults = {"cohort": cohort, "classify": {}, "signature": {}}
    keys = read_study(defaults if study is None else study, workers.progress)
    if seed is not None:
        keys = keys.model_copy(update={"seed": seed})
    return run_plan(plan_study(keys, "run", jobs), out, workers, force=force)


def demo(
    out: PathLike = "oncoloom-demo",
    *,
    seed: int = 0,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Simulate a cohort with planted signal in ``out/inputs``, and run every stage on it."""
    out = output_folder(out, "demo")
    with claimed(out, "demo") as folder:
        study = write_demo_study(folder.path / "inputs", seed)
    workers = Workers(jobs, progress=progress_unless(quiet))
    return run_plan(plan_study(read_study(study), "demo", jobs), out, workers, force=force)
