"""Finds a saved predictor, and scores files with it."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from oncoloom.classify.predictor import Prediction, Predictor
from oncoloom.classify.saved import DESCRIPTION, read_predictor
from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.units import sample_units
from oncoloom.errors import InputError, suggest
from oncoloom.io.columns import typed_column
from oncoloom.io.tables import find_column
from oncoloom.study.models import model_class

AnyCohort = TypeVar("AnyCohort", bound=Cohort)


def load_predictor(run: str | Path, model: str = "final") -> Predictor:
    """Load a predictor from a run folder, or from its own folder under ``models/``."""
    return read_predictor(predictor_folder(run, model), model_class)


def predictor_folder(run: str | Path, model: str) -> Path:
    """The folder of a run's model, or ``run`` itself if that is a predictor's."""
    folder = Path(run).expanduser()
    if not (folder / DESCRIPTION).is_file():
        names = [file.parent.name for file in folder.glob(f"models/[!.]*/{DESCRIPTION}")]
        if not names:
            raise InputError(f"{folder} holds no saved models. Give the --out of `oncoloom run`.")
        if model not in names:
            raise InputError(f"{folder} has no model {model!r}. {suggest(model, sorted(names))}")
        folder = folder / "models" / model
    return folder


def with_covariates(cohort: AnyCohort, predictor: Predictor) -> AnyCohort:
    """The cohort with those of the predictor's columns that it has, spelled as in training."""
    table = cohort.samples
    found = {name: find_column(table, name, required=False) for name in predictor.covariates}
    typed = {name: typed_column(table[column]) for name, column in found.items() if column}
    return replace(cohort, samples=pd.DataFrame(typed, table.index))


def predict_each_in_its_unit(predictor: Predictor, cohort: Cohort) -> Prediction:
    """Score samples whose unit was not declared, reading it from each sample alone."""
    if predictor.normaliser.method == "rank":
        return predictor.predict(cohort)
    units = sample_units(cohort.expression.to_numpy())
    if None in units:
        raise InputError(
            f"{cohort.name}: sample {cohort.expression.index[units.index(None)]!r} has too few "
            "genes to tell whether its values are logged. Give the unit (--unit): counts, tpm, "
            "fpkm or log."
        )
    parts = [
        predictor.predict(
            replace(cohort.subset(np.flatnonzero(np.array(units) == unit)), unit=unit)
        )
        for unit in set(filter(None, units))
    ]
    table = pd.concat(part.table for part in parts).set_index("sample").loc[cohort.expression.index]
    return Prediction(table.rename_axis("sample").reset_index(), parts[0].missing_genes)
