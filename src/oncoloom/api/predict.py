"""Scoring new samples with a saved predictor."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from oncoloom.classify.predictor import Prediction
from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource, read_expression
from oncoloom.io.samples import attach_samples
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike, first_block
from oncoloom.io.writers import write_table
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.terminal import progress_unless
from oncoloom.study.assays import read_assays
from oncoloom.study.saved_models import load_predictor, predict_each_in_its_unit, with_covariates


def predict(
    run: PathLike,
    expression: ExpressionSource,
    *,
    out: PathLike | None = None,
    model: str = "final",
    samples: TableSource | None = None,
    node_features: Mapping[str, TableSource] | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Score each sample on its own.

    Args:
        run: A run folder, or one predictor's folder.
        expression: One or more samples, in any form that a study takes.
        out: Also write the table here. Only earlier predictions are replaced.
        samples: A sample table, for a predictor that uses covariates.
        node_features: The other measurements, by name, that a graph model was trained with.

    Returns:
        ``sample``, ``probability`` (of the positive class), ``predicted`` (a class name),
        ``genes_missing`` and ``unlike_training``. ``attrs["missing_genes"]`` names the genes.
    """
    if out is not None:
        _check_replaceable(Path(out))
    predictor = load_predictor(Path(run), model)
    cohort = read_expression(
        expression, unit=unit, layer=layer, annotation=annotation, mixed_units=True
    )
    if predictor.covariates:
        cohort = with_covariates(attach_samples(cohort, samples), predictor)
    cohort = replace(cohort, assays=read_assays(node_features or {}, cohort))
    found = predictor.predict(cohort) if unit else predict_each_in_its_unit(predictor, cohort)
    if out is not None:
        write_table(found.table, Path(out))
    _tell(found, cohort, progress_unless(quiet))
    found.table.attrs["missing_genes"] = found.missing_genes
    return found.table


def _check_replaceable(out: Path) -> None:
    if out.is_dir() or (
        out.is_file()
        and out.stat().st_size
        and not first_block(out)
        .replace(b",", b"\t")
        .startswith(b"sample\tprobability\tpredicted\t")
    ):
        raise InputError(f"{out} holds something else, and is never overwritten. Give a new name.")


def _tell(found: Prediction, cohort: Cohort, progress: Progress) -> None:
    for note in cohort.notes:
        if note.what == "sample" and note.left_out:
            progress.say(f"Not scored ({note.reason}): {quote_some(note.names)}.")
    if missing := found.missing_genes:
        progress.say(
            f"{len(missing):,} of the predictor's genes are missing, and took their training "
            f"means: {quote_some(missing, 10)}."
        )
    if len(unlike := found.table.loc[found.table["unlike_training"], "sample"]):
        progress.say(
            f"{len(unlike):,} of {len(found.table):,} samples look unlike the training data: "
            f"{quote_some(unlike)}. The cause may be another tissue or platform, or a failure."
        )
