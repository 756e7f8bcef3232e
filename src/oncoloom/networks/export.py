"""A store's networks as edge lists in netZoo's layout, and as GraphML."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from oncoloom.arrays import Ints
from oncoloom.errors import InputError
from oncoloom.io.graphml import write_graphml
from oncoloom.io.writers import write_table
from oncoloom.networks.resources import available_bytes
from oncoloom.networks.store import NetworkStore
from oncoloom.runtime.atomic import written_whole

MOST_GRAPH_EDGES = 2_000_000
_CELLS_AT_ONCE = 30_000_000


def edge_blocks(
    store: NetworkStore, samples: Sequence[str] | None, rows: Ints
) -> Iterator[pd.DataFrame]:
    """The edges of the regulators at ``rows``, a few genes at a time, in netZoo's order.

    The columns are ``tf``, ``gene`` and one for each sample. With no samples they are those of
    PANDA's output: ``motif`` is the prior, and ``force`` the aggregate.
    """
    columns = ["motif", "force"] if samples is None else list(samples)
    if clash := {"tf", "gene"} & set(columns):
        raise InputError(f"A sample is named {clash.pop()!r}, as a column of the edge list is.")
    width = max(1, _CELLS_AT_ONCE // (len(rows) * len(columns)))
    for start in range(0, len(store.genes), width):
        genes = np.arange(len(store.genes))[start : start + width]
        part = (rows, slice(start, start + width))
        if samples is None:
            values = np.array([store.prior.to_numpy()[part], store.aggregate.to_numpy()[part]])
        else:
            values = store.weights(samples, part)
        ends = {
            "tf": pd.Categorical.from_codes(np.tile(rows, len(genes)), store.regulators),
            "gene": pd.Categorical.from_codes(np.repeat(genes, len(rows)), store.genes),
        }
        yield pd.DataFrame(ends).join(
            pd.DataFrame(values.T.reshape(-1, len(columns)), None, columns)
        )


def write_blocks(blocks: Iterator[pd.DataFrame], cells: int, path: Path) -> None:
    """Write ``cells`` numbers as delimited text or, block by block, as Parquet."""
    if path.suffix.lower() != ".parquet":
        if 16 * cells > available_bytes():
            raise InputError(
                f"{cells:,} values are too many for a text file. Write Parquet, which takes any "
                "size, or choose fewer samples or regulators."
            )
        write_table(pd.concat(blocks, ignore_index=True), path)
        return
    tables = (pa.Table.from_pandas(block, preserve_index=False) for block in blocks)
    first = next(tables)
    with written_whole(path) as partial, parquet.ParquetWriter(partial, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_graph(network: pd.DataFrame, prior: pd.DataFrame, top: int, path: Path) -> None:
    """Write each regulator's ``top`` strongest edges as a directed graph."""
    strongest = np.argsort(-network.to_numpy(), axis=1, kind="stable")[:, :top]
    if strongest.size > MOST_GRAPH_EDGES:
        raise InputError(
            f"That is {strongest.size:,} edges, and GraphML is limited to {MOST_GRAPH_EDGES:,}. "
            "Keep fewer targets or regulators."
        )
    rows, columns = np.indices(strongest.shape)[0].ravel(), strongest.ravel()
    edges = pd.DataFrame(
        {
            "tf": network.index[rows],
            "gene": network.columns[columns],
            "weight": network.to_numpy()[rows, columns],
            "in_prior": prior.to_numpy()[rows, columns] != 0,
        }
    )
    names = network.index.union(network.columns[np.unique(columns)])
    nodes = pd.DataFrame({"regulator": names.isin(network.index)}, names)
    write_graphml(nodes, edges, path, directed=True)
