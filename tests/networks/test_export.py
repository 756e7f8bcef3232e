import networkx as nx
import numpy as np
import pandas as pd
import pytest

import oncoloom
from oncoloom.errors import InputError
from oncoloom.networks import export

HOSTILE = '=cmd|<b>&"x"'


@pytest.fixture(scope="module")
def store(simulate, tmp_path_factory):
    expression, edges = simulate()
    renamed = expression.rename(columns={"gene0003": HOSTILE}), edges.replace("gene0003", HOSTILE)
    out = tmp_path_factory.mktemp("export") / "n.zarr"
    return oncoloom.build_networks(*renamed, out=out, first=3, unit="scaled", quiet=True)


def exported(store, path, **options):
    return oncoloom.export_networks(store.path, out=path, quiet=True, **options)


def test_edge_lists_in_netzoo_s_layout(store, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 100)
    table = pd.read_parquet(exported(store, tmp_path / "e.parquet"))
    assert list(table.columns) == ["tf", "gene", "s000", "s001", "s002"]
    assert list(table["tf"][:5]) == list(store.regulators)
    wide = table.pivot(index="tf", columns="gene", values="s001")
    assert np.array_equal(wide.loc[store.regulators, store.genes], store.network("s001"))
    text = pd.read_csv(exported(store, tmp_path / "e.csv.gz"))
    np.testing.assert_allclose(text["s002"], table["s002"], rtol=1e-6)
    assert text["gene"][0] == f"'{HOSTILE}"


def test_aggregate_and_targeting(store, tmp_path):
    path = exported(store, tmp_path / "a.tsv", what="aggregate", tfs=["reg003"])
    table = pd.read_csv(path, sep="\t")
    np.testing.assert_allclose(table["force"], store.aggregate.loc["reg003"])
    assert np.array_equal(table["motif"], store.prior.loc["reg003"])
    path = exported(store, tmp_path / "t.tsv", what="tf-targeting", only=["s002"])
    scores = pd.read_csv(path, sep="\t", index_col="tf")
    np.testing.assert_allclose(scores["s002"], store.network("s002").sum(axis=1), atol=1e-4)


def test_graphml_opens_in_networkx(store, tmp_path):
    graph = nx.read_graphml(exported(store, tmp_path / "g.graphml", only=["s001"], top=12))
    strongest = store.network("s001").loc["reg003"].nlargest(12)
    assert graph.is_directed() and graph.number_of_edges() == 60
    weights = {gene: edge["weight"] for gene, edge in graph["reg003"].items()}
    assert weights == pytest.approx(strongest.to_dict())
    assert graph["reg003"][HOSTILE]["in_prior"] and graph.nodes["reg003"]["regulator"]


def test_refusals(store, tmp_path):
    (tmp_path / "mine.tsv").write_text("notes")
    for name, options, message in (
        ("mine.tsv", {}, "already exists"),
        ("e.xlsx", {}, "must end in"),
        ("g.graphml", {}, "one network"),
        ("e.tsv", {"only": ["s005"]}, "not finished"),
        ("e.tsv", {"tfs": ["reg03"]}, "Did you mean"),
    ):
        with pytest.raises(InputError, match=message):
            exported(store, tmp_path / name, **options)
    assert [file.name for file in tmp_path.iterdir()] == ["mine.tsv"]
