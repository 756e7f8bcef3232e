"""A list of genes: one on each line, all on one line, or a column of a table."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from oncoloom.cohort.cohort import Note
from oncoloom.cohort.genes import current_symbols, match_genes
from oncoloom.cohort.names import folded
from oncoloom.errors import InputError, quote_some
from oncoloom.io import limits
from oncoloom.io.numbers import is_number
from oncoloom.io.tables import TableSource, read_table
from oncoloom.io.text import PathLike, container_of, existing_file, read_text

GeneSource: TypeAlias = TableSource | Iterable[str]

# In order of preference, where a table has several.
_HEADERS = (
    *("symbol", "genesymbol", "hugosymbol", "hgncsymbol", "gene", "genename", "genes", "symbols"),
    *("genesymbols", "genenames", "genelist", "ensemblgeneid", "ensemblid", "ensembl", "geneid"),
    *("entrezgeneid", "entrezid", "entrez"),
)


@dataclass(frozen=True)
class GeneList:
    """Distinct genes as current symbols, in the order given, and what was changed on the way."""

    name: str
    genes: tuple[str, ...]
    notes: tuple[Note, ...]


def read_gene_list(source: GeneSource) -> GeneList:
    """Read genes from a file, a DataFrame or the names themselves.

    In a table the genes are the column with a header such as ``gene`` or ``symbol``, or else the
    one column that holds gene names. A name that HGNC does not know is kept as written.
    """
    if isinstance(source, str | os.PathLike):
        name = existing_file(source).name
        written = _running_text(source) or _written_genes(read_table(source, header=False), name)
    elif isinstance(source, pd.DataFrame):
        name, table = "the gene table", read_table(source)
        header = pd.DataFrame([table.columns], columns=table.columns)
        written = _written_genes(pd.concat([header, table]), name)
    else:
        name, written = "the gene list", [str(gene).strip() for gene in source if pd.notna(gene)]
    if not (written := list(filter(None, written))):
        raise InputError(f"{name} holds no genes. Write one gene on each line.")
    limits.check_shape(name, 1, len(written))

    symbols, how = match_genes(written)
    given, repeated = np.array(written, dtype=object), pd.Index(symbols).duplicated()
    changes = (symbols != given) & ~repeated
    notes = (
        Note("gene", "repeats an earlier gene", tuple(given[repeated])),
        Note(
            "gene",
            "given its current symbol",
            tuple(given[changes] + " -> " + symbols[changes]),
            False,
        ),
        Note("gene", "not known to HGNC, kept as written", tuple(given[how == ""]), False),
        Note(
            "gene", "a spreadsheet's date that fits no one gene", tuple(given[how == "lost"]), False
        ),
    )
    return GeneList(name, tuple(symbols[~repeated]), tuple(note for note in notes if note.names))


def _running_text(source: PathLike) -> list[str]:
    """The words of a file that holds only gene names, an uneven number of them on a line."""
    if container_of(existing_file(source)) == "parquet":
        return []
    lines = [re.findall(r'[^\s,;"]+', line) for line in read_text(source).split("\n")]
    lines = [words for words in lines if words and not words[0].startswith("#")]
    if len(set(map(len, lines))) < 2:
        return []
    words = [word for line in lines for word in line]
    return words if min(_named_share(lines[0]), _named_share(words)) > 0.75 else []


def _written_genes(rows: pd.DataFrame, name: str) -> list[str]:
    """The cells that are genes, from rows whose first may be a header."""
    for header in _HEADERS:
        # A title may stand above the header.
        for row, cells in enumerate(rows.head(5).fillna("").to_numpy()):
            if header in (names := [folded(cell) for cell in cells]):
                return list(rows.iloc[row + 1 :, names.index(header)].dropna())
    if len(rows) == 1:
        cells = rows.iloc[0].dropna().tolist()
        return [cell for cell in cells if not is_number(cell)] or cells

    columns = [column.dropna().tolist() for _, column in rows.items()]
    if len(columns) > 1:
        columns = [column for column in columns if _named_share(column) >= 0.5]
    lists = [_without_title(column) for column in columns if not _measurements(column)]
    if lists and all(_same_genes(lists[0], other) for other in lists[1:]):
        return lists[0]
    raise InputError(
        f"{name} starts with {quote_some(rows.head(1).stack())}, and it is not "
        "clear which column holds the genes. Head it 'gene', or write one gene on each line."
    )


def _named_share(cells: list[str]) -> float:
    """The share of cells that name a gene. Numbers do not count: any rank is an Entrez id too."""
    return float((~np.isin(match_genes(cells)[1], ["", "entrez"])).sum() / max(len(cells), 1))


def _measurements(cells: list[str]) -> bool:
    return any(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", cell) for cell in cells)


def _same_genes(first: list[str], second: list[str]) -> bool:
    one, other = set(current_symbols(first)), set(current_symbols(second))
    return 2 * len(one & other) > max(len(one), len(other))


def _without_title(cells: list[str]) -> list[str]:
    """Drop a first line of plain words, such as R's ``x``, above genes that HGNC knows."""
    known = match_genes(cells)[1] != ""
    wordy = any(map(str.islower, cells[0])) and not any(map(str.isdigit, cells[0]))
    return cells[1:] if wordy and not known[0] and 2 * known.sum() >= len(cells) else cells
