"""`annotate` and the four evidence stages behind it, from files to tables."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import oncoloom
from oncoloom import InputError

HOSTILE = "=1+$<b>&$"
LISTED = ["TP53", "APC", "KRAS", HOSTILE]
OTHERS = [f"OTHER{number}" for number in range(60)]
PATIENTS = [f"TCGA-AA-{number:04}" for number in range(120)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """TP53 shortens survival, and APC is silenced where it is mutated."""
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(6, 1, (120, 64)), PATIENTS, LISTED + OTHERS)
    values.iloc[:20, 1] -= 3
    time = rng.exponential(900 * np.exp(6 - values["TP53"]))
    clinical = pd.DataFrame(
        {"patient": PATIENTS, "OS.time": np.ceil(time.clip(max=2000)), "OS": 1 * (time < 2000)}
    ).assign(age=rng.integers(40, 90, 120))
    clinical.loc[:1, "OS.time"] = [0, np.nan]
    extra = (values[:3] + 1).set_axis([f"{PATIENTS[5]}-{code}" for code in ("11A", "06A", "01B")])
    maf = pd.DataFrame(
        {
            "Hugo_Symbol": ["APC"] * 20 + [HOSTILE] * 30,
            "Tumor_Sample_Barcode": [f"{patient}-01A-11D" for patient in PATIENTS[:50]],
            "Variant_Classification": "Nonsense_Mutation",
        }
    )
    edges = [("TP53", "APC"), ("APC", HOSTILE), ("KRAS", "OTHER0"), ("TP53", "OTHER0")]
    edges += [(a, b) for a, b in rng.choice(OTHERS, (90, 2))]
    sets = tmp_path_factory.mktemp("sets") / "toy.gmt"
    sets.write_text(
        "\t".join([HOSTILE, "", *LISTED, *OTHERS[:6]]) + "\n" + "\t".join(["rest", "", *OTHERS[6:]])
    )
    return {
        "expression": pd.concat([extra, values.rename(index=lambda patient: f"{patient}-01A")]),
        "unit": "log",
        "survival": clinical,
        "maf": maf,
        "sequenced": pd.DataFrame({"patient": PATIENTS[:100]}),
        "ppi": pd.DataFrame(edges, columns=["node1", "node2"]).assign(combined_score=0.9),
        "gene_sets": sets,
    }


def annotate(genes, out, **options):
    return oncoloom.annotate(genes, out=out, jobs=1, quiet=True, **options)


@pytest.fixture(scope="module")
def results(inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("annotated")
    return annotate(LISTED, out, **inputs, adjust="age", neighbours=1, random_sets=40)


def test_planted_prognosis_is_found_on_one_tumour_for_each_patient(results):
    fits = results.table("survival")
    assert fits.query("fdr < 0.001")["gene"].tolist() == ["TP53"] * 3
    assert set(fits["patients"]) == {118}
    assert fits["hazard_ratio"][1] == pytest.approx(np.e, rel=0.3)
    assert results.table("survival_left_out").set_index("sample")["reason"].to_dict() == {
        "TCGA-AA-0005-11A": "not a tumour",
        "TCGA-AA-0005-06A": "another tumour of the same patient",
        "TCGA-AA-0005-01B": "another tumour of the same patient",
        "TCGA-AA-0000-01A": "time is zero or negative",
        "TCGA-AA-0001-01A": "no time",
    }
    assert len(results.table("survival_random_sets")) == 41


def test_patients_are_mutated_wild_type_or_not_profiled(results):
    counts = results.table("mutations").set_index("gene")
    assert counts.loc["APC", "mutations":"patients_profiled"].tolist() == [20, 20, 100]
    compared = results.table("mutation_expression").set_index("gene").loc["APC"]
    assert compared["mutated":"not_profiled"].tolist() == [20, 80, 20]
    assert compared["difference"] == pytest.approx(-3, abs=0.6)


def test_the_graphml_opens_with_its_attributes(results):
    graph = nx.read_graphml(results.folder / "ppi.graphml")
    assert set(graph) == {*LISTED, "OTHER0"}
    assert graph.edges["APC", HOSTILE]["score"] == 900
    assert graph.nodes["APC"]["patients_mutated"] == 20
    assert graph.nodes["OTHER0"]["listed"] is False
    assert dict(graph.nodes(data="betweenness")) == pytest.approx(nx.betweenness_centrality(graph))


def test_the_signature_gathers_every_stage_and_names_stay_text(results):
    first = results.table("signature").iloc[0]
    assert first[["gene", "mutations", "ppi_hub_rank"]].tolist() == ["TP53", 0, 1]
    assert first["enriched_terms"] == f"'{HOSTILE}"
    assert first["survival_fdr"] < 0.05
    assert "$<b>" not in results.report.read_text(encoding="utf-8")
    assert len(list((results.folder / "figures").glob("*.svg"))) == 7


def test_one_gene_that_no_evidence_file_has(inputs, tmp_path):
    expression = inputs["expression"].assign(MYC=1.0)
    found = annotate(["MYC"], tmp_path, **inputs | {"expression": expression}, random_sets=20)
    assert set(found.table("survival")["status"]) == {"constant"}
    assert found.table("mutations")["mutations"].tolist() == [0]
    assert set(found.table("enrichment")["p"]) == {1}
    assert found.table("ppi_edges").empty


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "no evidence to gather"),
        (["survival"], {}, "needs the patients' expression"),
        (["maf"], {"adjust": "age"}, "no effect without survival"),
        (["ppi"], {"neighbours": -1}, "neighbours"),
        (["gene_sets"], {"min_size": 100}, "no set of 100 to 500 genes"),
        (["maf"], {"sequenced": pd.DataFrame({"sample": ["s1"]})}, "only 0 of the 50 samples"),
        (["survival", "expression", "unit"], {"adjust": "aeg"}, "Did you mean 'age'"),
        (["survival", "expression", "unit"], {"adjust": "patient"}, "118 different values"),
        (
            ["expression", "unit"],
            {"survival": pd.DataFrame({"id": ["P1"], "time": [5], "event": [1]})},
            "Only 0 of the 122 tumours.*'TCGA-AA-0000-01A'.*'P1'",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(inputs, tmp_path, given, options, message):
    with pytest.raises(InputError, match=message):
        annotate(LISTED, tmp_path / "out", **{name: inputs[name] for name in given}, **options)
    assert not (tmp_path / "out").exists()


def test_the_published_genes_from_the_command_line(shared_data, command, tmp_path):
    done = command(
        *("annotate", shared_data / "colorectal/published_signature.tsv", "--out", tmp_path),
        *("--gene-sets", shared_data / "reference/gene-sets/c5.go.mf.v7.5.1.symbols.gmt.gz"),
        *("--maf", shared_data / "colorectal/tcga_coad_firehose.maf.gz", "--jobs", 1),
    )
    assert done.returncode == 0, done.stderr
    assert "most often mutated is COL11A1" in done.stdout
    assert set(pd.read_csv(tmp_path / "tables/enrichment.tsv", sep="\t")["term"][:5]) == {
        "GOMF_GLYCOSAMINOGLYCAN_BINDING",
        "GOMF_HYDRO_LYASE_ACTIVITY",
        "GOMF_CARBONATE_DEHYDRATASE_ACTIVITY",
        "GOMF_HEPARIN_BINDING",
        "GOMF_CARBON_OXYGEN_LYASE_ACTIVITY",
    }
    counts = pd.read_csv(tmp_path / "tables/mutations.tsv", sep="\t", index_col="gene")
    assert counts["mutations"].idxmax() == "COL11A1"


def test_apc_is_mutated_in_most_rectal_tumours(shared_data, tmp_path):
    found = annotate(["APC"], tmp_path, maf=shared_data / "colorectal/tcga_read_mc3.maf.gz")
    apc = found.table("mutations").iloc[0]
    assert apc["patients_profiled"] == 149
    assert apc["patients_mutated"] / 149 == pytest.approx(0.8, abs=0.05)
