"""Stratified splits that never divide a patient."""

from typing import NamedTuple

import numpy as np

from oncoloom.arrays import Bools, Ints


class Split(NamedTuple):
    """Positions of the training and the test samples."""

    train: Ints
    test: Ints


def _patients_by_kind(label: Bools, patient: Ints, seed: int) -> Ints:
    """Patients in random order within their kind: negative only, both classes, positive only."""
    patients = np.random.default_rng(seed).permutation(np.unique(patient))
    kind = np.isin(patients, patient[label]).astype(int) - np.isin(patients, patient[~label])
    return np.asarray(patients[np.argsort(kind, kind="stable")])


def k_fold(label: Bools, patient: Ints, folds: int, seed: int) -> list[Split]:
    """Deal the patients to the folds in turn.

    The patients of each class lie next to each other in the deck, so every fold gets both classes
    whenever each has as many patients as there are folds.
    """
    patients = _patients_by_kind(label, patient, seed)
    return [_split(np.isin(patient, patients[fold::folds])) for fold in range(folds)]


def hold_out(label: Bools, patient: Ints, share: float, seed: int) -> Split:
    """Set aside ``share`` of the patients, taken at even steps through the same deck."""
    patients = _patients_by_kind(label, patient, seed)
    taken = np.diff(np.floor(np.arange(len(patients) + 1) * share + 0.5)) > 0
    return _split(np.isin(patient, patients[taken]))


def _split(held_out: Bools) -> Split:
    return Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))


def patients_in_smaller_class(label: Bools, patient: Ints) -> int:
    """The most folds that can each hold both classes."""
    return min(len(np.unique(patient[label])), len(np.unique(patient[~label])))
