"""The evidence stages on a study's cohort, where classes and patients come from a sample table."""

import numpy as np
import pandas as pd
import pytest

from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.labels import label_cohort
from oncoloom.runtime.workers import Workers
from oncoloom.study.stage import StageContext
from oncoloom.study.stages import enrichment, mutations, survival

PATIENTS = [f"p{number}" for number in range(30)]
GENES = [f"MADEUP{number}" for number in range(40)]


@pytest.fixture(scope="module")
def cohort():
    """Each patient has a normal sample and two tumours."""
    rng = np.random.default_rng(0)
    rows = [(f"{p}{part}", p, part != "a") for p in PATIENTS for part in "abc"]
    samples = pd.DataFrame(rows, columns=["id", "person", "tumour"]).set_index("id").astype(str)
    samples["purity"] = rng.uniform(size=90).round(2).astype(str)
    expression = pd.DataFrame(rng.normal(size=(90, 40)), samples.index, GENES)
    plain = Cohort(name="cohort", expression=expression, unit="log", samples=samples)
    return label_cohort(plain, label="tumour", positive=["True"], patient="person")


def run(work, tmp_path, genes=GENES[:3], background=GENES):
    tables = {"signature": genes, "_background": background}
    frames = {name: pd.DataFrame({"gene": names}) for name, names in tables.items()}
    return work(StageContext(tmp_path, frames, Workers(1), seed=0))


def maf_of(samples):
    return pd.DataFrame(
        {"gene": GENES[0], "sample": samples, "effect": "Missense_Mutation", "start": 7}
    )


def test_the_cohort_says_which_sequenced_samples_are_one_patient(cohort, tmp_path):
    keys = mutations.MutationsKeys(maf=maf_of(["p0b", "p0c", "p1c"]))
    tables = run(mutations.plan(keys, cohort), tmp_path).tables
    assert tables["mutations"].iloc[0, :4].tolist() == [GENES[0], 2, 2, 2]
    assert tables["mutation_expression"].iloc[0, :4].tolist() == [GENES[0], 2, 0, 28]


def test_variants_of_other_patients_are_counted_without_a_comparison(cohort, tmp_path):
    output = run(mutations.plan(mutations.MutationsKeys(maf=maf_of(["x", "y"])), cohort), tmp_path)
    assert output.tables["mutations"]["patients_mutated"].tolist() == [2, 0, 0]
    assert "mutation_expression" not in output.tables
    assert "Only 0 of the 60 tumours" in output.sections[0].blocks[-1]


@pytest.mark.parametrize(("deaths", "status"), [(0, "too few events"), (15, "ok")])
def test_survival_takes_covariates_from_the_sample_table(cohort, tmp_path, deaths, status):
    table = pd.DataFrame({"id": PATIENTS, "time": range(1, 31), "event": np.arange(30) < deaths})
    keys = survival.SurvivalKeys(table=table, adjust="Purity")
    output = run(survival.plan(keys, cohort, random_sets=20), tmp_path)
    fits = output.tables["survival"]
    assert fits["fit"].tolist() == ["median", "continuous", "adjusted"] * 3
    assert (set(fits["status"]), set(fits["patients"])) == ({status}, {30})
    assert output.findings[0].level == "warning"
    assert ("survival_random_sets" in output.tables) == bool(deaths)


def test_enrichment_uses_the_genes_that_could_have_been_selected(cohort, tmp_path):
    (tmp_path / "sets.gmt").write_text("\t".join(["set", "", *GENES[:15]]))
    work = enrichment.plan(enrichment.EnrichmentKeys(gene_sets=tmp_path / "sets.gmt"), cohort)
    term = run(work, tmp_path, [GENES[0]], GENES[:12] + GENES[-8:]).tables["enrichment"].iloc[0]
    assert (term["term_size"], term["p"]) == (12, pytest.approx(12 / 20))
    assert not run(work, tmp_path, genes=[]).tables
