import networkx as nx
import numpy as np
import pytest

from oncoloom.gnn.topology import betweenness, degrees, statistics


@pytest.mark.parametrize("density", [0.08, 0.2, 0.5, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_measures_agree_with_networkx(density, seed):
    adjacency = (np.random.default_rng(seed).random((8, 20)) < density) & ~np.eye(8, 20, dtype=bool)
    graph = nx.DiGraph(zip(*np.nonzero(adjacency), strict=True))
    between = nx.betweenness_centrality(graph, normalized=False)
    assert betweenness(adjacency) == pytest.approx([between.get(node, 0) for node in range(20)])
    assert list(degrees(adjacency)) == [dict(graph.degree).get(node, 0) for node in range(20)]

    undirected = graph.to_undirected()
    lengths = [n for _, to in nx.all_pairs_shortest_path_length(graph) for n in to.values() if n]
    assert statistics(adjacency) == pytest.approx(
        {
            "mean_clustering": nx.average_clustering(undirected),
            "max_clustering": max(nx.clustering(undirected).values()),
            "degree_variance": np.var([degree for _, degree in graph.degree]),
            "nodes": len(graph),
            "edges": graph.size(),
            "density": nx.density(graph),
            "triangles": sum(nx.triangles(undirected).values()) / 3,
            "path_length": np.mean(lengths),
        }
    )


def test_a_graph_without_edges_measures_zero():
    empty = np.zeros((3, 5), bool)
    assert not betweenness(empty).any()
    assert set(statistics(empty).values()) == {0}
