"""Keeps one patient from standing on both sides of a split, or in two cohorts at once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from oncoloom.arrays import Bools
from oncoloom.audit.samples import join_patients, near_copies
from oncoloom.cohort.cohort import LabelledCohort, Note
from oncoloom.errors import InputError, quote_some

SharedIds: TypeAlias = Literal["same", "different"]
COPY = "near-identical to another patient's sample: both stay in one fold"
IN_TRAINING = "also in the training cohort, or its patient is"

_ACCESSION = re.compile(r"(TCGA|TARGET|GTEX|ACH|PT)-.{6,}|(GSM|[SED]R[RSX]|SAMN|SIDM)\d{5,}")


def with_copies_together(cohort: LabelledCohort) -> tuple[LabelledCohort, pd.DataFrame]:
    """Join the patients of near-identical samples. Also returns every such pair."""
    pairs = near_copies(cohort)
    patient = join_patients(cohort.patient, pairs)
    moved = patient.isin(patient[patient != cohort.patient])
    notes = (Note("sample", COPY, tuple(patient.index[moved]), left_out=False),)
    return replace(cohort, patient=patient, notes=cohort.notes + notes), pairs


def without_training_patients(
    external: LabelledCohort, training: LabelledCohort, shared_ids: SharedIds | None
) -> LabelledCohort:
    """Leave out the external samples that the training cohort has, by id or by expression."""
    copies = external.label.index.isin(near_copies(external, training)["sample"])
    named = shared_names(external, training.patient)
    unsure = named[~copies].dropna()
    if shared_ids is None and len(unsure := unsure[~is_accession(unsure)].unique()):
        raise InputError(
            f"{external.name} and the training cohort both have the ids {quote_some(unsure)}. In "
            'its [[external]] entry, set shared_ids = "same" if these are the same patients, who '
            'are then left out, or "different" if the names only coincide.'
        )
    return without_seen(external, copies | (named.notna().to_numpy() & (shared_ids != "different")))


def without_seen(external: LabelledCohort, seen: Bools) -> LabelledCohort:
    """Leave out the patients of the samples that were seen in training."""
    seen = external.patient.isin(external.patient[seen]).to_numpy()
    if external.label[~seen].nunique() < 2:
        raise InputError(
            f"{external.name} is no external cohort: {seen.sum():,} of its {len(seen):,} samples "
            f"({quote_some(external.label.index[seen], 3)}) are from patients of the training "
            "cohort, and the rest do not hold both classes. Use a cohort of other patients."
        )
    note = Note("sample", IN_TRAINING, tuple(external.label.index[seen]))
    return replace(external.subset(np.flatnonzero(~seen)), notes=(*external.notes, note))


def poolable(externals: Sequence[LabelledCohort]) -> list[str]:
    """The cohorts that share no sample with an earlier one, if there are at least two."""
    kept: list[LabelledCohort] = []
    for external in externals:
        if not any(_overlap(external, other) for other in kept):
            kept.append(external)
    return [cohort.name for cohort in kept] if len(kept) > 1 else []


def _overlap(first: LabelledCohort, second: LabelledCohort) -> bool:
    return bool(
        shared_names(first, second.patient).notna().any() or len(near_copies(first, second))
    )


def is_accession(ids: pd.Series) -> Bools:
    """Whether a public archive gave out each id, so that it means the same in every file."""
    return np.array([pd.notna(id_) and bool(_ACCESSION.fullmatch(id_)) for id_ in ids], bool)


def shared_names(cohort: LabelledCohort, others: pd.Series) -> pd.Series:
    """For each sample, its id or its patient's if that is in ``others`` (patients by sample)."""
    samples = cohort.label.index.to_series()
    by_patient = cohort.patient.where(cohort.patient.isin(others))
    return samples.where(samples.isin(others.index), by_patient).astype("string")
