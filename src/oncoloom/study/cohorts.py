"""The `[cohort]` and `[[external]]` sections: from files to labelled cohorts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self, TypeAlias

import pandas as pd
from pydantic import BeforeValidator, Field, WrapValidator, model_validator

from oncoloom.cohort.cohort import Cohort, LabelledCohort, Unit
from oncoloom.cohort.labels import label_cohort
from oncoloom.cohort.merge import merge_sources
from oncoloom.errors import InputError, quote_some
from oncoloom.io.columns import typed_column
from oncoloom.io.expression import read_expression
from oncoloom.io.identities import PATIENT_COLUMNS
from oncoloom.io.samples import attach_samples
from oncoloom.io.tables import find_column
from oncoloom.study.keys import InputPath, Keys, OneOrMore

_CLASS_COLUMN = "class"

# A path in a study file; from Python also a DataFrame or AnnData.
Data: TypeAlias = Annotated[
    InputPath,
    WrapValidator(lambda given, as_path: given if hasattr(given, "shape") else as_path(given)),
]
ClassName: TypeAlias = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)
]


class FileKeys(Keys):
    """Where expression and its sample table are, and how to read them."""

    expression: Data | None = None
    samples: Data | None = None
    unit: Unit | None = None
    layer: str | None = None
    annotation: Data | None = None


class SourceKeys(FileKeys):
    """One `[[cohort.source]]`."""

    name: str
    expression: Data
    only_class: ClassName | None = Field(default=None, alias="class")


class LabelKeys(FileKeys):
    """Files, and the columns that give each sample its class and patient."""

    source: tuple[SourceKeys, ...] = ()
    label: str | None = None
    positive: OneOrMore[ClassName] = ()
    negative: OneOrMore[ClassName] = ()
    patient: str | None = None

    @model_validator(mode="after")
    def _has_one_kind_of_input(self) -> Self:
        files = [key for key in FileKeys.model_fields if getattr(self, key) is not None]
        if self.source and files:
            raise ValueError(f"with `source` entries, give {quote_some(files)} inside each of them")
        if not self.source and self.expression is None:
            raise ValueError("`expression` is missing")
        if len({source.name for source in self.source}) < len(self.source):
            raise ValueError("each `source` needs a name of its own")
        return self


class CohortKeys(LabelKeys):
    """The `[cohort]` section."""

    positive: OneOrMore[ClassName] = Field(min_length=1)
    confounders: OneOrMore[str] = ()
    covariates: OneOrMore[str] = ()


def load_cohort(
    keys: LabelKeys, name: str | None = None, jobs: int | None = None
) -> LabelledCohort:
    """Read, merge and label. The label leaves the sample table, so no model can read it."""
    label = keys.label or _CLASS_COLUMN
    if keys.source:
        cohort = merge_sources(
            [_source(s, label, keys.patient, jobs) for s in keys.source], "cohort"
        )
    else:
        cohort = _read(keys, jobs)
    if cohort.samples.columns.empty:
        raise InputError(f"{cohort.name} says nothing about its samples. Give `samples` too.")
    table = cohort.samples
    if keys.label is None and _CLASS_COLUMN not in table:
        raise InputError(f"`label` is missing. Name one of the columns {quote_some(table, 20)}.")
    label = find_column(table, label)
    labelled = label_cohort(
        replace(cohort, name=name or cohort.name),
        label=label,
        positive=keys.positive,
        negative=keys.negative or None,
        patient=_patient_column(table, keys.patient),
    )
    return replace(labelled, samples=labelled.samples.drop(columns=label))


def with_columns(cohort: LabelledCohort, names: Sequence[str]) -> LabelledCohort:
    """The cohort with these columns spelled as given, and numeric where they hold numbers."""
    found = {name: find_column(cohort.samples, name) for name in names}
    typed = {name: typed_column(cohort.samples[column]) for name, column in found.items()}
    return replace(cohort, samples=cohort.samples.drop(columns=set(found.values())).assign(**typed))


def _read(keys: FileKeys, jobs: int | None) -> Cohort:
    cohort = read_expression(
        keys.expression, unit=keys.unit, layer=keys.layer, annotation=keys.annotation, jobs=jobs
    )
    return attach_samples(cohort, keys.samples)


def _patient_column(table: pd.DataFrame, given: str | None) -> str | None:
    """Without a `patient` key, a column with a usual name keeps patients together all the same."""
    return find_column(table, given or PATIENT_COLUMNS, required=given is not None)


def _source(keys: SourceKeys, label: str, patient: str | None, jobs: int | None) -> Cohort:
    """One source, with its label and patient columns spelled as in the others."""
    cohort = _read(keys, jobs)
    table = cohort.samples
    # A source may lack the patient column: GTEx's ids spell their donors.
    if column := find_column(table, [*filter(None, [patient]), *PATIENT_COLUMNS], required=False):
        table = table.assign(**{patient or "patient": table[column]})
    classes = table[find_column(table, label)] if keys.only_class is None else keys.only_class
    if spelled := find_column(table, label, required=False):
        table = table.drop(columns=spelled)
    return replace(cohort, name=keys.name, samples=table.assign(**{label: classes}))
