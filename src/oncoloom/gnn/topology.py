"""Measures of one directed graph in which only regulators have outgoing edges.

A graph is its adjacency matrix, regulators x nodes, and the regulators are its first nodes. Every
path therefore runs through regulators alone, so all the shortest paths follow from a few products
with a regulators x regulators matrix instead of a search from each node. Length counts edges.
"""

import numpy as np

from oncoloom.arrays import Bools, Floats


def degrees(adjacency: Bools) -> Floats:
    """The number of edges into and out of each node."""
    degree = adjacency.sum(axis=0, dtype=np.float64)
    degree[: len(adjacency)] += adjacency.sum(axis=1)
    return np.asarray(degree)


def _shortest_paths(adjacency: Bools) -> list[Floats]:
    """For each length from 1, how many shortest paths of it lead from a regulator to a node."""
    regulators, links = len(adjacency), adjacency.astype(np.float64)
    seen = np.eye(regulators, adjacency.shape[1]) > 0
    levels: list[Floats] = []
    paths = links
    while (paths := paths * ~seen).any():
        levels.append(paths)
        seen |= paths > 0
        paths = paths[:, :regulators] @ links
    return levels


def betweenness(adjacency: Bools) -> Floats:
    """For each node, the sum over pairs of other nodes of the share of shortest paths through it.

    Brandes' accumulation, for all the sources at once.
    """
    regulators, links = len(adjacency), adjacency.astype(np.float64)
    levels = _shortest_paths(adjacency)
    dependency = np.zeros(adjacency.shape)
    for nearer, farther in zip(levels[-2::-1], levels[:0:-1], strict=True):
        share = (1 + dependency) * (farther > 0) / np.maximum(farther, 1)
        dependency[:, :regulators] += nearer[:, :regulators] * (share @ links.T)
    return np.asarray(dependency.sum(axis=0))


def statistics(adjacency: Bools) -> dict[str, float]:
    """Whole-graph measures over the nodes that have an edge. Triangles ignore direction."""
    degree = degrees(adjacency)
    present = degree > 0
    nodes, edges = int(present.sum()), int(adjacency.sum())
    triangles, neighbours = _triangles(adjacency)
    clustering = triangles / np.maximum(neighbours * (neighbours - 1) / 2, 1)
    reached = np.array([np.count_nonzero(level) for level in _shortest_paths(adjacency)])
    return {
        "mean_clustering": float(clustering.sum() / max(nodes, 1)),
        "max_clustering": float(clustering.max()),
        "degree_variance": float(degree[present].var()) if nodes else 0.0,
        "nodes": nodes,
        "edges": edges,
        "density": edges / max(nodes * (nodes - 1), 1),
        "triangles": float(triangles.sum() / 3),
        "path_length": float(reached @ np.arange(1, len(reached) + 1) / max(reached.sum(), 1)),
    }


def _triangles(adjacency: Bools) -> tuple[Floats, Floats]:
    """Each node's triangles and neighbours. A triangle holds at least two regulators."""
    directed, to_genes = np.hsplit(adjacency, [len(adjacency)])
    among, outward = (directed | directed.T).astype(np.float64), to_genes.astype(np.float64)
    of_regulators = (among * (among @ among / 2 + outward @ outward.T)).sum(axis=1)
    of_genes = (outward * (among @ outward)).sum(axis=0) / 2
    neighbours = np.r_[among.sum(axis=1) + outward.sum(axis=1), outward.sum(axis=0)]
    return np.r_[of_regulators, of_genes], neighbours
