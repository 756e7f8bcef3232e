"""The reasons for each sample's prediction."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path

import pandas as pd

from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError
from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.io.writers import write_table
from oncoloom.models.predictor import Prediction, Predictor
from oncoloom.models.reasons import Reasons, scored_samples
from oncoloom.outcomes.two_classes import TwoClasses
from oncoloom.report.explanation_limits import limits
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.terminal import progress_unless
from oncoloom.study.new_samples import cautions, read_new_samples
from oncoloom.study.output_files import output_file, table_path
from oncoloom.study.saved_models import load_predictor

MOST_TOP = 10**6
_MOST_ROWS = 5 * 10**6


@within_jobs
def explain(
    run: PathLike | Predictor,
    expression: ExpressionSource,
    *,
    out: PathLike | None = None,
    model: str | None = None,
    top: int = 10,
    samples: TableSource | None = None,
    layers: Mapping[str, TableSource] | None = None,
    node_features: Mapping[str, TableSource] | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """The genes and covariates that moved each sample's score, and by how much.

    Args:
        run: A run folder, one predictor's folder, or a `Predictor`.
        expression: One or more samples, in any form that a study takes.
        out: Also write the table here. Without ``force``, only unedited explanations are replaced.
        model: ``final``, ``panel`` or a model's name. By default it is ``gatv2`` or else
            ``edge_logistic`` if the run has one, and otherwise ``final``.
        top: How many genes to list for a sample and, for a graph model, regulators and edges.
        samples: A sample table, for a model that uses covariates.
        layers: The further layers, by name, that these samples have. Others are imputed.
        node_features: The other measurements, by name, that a graph model was trained with.
        unit: The unit of the values. By default it is read from each sample alone.
        layer: The AnnData layer, or the column of a STAR, RSEM or Salmon file.
        annotation: A table that gives the gene of each probe or transcript.
        jobs: How many cores to use; by default all.
        quiet: Print nothing.
        force: Replace any other file at ``out`` too.

    Returns:
        Rows of the ``kind`` ``baseline``, ``gene``, ``layer``, ``covariate`` and ``rest``, whose
        ``contribution`` adds up to the sample's ``score``. ``level`` stands beside the training
        cohort's, and ``imputed`` marks what the sample lacked. A two-class graph model gives
        ``sample``, ``probability``, ``kind``, ``regulator``, ``name`` and ``log_odds``, where the
        ``baseline`` and ``part`` rows add up. A sample that `predict` gives no score has no rows.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> keys = {"label": "label", "positive": "tumor", "models": "logistic", "folds": 2}
    >>> result = oncoloom.evaluate(cohort.counts, cohort.samples, **keys, jobs=1, quiet=True)
    >>> reasons = oncoloom.explain(result.predictor, cohort.counts.iloc[0], top=2, quiet=True)
    >>> list(reasons["kind"])
    ['baseline', 'gene', 'gene', 'rest']
    >>> bool(abs(reasons["contribution"].sum() - reasons["score"][0]) < 1e-6)
    True
    """
    if not isinstance(top, Integral) or not 1 <= top <= MOST_TOP:
        raise InputError(f"top is {top!r}. Give a whole number from 1 to {MOST_TOP:,}.")
    if out is not None:
        out = table_path(out, expression, samples, annotation, *(layers or {}).values())
    progress = progress_unless(quiet)
    if model is None and (model := _graph_model_of(run)):
        progress.say(
            f"Explaining {model}. For the predictor that `predict` uses, give --model final."
        )
    predictor = chosen_predictor(run, model or "final")
    cohort = read_new_samples(
        predictor,
        expression,
        samples,
        node_features,
        unit=unit,
        layer=layer,
        annotation=annotation,
        layers=layers,
    )
    prediction = predictor.predict_as_read(cohort, unit_declared=bool(unit))
    said = list(cautions(prediction, cohort))
    if not prediction.scored.any():
        raise InputError(" ".join(["No sample has a score to explain.", *said]))
    # The table by edges has the columns of two classes: a probability and its log-odds.
    kinds = [member.model.kind for member in predictor.members]
    if kinds == ["graph"] and isinstance(predictor.outcome, TwoClasses):
        table = _by_edges(predictor, cohort, prediction, top, unit_declared=bool(unit))
    else:
        reasons = Reasons(predictor)
        _check_size(prediction, min(top, len(reasons.genes)))
        table = reasons.table(cohort, prediction, top, unit_declared=bool(unit))
        said += limits(predictor)
    if out is not None:
        with output_file(out, "explain", force=force) as partial:
            write_table(table, partial)
    for caution in said:
        progress.say(caution)
    return table


def chosen_predictor(run: PathLike | Predictor, model: str) -> Predictor:
    """The predictor that was given, or a run's model of that name."""
    if not isinstance(run, Predictor):
        return load_predictor(run, model)
    if model != "final":
        raise InputError(f"A Predictor is one model already, so leave model={model!r} out.")
    return run


def _graph_model_of(run: PathLike | Predictor) -> str | None:
    if isinstance(run, Predictor):
        return None
    folders = (Path(run, "models", name).expanduser() for name in ("gatv2", "edge_logistic"))
    return next((folder.name for folder in folders if folder.is_dir()), None)


def _by_edges(
    predictor: Predictor, cohort: Cohort, prediction: Prediction, top: int, *, unit_declared: bool
) -> pd.DataFrame:
    from oncoloom.gnn.explain import Explainer  # late: other models must not wait for it

    explainer = Explainer.of(predictor)
    _check_size(prediction, min(top, len(explainer.drivers)))
    scored = scored_samples(predictor, cohort, prediction, unit_declared=unit_declared)
    return pd.concat((explainer.of_samples(one, top) for _, one in scored), ignore_index=True)


def _check_size(prediction: Prediction, rows_each: int) -> None:
    if (samples := int(prediction.scored.sum())) * rows_each > _MOST_ROWS:
        raise InputError(
            f"{rows_each:,} reasons for each of {samples:,} samples are over {_MOST_ROWS:,} rows. "
            f"Give --top {max(1, _MOST_ROWS // samples)} or less, or fewer samples."
        )
