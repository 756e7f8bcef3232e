"""Scoring new samples with a saved predictor."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncoloom.api.explain import chosen_predictor
from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.io.writers import write_table
from oncoloom.models.predictor import Predictor
from oncoloom.models.reasons import Reasons
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.terminal import progress_unless
from oncoloom.study.new_samples import cautions, read_new_samples
from oncoloom.study.output_files import output_file, table_path

_GENES_ON_PAGE = 15


@within_jobs
def predict(
    run: PathLike | Predictor,
    expression: ExpressionSource,
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
    report_sample: str | None = None,
    model: str = "final",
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
    """Score each sample on its own.

    Args:
        run: A run folder, one predictor's folder, or a `Predictor`.
        expression: One or more samples, in any form that a study takes.
        out: Also write the table here. Only earlier, unedited predictions are replaced.
        report: Also write one patient's page here, with the score, its flags and its reasons.
        report_sample: Whose page it is. A file of several samples needs this.
        model: Which of a run's predictors: ``final``, ``panel`` or a model's name.
        samples: A sample table, for a predictor that uses covariates.
        layers: The further layers, by name, that these samples have. Others are imputed.
        node_features: The other measurements, by name, that a graph model was trained with.
        unit: The unit of the values. By default it is read from each sample alone.
        layer: Which layer, assay, R object or kind of column to read, of several.
        annotation: A table that gives the gene of each probe or transcript.
        jobs: How many cores to use; by default all.
        quiet: Do not print which genes are missing and which samples have no score.
        force: Replace any other file at ``out`` too.

    Returns:
        ``sample``, the outcome's own columns (for two classes ``probability`` and ``predicted``),
        ``genes_missing``, ``unlike_training`` and ``problem``, which says why a sample has no
        prediction. ``attrs["missing_genes"]`` names the genes.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> keys = {"label": "label", "positive": "tumor", "models": "logistic", "folds": 2}
    >>> result = oncoloom.evaluate(cohort.counts, cohort.samples, **keys, jobs=1, quiet=True)
    >>> new = oncoloom.simulate_cohort(20, 60, planted=10, effect=2, seed=1)
    >>> scores = oncoloom.predict(result.predictor, new.counts, quiet=True)
    >>> sorted(set(scores["predicted"]))
    ['normal', 'tumor']
    """
    if out is not None:
        out = table_path(out, expression, samples, annotation, *(layers or {}).values())
    if report is not None:
        report = Path(report).expanduser()
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report} would hold a web page. End its name in .html.")
        report = table_path(report, expression, samples, annotation, out)
    elif report_sample is not None:
        raise InputError("--report-sample says whose page to write. Give --report PAGE.html too.")
    predictor = chosen_predictor(run, model)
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
    if report is not None:
        page = _page(predictor, _one_sample(cohort, report_sample), unit_declared=bool(unit))
        with output_file(report, "predict", force=force) as partial:
            partial.write_text(page, encoding="utf-8")
    if out is not None:
        with output_file(out, "predict", force=force) as partial:
            write_table(prediction.table, partial)
    for caution in cautions(prediction, cohort):
        progress_unless(quiet).say(caution)
    prediction.table.attrs["missing_genes"] = prediction.missing_genes
    return prediction.table


def _one_sample(cohort: Cohort, name: str | None) -> Cohort:
    names = cohort.expression.index
    rows = np.arange(len(names)) if name is None else np.flatnonzero(names == str(name))
    if len(rows) != 1:
        fault = f"has {len(names):,} samples" if name is None else f"has no sample {name!r}"
        raise InputError(
            f"A page is for one patient, and {cohort.name} {fault}. Name one with "
            f"--report-sample: {quote_some(names)}."
        )
    # Another patient's name has no place on this one's page.
    sample = names[rows[0]]
    notes = tuple(replace(note, names=(sample,)) for note in cohort.notes if sample in note.names)
    return replace(cohort.subset(rows), notes=notes)


def _page(predictor: Predictor, patient: Cohort, *, unit_declared: bool) -> str:
    from oncoloom.report.patient import patient_page  # late: scoring must not wait for figures

    prediction = predictor.predict_as_read(patient, unit_declared=unit_declared)
    reasons = Reasons(predictor).table(
        patient, prediction, _GENES_ON_PAGE, unit_declared=unit_declared
    )
    return patient_page(predictor, prediction.table, reasons, list(cautions(prediction, patient)))
