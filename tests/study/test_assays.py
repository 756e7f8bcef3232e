from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError
from oncoloom.study.assays import assay_notes, read_assays

IDS = [f"TCGA-AA-000{n}-01A-11R" for n in range(1, 5)]
EXPRESSION = pd.DataFrame(np.ones((4, 3)), IDS, ["TP53", "CEMIP", "KRAS"])
COHORT = Cohort(name="tumours", expression=EXPRESSION, unit="log", samples=EXPRESSION[[]])


def test_a_matrix_joins_by_barcode_and_current_symbol(tmp_path):
    (file := tmp_path / "copies.csv").write_text(
        "gene,TCGA.AA.0002.01,TCGA.AA.0001.11,TCGA.AA.0001.01\nKIAA1199,-1,0,2\nEGFR,1,0,0\n"
    )
    assays = read_assays({"copies": file}, COHORT)
    assert assays["copies"].to_dict() == {"CEMIP": {IDS[0]: 2, IDS[1]: -1}}
    (note,) = assay_notes(replace(COHORT, assays=assays))
    assert note.names == tuple(IDS[2:])


@pytest.mark.parametrize("as_file", [False, True])
def test_a_maf_tells_mutated_from_wild_type_from_not_sequenced(tmp_path, as_file):
    source = pd.DataFrame(
        [
            ("TP53", "TCGA-AA-0001-01A-01D", "Missense_Mutation"),
            ("TP53", "TCGA-AA-0002-01A-01D", "Silent"),
            ("EGFR", "TCGA-AA-0003-01A-01D", "Nonsense_Mutation"),
        ],
        columns=["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"],
    )
    if as_file:
        source.to_csv(tmp_path / "variants.txt.gz", sep="\t", index=False)
        source = tmp_path / "variants.txt.gz"
    mutated = read_assays({"mutated": source}, COHORT)["mutated"]
    assert list(mutated.index) == IDS[:3]
    assert mutated.to_numpy().tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_a_matrix_may_be_parquet(tmp_path):
    EXPRESSION.to_parquet(tmp_path / "copies.parquet")
    assert read_assays({"copies": tmp_path / "copies.parquet"}, COHORT)["copies"].shape == (4, 3)


def test_normal_tissue_does_not_take_its_patients_tumour_values():
    ids = [*IDS[:3], "TCGA-AA-0001-11A-11R"]
    cohort = replace(COHORT, expression=EXPRESSION.set_axis(ids), samples=pd.DataFrame(index=ids))
    by_patient = EXPRESSION.rename(lambda barcode: barcode[:12])
    assert list(read_assays({"copies": by_patient}, cohort)["copies"].index) == IDS[:3]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (EXPRESSION.set_axis(["S1", "S2", "S3", "S4"]), "Only 0 of the 4 samples"),
        (EXPRESSION.set_axis(["cg01", "cg02", "cg03"], axis=1), "none of the genes"),
    ],
)
def test_a_file_on_other_samples_or_on_probes_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        read_assays({"methylation": table}, COHORT)
