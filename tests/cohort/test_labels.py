import numpy as np
import pandas as pd
import pytest

from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.labels import label_cohort
from oncoloom.cohort.merge import merge_sources
from oncoloom.errors import InputError
from oncoloom.io.samples import attach_samples


def cohort_of(labels, ids=None, genes="ABC", unit="counts", name="x", **columns):
    ids = pd.Index(ids or [f"{name}{at}" for at in range(len(labels))])
    values = np.arange(1, len(ids) * len(genes) + 1, dtype="float32").reshape(len(ids), -1)
    samples = pd.DataFrame({"label": labels, **columns}, ids)
    expression = pd.DataFrame(values, ids, list(genes))
    return Cohort(name=name, expression=expression, unit=unit, samples=samples)


def test_other_values_are_left_out_and_counted():
    cohort = cohort_of(["Tumor", "tumor", "normal", "cell line", None, "TUMOR "])
    found = label_cohort(cohort, label="label", positive=["tumor"], negative=["Normal"])
    assert found.label.to_dict() == {"x0": True, "x1": True, "x2": False, "x5": True}
    assert {note.reason: note.names for note in found.notes} == {
        "label is cell line": ("x3",),
        "label is missing": ("x4",),
    }


def test_signs_tell_classes_apart():
    found = label_cohort(cohort_of(["ER+", "ER-"]), label="label", positive=["er+"])
    assert found.classes == ("ER-", "ER+")


@pytest.mark.parametrize(
    ("labels", "positive", "message"),
    [
        (["a", "a"], "a", "one class only"),
        (["a", "b", "c"], "a", "`negative`"),
        (["tumour", "normal"], "tumor", "Did you mean 'tumour'"),
    ],
)
def test_unusable_labels_say_why(labels, positive, message):
    with pytest.raises(InputError, match=message):
        label_cohort(cohort_of(labels), label="label", positive=[positive])


def test_patients_come_from_the_column_then_the_barcode():
    ids = ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A", "s1", "s2", "s3"]
    cohort = cohort_of(list("ababa"), ids, who=[None, None, "p1", "P1", None])
    found = label_cohort(cohort, label="label", positive=["a"], patient="who")
    assert found.patient.tolist() == ["TCGA-AA-0001", "TCGA-AA-0001", "P1", "P1", "s3"]


def test_sources_join_on_shared_genes_and_one_scale():
    logged = cohort_of(["b"], genes="CBD", unit="log", name="second")
    merged = merge_sources([cohort_of(["a"], name="first"), logged], "both")
    assert merged.unit == "log"
    assert merged.samples["source"].tolist() == ["first", "second"]
    np.testing.assert_allclose(merged.expression, [np.log2([4e5 + 1, 6e5 + 1]), [2, 1]], rtol=1e-6)
    assert [note.names for note in merged.notes] == [("A",), ("D",)]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"genes": "XYZ", "name": "y"}, "share only 0 genes"),
        ({"unit": "scaled", "name": "y"}, "Scaled values"),
        ({}, "more than one source"),
    ],
)
def test_sources_that_cannot_be_merged_say_why(other, message):
    with pytest.raises(InputError, match=message):
        merge_sources([cohort_of(["a"]), cohort_of(["b"], **other)], "both")


def test_a_patients_stage_is_not_given_to_normal_tissue():
    ids = ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A", "TCGA-AA-0002-01A"]
    patients = pd.DataFrame({"id": ["TCGA-AA-0001", "TCGA-AA-0002"], "stage": ["III", "I"]})
    cohort = attach_samples(cohort_of(list("xyz"), ids), patients)
    by_stage = label_cohort(cohort, label="stage", positive=["III"])
    assert by_stage.label.to_dict() == {ids[0]: True, ids[2]: False}
    assert by_stage.notes[-1].names == (ids[1],)
    assert len(label_cohort(cohort, label="sample_type", positive=["tumor"]).label) == 3
