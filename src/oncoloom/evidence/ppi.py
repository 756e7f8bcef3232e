"""A gene list in a protein network: its hubs, and whether it is more linked than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import rustworkx as rx
from scipy import sparse
from scipy.stats import hypergeom

from oncoloom.arrays import Ints
from oncoloom.cohort.names import among
from oncoloom.display import Displayed, View
from oncoloom.evidence.listed import ListedGenes
from oncoloom.io.ppi import Interactions
from oncoloom.stats.resampling import empirical_p

DAMPING = 0.85
CENTRALITIES = ["degree", "betweenness", "closeness", "eigenvector", "pagerank"]
# With fewer other genes than this for each listed one, the file was cut down to the list.
MIN_POOL_PER_GENE = 5
_MIN_BIN = 50


@dataclass(frozen=True, eq=False)
class Connectivity:
    """The edges among the listed genes, and among each draw of degree-matched random genes."""

    observed: int
    random: Ints

    @property
    def p(self) -> float:
        """The share of draws, the list itself included, with at least as many edges."""
        return empirical_p(self.observed, self.random)


@dataclass(frozen=True, eq=False)
class Subnetwork:
    """The network among the listed genes and any linking neighbours.

    Attributes:
        nodes: By gene, hubs first: ``listed``, ``network_degree`` (in the whole network),
            ``component`` (1 is the largest), the five centralities and ``hub_rank``.
        edges: ``gene1``, ``gene2`` and ``score``.
        linkers: Every other gene that touches two or more listed ones, most specific first.
        connectivity: None where the network offers no fair comparison.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    linkers: pd.DataFrame
    connectivity: Connectivity | None


@dataclass(frozen=True, eq=False, repr=False)
class ProteinNetwork(Displayed, Subnetwork):
    """A `Subnetwork`, with where it came from and what else is known of its genes.

    Attributes:
        source: The name of the whole network, which has ``interactions`` edges that score
            ``min_score`` or more (None for a file without scores).
        unnamed: Proteins that the info file does not name.
        direction: By gene, ``up`` or ``down``, for a study's signature.
        mutated: By gene, the share of patients who have it mutated, where variants were given.
    """

    genes: list[str]
    source: str
    interactions: int
    min_score: float | None
    unnamed: tuple[str, ...]
    direction: pd.Series | None
    mutated: pd.Series | None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each gene, hubs first, as ``ppi_nodes.tsv``."""
        return self.nodes.reset_index()

    def _view(self) -> View:
        chance, lines = self.connectivity, []
        if chance is not None:
            lines = [
                f"The listed genes share {chance.observed:,}, and random ones of the same degrees "
                f"{chance.random.mean():.1f} (p = {chance.p:.2g})."
            ]
        title = f"{len(self.edges):,} protein interactions among {len(self.nodes):,} genes"
        return View(title, lines, self.table[["gene", "hub_rank", "degree", "listed"]])


def gather_interactions(
    listed: ListedGenes,
    whole: Interactions,
    mutations: pd.DataFrame | None,
    *,
    neighbours: int,
    permutations: int,
    seed: int,
) -> ProteinNetwork:
    """The listed genes in the ``whole`` network. ``mutations`` has their counts, by gene."""
    network = analyse_network(
        whole.edges,
        listed.genes,
        background=listed.background,
        neighbours=neighbours,
        permutations=permutations,
        seed=seed,
    )
    nodes, mutated = network.nodes, None
    if mutations is not None:
        mutated = mutations["patients_mutated"] / mutations["patients_profiled"]
        nodes = nodes.join(mutations[["mutations", "patients_mutated"]].astype("Int64"))
    return ProteinNetwork(
        nodes,
        network.edges,
        network.linkers,
        network.connectivity,
        genes=listed.genes,
        source=whole.name,
        interactions=len(whole.edges),
        min_score=whole.min_score,
        unnamed=whole.unnamed,
        direction=listed.direction,
        mutated=mutated,
    )


def analyse_network(
    edges: pd.DataFrame,
    genes: Sequence[str],
    *,
    background: Sequence[str] | None = None,
    neighbours: int = 0,
    permutations: int = 1000,
    seed: int = 0,
) -> Subnetwork:
    """Cut the network down to ``genes`` and the best ``neighbours`` linkers, and describe it.

    ``edges`` has ``gene1``, ``gene2`` and ``score``, with each pair once and no loops. Random genes
    come from ``background``, or else from the whole network.
    """
    codes, names = pd.factorize(edges[["gene1", "gene2"]].to_numpy().ravel(), sort=True)
    proteins = pd.Index(names)
    one_way = sparse.csr_array(
        (np.ones(len(edges), np.int32), (codes[::2], codes[1::2])), shape=(len(proteins),) * 2
    )
    adjacency = (one_way + one_way.T).tocsr()
    degree = pd.Series(np.diff(adjacency.indptr), index=proteins)
    listed = np.flatnonzero(proteins.isin(genes))
    pool = np.arange(len(proteins))
    if background is not None:
        pool = np.union1d(listed, np.flatnonzero(among(proteins, pd.Index(list(background)))))

    linkers = _linkers(adjacency, proteins, listed)
    members = pd.Index([*genes, *linkers["gene"][:neighbours]], name="gene")
    inside = edges[edges["gene1"].isin(members) & edges["gene2"].isin(members)]
    nodes = centralities(members, inside)
    nodes.insert(0, "listed", members.isin(genes))
    nodes.insert(1, "network_degree", degree.reindex(members, fill_value=0))
    return Subnetwork(
        nodes=nodes.sort_values("hub_rank", kind="stable"),
        edges=inside.reset_index(drop=True),
        linkers=linkers,
        connectivity=_connectivity(adjacency, listed, pool, permutations, seed),
    )


def as_graph(genes: pd.Index, edges: pd.DataFrame) -> rx.PyGraph[str, None]:
    """An undirected graph whose node numbers are the positions in ``genes``."""
    graph: rx.PyGraph[str, None] = rx.PyGraph()
    graph.add_nodes_from(list(genes))
    ends = (genes.get_indexer(edges[end]).tolist() for end in ("gene1", "gene2"))
    graph.add_edges_from_no_data(list(zip(*ends, strict=True)))
    return graph


def centralities(genes: pd.Index, edges: pd.DataFrame) -> pd.DataFrame:
    """Five unweighted centralities, on networkx's scales, and the rank of their mean rank.

    Closeness is scaled by the share of genes that can be reached (Wasserman and Faust), since the
    plain 1 / (sum of distances) would favour a lone pair. Genes without an edge get no hub rank.
    """
    graph = as_graph(genes, edges)
    measures = {
        "betweenness": rx.betweenness_centrality(graph),
        "closeness": rx.closeness_centrality(graph, wf_improved=True),
        # Components of nearly equal weight take many cheap steps to tell apart.
        "eigenvector": rx.eigenvector_centrality(graph, tol=1e-13, max_iter=10**7),
        "pagerank": rx.pagerank(graph.to_directed(), DAMPING, tol=1e-14, max_iter=1000),
    }
    # Rounding makes genes in symmetric places tie exactly.
    table = pd.DataFrame({name: dict(values) for name, values in measures.items()})
    table = table.sort_index().round(9).set_axis(genes)
    table.insert(0, "degree", [graph.degree(node) for node in graph.node_indices()])

    component = np.empty(len(genes), dtype=int)
    parts = sorted(rx.connected_components(graph), key=lambda part: (-len(part), min(part)))
    for number, part in enumerate(parts, start=1):
        component[list(part)] = number
    table.insert(0, "component", component)

    linked = table.loc[table["degree"] > 0, CENTRALITIES]
    if linked.empty:
        table["eigenvector"] = 0.0
    hub_rank = linked.rank(ascending=False).mean(axis=1).rank(method="min")
    return table.assign(hub_rank=hub_rank.astype("Int64"))


def _linkers(adjacency: sparse.csr_array, proteins: pd.Index, listed: Ints) -> pd.DataFrame:
    """Rank by the chance of so many listed partners, or the same giant hubs would always win."""
    to_listed = adjacency[:, listed]
    links = np.diff(to_listed.indptr)
    linking = np.setdiff1d(np.flatnonzero(links >= 2), listed)
    degree = np.diff(adjacency.indptr)[linking]
    partners = np.split(proteins.to_numpy()[listed][to_listed.indices], to_listed.indptr[1:-1])
    table = pd.DataFrame(
        {
            "gene": proteins[linking],
            "links": links[linking],
            "network_degree": degree,
            "p": hypergeom.sf(links[linking] - 1, len(proteins) - 1, len(listed), degree),
            "linked_genes": [",".join(sorted(partners[place])) for place in linking],
        }
    )
    return table.sort_values(["p", "gene"], ignore_index=True)


def _connectivity(
    adjacency: sparse.csr_array, listed: Ints, pool: Ints, permutations: int, seed: int
) -> Connectivity | None:
    """Swap each listed gene for one of about its degree: well-studied genes link to anything."""
    if len(listed) < 2 or len(pool) < (1 + MIN_POOL_PER_GENE) * len(listed):
        return None
    rng = np.random.default_rng(seed)
    bins = _degree_bins(np.diff(adjacency.indptr)[pool])
    wanted = np.bincount(bins[np.isin(pool, listed)])
    urns = [(pool[bins == place], count) for place, count in enumerate(wanted) if count]

    def edges_among(genes: Ints) -> int:
        chosen = np.zeros(adjacency.shape[0], dtype=bool)
        chosen[genes] = True
        return int(chosen[adjacency[genes].indices].sum()) // 2

    random = [
        edges_among(np.concatenate([rng.choice(urn, count, replace=False) for urn, count in urns]))
        for _ in range(permutations)
    ]
    return Connectivity(observed=edges_among(listed), random=np.array(random))


def _degree_bins(degree: Ints) -> Ints:
    """Join neighbouring degrees, from the top down, until a bin holds enough genes to draw from."""
    _, place, counts = np.unique(-degree, return_inverse=True, return_counts=True)
    bin_of_degree = np.empty(len(counts), dtype=int)
    current = filled = 0
    for step, count in enumerate(counts):
        if filled >= _MIN_BIN:
            current, filled = current + 1, 0
        bin_of_degree[step] = current
        filled += count
    return bin_of_degree[place]
