import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from oncoloom.evidence.mutations import count_mutations, expression_by_mutation
from oncoloom.io.consequences import KINDS, PROTEIN_CHANGING


def variants_of(rows):
    table = pd.DataFrame(rows, columns=["gene", "sample", "kind", "site"])
    return table.astype(
        {"gene": "category", "sample": "category", "kind": pd.CategoricalDtype(KINDS)}
    )


def test_agrees_with_counting_by_hand():
    rng = np.random.default_rng(0)
    patient_of = pd.Series({f"s{number}": f"p{number // 2}" for number in range(24)})
    rows = [
        (f"G{site % 7}", f"s{sample}", KINDS[site % len(KINDS)], site)
        for site, sample in zip(rng.integers(60, size=300), rng.integers(20, size=300), strict=True)
    ]
    found = count_mutations(variants_of(rows), patient_of, ["G1", "NEVER"], hypermutated_above=17)

    distinct = {(gene, patient_of[sample], kind, site) for gene, sample, kind, site in rows}
    changing = [(gene, patient) for gene, patient, kind, _ in distinct if kind in PROTEIN_CHANGING]
    heavy = {p for p in patient_of if sum(patient == p for _, patient in changing) > 17}
    assert heavy and found.duplicates == len(rows) - len(distinct) > 0
    assert set(found.patients.query("hypermutated").index) == heavy
    for gene, counts in found.counts.iterrows():
        carriers = {patient for name, patient in changing if name == gene}
        assert counts["mutations"] == sum(row[0] == gene for row in distinct)
        assert counts["mutations"] == counts[list(KINDS)].sum()
        assert counts["protein_changing"] == sum(name == gene for name, _ in changing)
        assert (counts["patients_mutated"], counts["patients_profiled"]) == (len(carriers), 12)
        assert counts["patients_mutated_without_hypermutated"] == len(carriers - heavy)
        assert counts["patients_profiled_without_hypermutated"] == 12 - len(heavy)
    assert found.counts.loc["NEVER", "mutations"] == 0
    assert set(found.mutated["gene"]) == {"G1"}


def test_a_patient_shows_the_most_damaging_kind():
    rows = [("A", "s", "missense", 1), ("A", "s", "nonsense", 2), ("B", "s", "silent", 3)]
    found = count_mutations(variants_of(rows), pd.Series({"s": "p"}), ["A", "B"])
    assert found.mutated.to_numpy().tolist() == [["A", "p", "nonsense"]]


def test_patients_who_were_not_profiled_are_not_wild_type():
    profiled = pd.Series({f"p{number}": f"p{number}" for number in range(10)})
    rows = [("A", f"p{number}", "missense", 1) for number in range(4)] + [
        ("B", "p0", "missense", 2)
    ]
    mutations = count_mutations(variants_of(rows), profiled, ["A", "B"])
    values = np.r_[np.arange(4) + 10.0, np.arange(6), np.full(5, 99)]
    expression = pd.DataFrame({"A": values, "B": values}, [f"p{number}" for number in range(15)])

    found = expression_by_mutation(expression, mutations).set_index("gene")
    assert found.loc["A", "mutated":"difference"].tolist() == [4, 6, 9]
    assert found.loc["A", "p"] == pytest.approx(mannwhitneyu(values[:4], values[4:10]).pvalue)
    assert np.isnan(found.loc["B", "p"])
