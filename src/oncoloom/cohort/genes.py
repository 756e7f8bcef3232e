"""Gene identifiers mapped to current HGNC symbols (the complete set of June 2025)."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv

from oncoloom.arrays import Array, Ints

Match = Literal["symbol", "ensembl", "entrez", "previous", "aliases"]
# The order of precedence: a current symbol is never taken for another gene's old one.
MATCHES: tuple[Match, ...] = ("symbol", "ensembl", "entrez", "previous", "aliases")

_ENSEMBL_SUFFIX = r"^(ENS[A-Z]*G\d+)(\.\d+)?(_\d+)?(_PAR_Y)?$"
_PAIR = re.compile(r"(.+?) ?\((\S+)\)|([^|]*)\|([^|]+)|(ENSG[\d.]+)[_:](.+)")
_MONTH_STEMS = {"mar": ("MARCH", "MARC"), "sep": ("SEPT", "SEP"), "dec": ("DEC",)}
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|okt|dez"
_DATE = re.compile(
    rf"(?P<day>\d\d?)[-. /]+(?P<month>{_MONTHS})[a-z]*\.?([- /]\d{{2,4}})?"
    rf"|(?P<month2>{_MONTHS})[- /](?P<day2>\d\d?)"
    r"|\d{4}-(?P<month3>\d\d)-(?P<day3>\d\d)([ T]00:00:00)?|\d\d?[/.]\d\d?[/.]\d{2,4}",
    re.IGNORECASE,
)


def current_symbols(ids: Iterable[object]) -> list[str]:
    """The current symbol of each identifier, in order. One that cannot be mapped stays as it is.

    Takes symbols old and new, Ensembl ids with or without a version, and Entrez ids. An old symbol
    or alias that several genes share is not mapped. Nor is a mouse symbol such as ``Actb``.

    >>> current_symbols(["HLA.DRB1", "AC021218.1"])
    ['HLA-DRB1', 'AC021218.1']
    >>> current_symbols(["KIAA1199", "ENSG00000141510.18", "7157", "TSPAN6 (7105)", "tp53", "x1"])
    ['CEMIP', 'TP53', 'TP53', 'TSPAN6', 'TP53', 'x1']
    """
    written = ids if isinstance(ids, pd.Series | pd.Index) else pd.Series(list(ids), dtype=object)
    codes, distinct = pd.factorize(written, use_na_sentinel=False)
    symbols: list[str] = match_genes(distinct)[0][codes].tolist()
    return symbols


def match_genes(ids: Iterable[object]) -> tuple[Array, Array]:
    """Each identifier's symbol as in `current_symbols`, and how it was found.

    The second array holds one of `MATCHES`, "date" for a symbol restored from a spreadsheet's
    date, "lost" for a date that fits no gene or several, or "" for an unknown identifier.
    """
    written = pc.utf8_trim_whitespace(pa.array(map(str, ids), pa.string()))
    written = pc.replace_substring_regex(written, _ENSEMBL_SUFFIX, r"\1")
    written = pc.replace_substring_regex(written, r"^(\d+)\.0$", r"\1")
    rows, how = _look_up(written)
    symbols = written.to_numpy(zero_copy_only=False).copy()
    unknown = np.flatnonzero(rows < 0)
    # Most unknown ids are plain, and Python's patterns need not see those.
    unknown = unknown[~np.asarray(pc.utf8_is_alnum(written.take(unknown)))]
    pairs = {at: pair for at in unknown if (pair := _PAIR.fullmatch(symbols[at]))}
    if pairs:
        at = np.array(list(pairs))
        halves = [[half for half in pair.groups() if half is not None] for pair in pairs.values()]
        # The stable id decides, and the symbol stands in where HGNC does not know that id.
        ordered = (sorted(two, key=lambda half: not _is_stable_id(half)) for two in halves)
        for half in reversed(list(zip(*ordered, strict=True))):
            keys = pc.replace_substring_regex(pa.array(half), _ENSEMBL_SUFFIX, r"\1")
            found, kind = _look_up(keys)
            rows[at[found >= 0]], how[at[found >= 0]] = found[found >= 0], kind[found >= 0]
    # R writes HLA-DRB1 as HLA.DRB1 in a header.
    if len(dotted := unknown[[rows[at] < 0 and "." in symbols[at] for at in unknown]]):
        rows[dotted], how[dotted] = _look_up(pc.replace_substring(written.take(dotted), ".", "-"))
    for position in unknown:
        if date := _DATE.fullmatch(symbols[position]):
            rows[position] = _gene_behind(date)
            how[position] = "date" if rows[position] >= 0 else "lost"
    known = rows >= 0
    symbols[known] = _table()["symbol"].take(rows[known]).to_numpy()
    return symbols, how


def cytobands(symbols: Iterable[str]) -> pd.Series:
    """The cytogenetic band of each current symbol, indexed by symbol. Missing where unknown.

    >>> cytobands(["TP53"]).tolist()
    ['17p13.1']
    """
    names = list(symbols)
    rows = pc.index_in(pa.array(names, pa.string()), _table()["symbol"])
    return pd.Series(_table()["band"].take(rows).to_pylist(), names, dtype=object, name="band")


def _is_stable_id(name: str) -> bool:
    return name.isdigit() or name.startswith("ENSG")


def _look_up(written: pa.Array) -> tuple[Ints, Array]:
    """Each identifier's row in the table or -1, and the kind of match."""
    keys = pc.replace_substring_regex(pc.utf8_upper(written), r"^LOC(\d+)$", r"\1")
    # Capitalised words are how mouse genes are written, and those are not their human namesakes.
    mouse = pc.and_not(
        pc.match_substring_regex(written, r"^[A-Z][^A-Z]*[a-z][^A-Z]*$"),
        pc.match_substring_regex(written, r"^C(\d+|X|Y)orf"),
    )
    open_ = ~mouse.to_numpy(zero_copy_only=False)
    rows, how = np.full(len(keys), -1), np.full(len(keys), "", dtype=object)
    for kind in MATCHES:
        at = np.flatnonzero(open_)
        if not len(at):
            break
        names, owners = _names(kind)
        if len(at) < len(names) // 10:  # Arrow would index all the names to find a few.
            wanted = np.flatnonzero(pc.is_in(names, keys.take(at)))
            names, owners = names.take(wanted), owners[wanted]
        found = pc.index_in(keys.take(at), names).fill_null(-1).to_numpy()
        at, found = at[found >= 0], owners[found[found >= 0]]
        open_[at] = False
        rows[at], how[at[found >= 0]] = found, kind
    return rows, how


def _gene_behind(date: re.Match[str]) -> int:
    """The row of the one gene whose symbol a spreadsheet turns into this date, or -1."""
    month = (date["month"] or date["month2"] or date["month3"] or "").lower()
    month = {"03": "mar", "mrz": "mar", "mär": "mar", "09": "sep", "12": "dec"}.get(month, month)
    day = int(date["day"] or date["day2"] or date["day3"] or 0)
    candidates = [f"{stem}{day}" for stem in _MONTH_STEMS.get(month, ())]
    genes = {row for name in candidates if (row := _genes_like_dates().get(name)) is not None}
    return genes.pop() if len(genes) == 1 else -1


@cache
def _genes_like_dates() -> dict[str, int]:
    """The row of each current or previous symbol that is a month's stem and a number."""
    stems = [stem for some in _MONTH_STEMS.values() for stem in some]
    names = [f"{stem}{day}" for stem in stems for day in range(100)]
    rows, how = _look_up(pa.array(names, pa.string()))
    found = zip(names, rows.tolist(), how, strict=True)
    return {name: row for name, row, kind in found if kind in ("symbol", "previous")}


@cache
def _names(kind: Match) -> tuple[pa.Array, Ints]:
    """The distinct names of one kind in capitals, and each one's row, or -1 if genes share it."""
    lists = pc.split_pattern(pc.utf8_upper(_table()[kind].combine_chunks()), "|")
    encoded = lists.flatten().dictionary_encode()
    codes, rows = encoded.indices.to_numpy(), pc.list_parent_indices(lists).to_numpy()
    owners = np.empty(len(encoded.dictionary), dtype=np.int64)
    owners[codes] = rows
    owners[codes[owners[codes] != rows]] = -1
    return encoded.dictionary, owners


@cache
def _table() -> pa.Table:
    return csv.read_csv(
        Path(__file__).with_name("hgnc.tsv.gz"),
        csv.ReadOptions(use_threads=False, block_size=2**23),
        csv.ParseOptions(delimiter="\t"),
        csv.ConvertOptions(
            column_types={"entrez": pa.string()}, null_values=[""], strings_can_be_null=True
        ),
    )
