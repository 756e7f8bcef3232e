import networkx as nx
import numpy as np
import pandas as pd
import pytest

from oncoloom.evidence.ppi import analyse_network, centralities


def edges_of(graph):
    pairs = [(f"G{a}", f"G{b}", 900) for a, b in graph.edges]
    return pd.DataFrame(pairs, columns=["gene1", "gene2", "score"])


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.gnm_random_graph(58, 6, seed=0),
        nx.gnm_random_graph(58, 45, seed=1),
        nx.disjoint_union_all([nx.path_graph(3), nx.path_graph(3), nx.empty_graph(2)]),
        nx.path_graph(2),
    ],
    ids=["connected", "sparse", "pieces", "twins", "pair"],
)
def test_centralities_agree_with_networkx(graph):
    found = centralities(pd.Index([f"G{node}" for node in graph]), edges_of(graph))
    expected = {
        "degree": dict(graph.degree),
        "betweenness": nx.betweenness_centrality(graph),
        "closeness": nx.closeness_centrality(graph),
        "eigenvector": nx.eigenvector_centrality(graph, max_iter=10**5, tol=1e-13),
        "pagerank": nx.pagerank(graph, 0.85, max_iter=1000, tol=1e-13, weight=None),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], [values[node] for node in graph], atol=1e-8)
    assert (found["hub_rank"].isna() == (found["degree"] == 0)).all()


def test_the_centre_of_a_star_is_the_hub_and_its_leaves_tie():
    graph = nx.disjoint_union(nx.path_graph(2), nx.star_graph(4))
    found = centralities(pd.Index([f"G{node}" for node in graph]), edges_of(graph))
    assert found["hub_rank"].tolist() == [6, 6, 1, 2, 2, 2, 2]
    assert found["component"].tolist() == [2, 2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("genes", [["X"], ["X", "Y"], ["G0"], ["G0", "G5"]])
def test_genes_without_edges_or_outside_the_network(genes):
    found = analyse_network(edges_of(nx.path_graph(8)), genes, neighbours=3)
    assert list(found.nodes.index) == genes
    assert found.nodes["hub_rank"].isna().all()
    assert found.edges.empty and found.linkers.empty and found.connectivity is None


def test_a_specific_linker_comes_before_a_gene_that_touches_everything():
    graph = nx.star_graph(200)
    graph.add_edges_from([(300, 1), (300, 2)])
    found = analyse_network(edges_of(graph), ["G1", "G2", "G3"], neighbours=1, permutations=9)
    assert found.linkers["gene"].tolist() == ["G300", "G0"]
    assert found.linkers["linked_genes"].tolist() == ["G1,G2", "G1,G2,G3"]
    assert found.nodes.index[0] == "G300" and not found.nodes["listed"].iloc[0]
    assert (len(found.edges), found.connectivity.observed) == (2, 0)


def test_a_module_beats_chance_and_a_list_of_hubs_does_not():
    graph = nx.expected_degree_graph([40] * 150 + [3] * 1500, seed=0, selfloops=False)
    module = [node for node in range(500, 530) if graph.degree[node]][:12]
    nx.add_cycle(graph, module)
    edges = edges_of(graph)

    def connectivity(nodes):
        return analyse_network(edges, [f"G{n}" for n in nodes], permutations=199).connectivity

    assert connectivity(module).p == 1 / 200
    hubs = connectivity(range(25))
    assert hubs.observed == graph.subgraph(range(25)).number_of_edges() > 20
    assert hubs.p > 0.05
    assert hubs.random.mean() == pytest.approx(hubs.observed, rel=0.3)


def test_random_genes_come_from_the_background_alone():
    graph = nx.disjoint_union(nx.complete_graph(30), nx.complete_graph(30))
    first_clique = [f"G{node}" for node in range(30)]
    found = analyse_network(edges_of(graph), first_clique[:4], background=first_clique)
    assert set(found.connectivity.random) == {6}
