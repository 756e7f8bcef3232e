"""Adapting a run's predictors to another platform."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.models.predictor import Predictor
from oncoloom.report.sections.adaptation import adaptation_chapter
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers
from oncoloom.study.cohorts import LabelKeys
from oncoloom.study.folder import output_folder
from oncoloom.study.keys import check_keys
from oncoloom.study.results import Results
from oncoloom.study.runner import Plan, run_plan
from oncoloom.study.stage import Stage
from oncoloom.study.stages import adaptation


@within_jobs
def adapt(
    run: PathLike | Predictor,
    expression: ExpressionSource,
    *,
    out: PathLike | None = None,
    samples: TableSource | None = None,
    label: str | None = None,
    positive: str | Sequence[str] | None = None,
    negative: str | Sequence[str] | None = None,
    classes: str | Sequence[str] | None = None,
    layers: Mapping[str, TableSource] | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> Results | Predictor:
    """Make predictors for another platform, from 20 or more of its samples.

    The adapted predictors are frozen, and score one patient at a time. Without ``samples``, they
    assume that the reference has the training cohort's mix of patients.

    Args:
        run: A run folder, one predictor's folder, or a `Predictor`.
        expression: The reference samples, processed as new patients' samples will be.
        out: A folder for all of the run's predictors, which `predict` then takes as it takes a
            run. Without it nothing is written, and the adapted ``final`` is returned.
        samples: A table of the reference samples' classes, to reweight for their mix.
        label: Its column of classes. By default the study's.
        positive: Its values of the positive class, if they differ from the study's.
        negative: The same for the other class.
        classes: The same for several classes, in the study's order.
        layers: The reference samples' further layers, by name, which are then adapted too.
        unit: The unit of the values. By default it is read from them.
        layer: Which layer, assay, R object or kind of column to read, of several.
        annotation: A table that gives the gene of each probe or transcript.
        jobs: How many cores to use; by default all.
        quiet: Print nothing.
        force: Replace results in ``out`` that someone has edited.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> keys = {"label": "label", "positive": "tumor", "models": "logistic", "folds": 2}
    >>> result = oncoloom.evaluate(cohort.counts, cohort.samples, **keys, jobs=1, quiet=True)
    >>> new = oncoloom.simulate_cohort(30, 60, planted=10, effect=2, seed=1).counts
    >>> z_scores = (new - new.mean()) / new.std()
    >>> adapted = oncoloom.adapt(result.predictor, z_scores, unit="scaled", quiet=True)
    >>> adapted.predict(z_scores[:1], unit="scaled").scored.tolist()
    [True]
    """
    folder = None if out is None else output_folder(out, "adapt")
    given = {
        "expression": expression,
        "samples": samples,
        "label": label,
        "positive": positive,
        "negative": negative,
        "classes": classes,
        "layers": layers,
        "unit": unit,
        "layer": layer,
        "annotation": annotation,
    }
    keys = check_keys(LabelKeys, {k: v for k, v in given.items() if v is not None}, "adapt")
    source = run if isinstance(run, Predictor) else Path(run).expanduser().resolve()
    progress = progress_unless(quiet)
    adapted, trained = adaptation.adapt_run(source, keys)
    if folder is None:
        for finding in adaptation_chapter(adapted).findings:
            progress.say(finding.text)
        return adapted.predictor
    stage = Stage("adaptation", adaptation.plan(adapted), adaptation.identity(adapted))
    settings = {"cohort": trained.keys.model_dump() | {"patient": trained.patient_column}}
    title = f"Predictors adapted to {adapted.reference}"
    plan = Plan("adapt", title, [stage], settings | {"reference": keys})
    return run_plan(plan, folder, Workers(1, progress=progress), force=force)
