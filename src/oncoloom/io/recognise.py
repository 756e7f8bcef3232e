"""What kind of input a file or folder is, judged by its first lines."""

import re
from pathlib import Path
from typing import Literal, TypeAlias

from oncoloom.cohort.names import folded
from oncoloom.io.delimited import split_columns
from oncoloom.io.gct import CLS_START, GCT_START
from oncoloom.io.grid import gene_share
from oncoloom.io.headers import tool_of
from oncoloom.io.layout import find_layout
from oncoloom.io.numbers import is_number
from oncoloom.io.series_matrix import SERIES_START
from oncoloom.io.text import container_of, existing_file, first_block

Kind: TypeAlias = Literal[
    "expression", "samples", "maf", "gene sets", "genes", "interactions", "prior", "other"
]

# Any one of a kind's sets of folded column names identifies it.
_BY_COLUMNS: dict[Kind, list[set[str]]] = {
    "maf": [{"hugosymbol", "tumorsamplebarcode"}, {"hugosymbol", "variantclassification"}],
    "interactions": [
        {"protein1", "protein2"},
        {"node1", "node2"},
        {"gene1", "gene2"},
        {"preferrednamea", "preferrednameb"},
    ],
    "prior": [{"tf", "target"}, {"source", "target"}, {"tf", "gene"}, {"regulator", "target"}],
}
_COMPANIONS = {
    frozenset({"filename", "md5", "size"}): (
        "a GDC manifest, which only lists files. Download them with gdc-client and add the cart's "
        "sample sheet to their folder, or use `oncoloom fetch gdc`"
    ),
    frozenset({"preferredname", "proteinsize"}): (
        "STRING's protein names. Keep it beside the links file, and give that as the network"
    ),
    frozenset({"hgncid", "prevsymbol"}): "HGNC's gene names, of which oncoloom carries a copy",
}


def recognise(path: Path) -> tuple[Kind, str]:
    """The kind of an input and, for "other", what it is and what to do with it."""
    if path.is_dir():
        has_maf = any(re.search(r"\.maf(\.gz)?$", file.name) for file in path.rglob("*"))
        has_counts = any(path.rglob("*counts*"))
        return "maf" if has_maf and not has_counts else "expression", ""
    if container_of(existing_file(path)) in ("hdf5", "parquet"):
        return "expression", ""
    start = first_block(path)
    if GCT_START.match(start) or SERIES_START.match(start):
        return "expression", ""
    if CLS_START.match(start):
        return "samples", ""
    if ".gmt" in path.name.lower():
        return "gene sets", ""
    if start.startswith((b"^Annotation", b"^PLATFORM")):
        return "other", "a GEO platform table. Give it as the annotation of a series matrix"
    layout = find_layout(start, path.name)
    keys = {folded(cell) for cell in layout.header}
    for columns, meaning in _COMPANIONS.items():
        if columns <= keys:
            return "other", meaning
    for kind, signatures in _BY_COLUMNS.items():
        if any(signature <= keys for signature in signatures):
            return kind, ""
    return "expression" if tool_of(keys) else _by_cells(layout.header, layout.rows[1:]), ""


def _by_cells(header: list[str], rows: list[list[str]]) -> Kind:
    first = [row[0] for row in rows]
    if len(header) == 1:
        return "genes" if gene_share([*header, *first]) > 0.3 else "samples"
    second = [row[1] for row in rows if len(row) > 1 and not is_number(row[1])]
    if len(header) <= 3 and gene_share(first) > 0.5 < gene_share(second) and first != second:
        return "prior" if not any(id_.startswith("ENS") for id_ in first) else "expression"
    whole = [row for row in rows if len(row) >= len(header)]
    numbers = [at for at in split_columns(header, rows)[1] if any(is_number(r[at]) for r in whole)]
    genes = max(gene_share(first), gene_share([header[at] for at in numbers]))
    if not numbers:
        return "genes" if genes > 0.5 else "samples"
    mostly_numbers = len(numbers) >= max(10, 0.9 * len(header)) or gene_share(header[1:]) < -0.5
    return "expression" if genes > 0.25 or mostly_numbers else "samples"
