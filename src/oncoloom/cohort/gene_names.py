"""The gene that each row of an expression file stands for, and a record of what changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncoloom.arrays import Array, Bools
from oncoloom.cohort.cohort import Note
from oncoloom.cohort.genes import match_genes
from oncoloom.cohort.names import among, counts_up, fitting

_STRONG = ["symbol", "ensembl", "entrez"]
_NO_NAME = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?", "-", "--", "---"]
_NUMBERS_TO_JUDGE = 10
_NOT_GENES = r"(?i)N_(unmapped|multimapping|noFeature|ambiguous)|__\w+|(grand )?total|sum"


def name_genes(ids: Sequence[str], other_ids: Sequence[Sequence[str]]) -> tuple[Array, list[Note]]:
    """A current symbol or its own name for each row, and None for rows to leave out.

    ``other_ids`` are further id columns, which are asked where ``ids`` gives no sure answer.
    """
    written = np.array(ids, dtype=object)
    written[is_nameless(ids)] = ""
    names, how = match_genes(written)
    chance = _by_chance(written, how)
    names[chance], how[chance] = written[chance], ""
    own = np.where(how == "", names, written)
    present = pd.Index(names[np.isin(how, _STRONG)], dtype=object)
    doubtful = how == "aliases"
    for column in other_ids:
        at = np.flatnonzero(~np.isin(how, _STRONG))
        symbols, kinds = match_genes(np.array(column, dtype=object)[at])
        better = np.isin(kinds, [*_STRONG, "previous"])
        at = at[better]
        doubtful[at] = np.isin(how[at], ["", "aliases"]) & (own[at] != "")
        names[at], how[at] = symbols[better], kinds[better]
    # A nickname is too weak a reason to add a row to a gene that is there under its own name.
    clash = doubtful & among(pd.Index(names, dtype=object), present)
    names[clash], how[clash] = own[clash], ""

    counters = summary_rows(ids)
    nameless, lost = names == "", how == "lost"
    unknown = (how == "") & ~counters & ~nameless
    renamed = np.isin(how, ["previous", "aliases"])
    rows = np.array([f"row {row + 1}" for row in np.flatnonzero(nameless)], dtype=object)
    notes = [
        Note("gene", "a counter or total, not a gene", tuple(written[counters])),
        Note("gene", "no identifier", tuple(rows)),
        Note("gene", "a spreadsheet's date that fits no single gene", tuple(written[lost])),
        _changed("restored from a spreadsheet's date", written, names, how == "date"),
        _changed("an old symbol or alias, now under the current symbol", written, names, renamed),
        Note("gene", "unknown to HGNC, kept under its own name", tuple(names[unknown]), False),
    ]
    names[counters | nameless | lost] = None
    return names, [note for note in notes if note.names]


def summary_rows(ids: Sequence[str]) -> Bools:
    """Mark STAR's ``N_`` rows, HTSeq's ``__`` rows and totals."""
    return fitting(ids, _NOT_GENES)


def is_nameless(ids: Sequence[str]) -> Bools:
    """Mark empty ids and the marks that stand for one."""
    return np.asarray(pd.Index(ids, dtype=object).isin(["", *_NO_NAME]))


def spot_numbers(ids: Sequence[str]) -> Bools:
    """Mark the numbers among ``ids`` if they number an array's spots and are not Entrez ids.

    Many small numbers are Entrez ids. True ones are known to HGNC far more often than the numbers
    next to them are.
    """
    numeric = fitting(ids, r"\d{1,15}")
    if 2 * numeric.sum() <= len(ids) or numeric.sum() < _NUMBERS_TO_JUDGE:
        return np.zeros(len(ids), bool)
    numbers = np.array(ids, dtype=object)[numeric].astype(np.int64)
    # Among high ids, many are genes that HGNC has not named.
    small = numbers[numbers < 100_000]
    by_chance = _known_share(numbers) < 0.2
    if len(small) >= _NUMBERS_TO_JUDGE:
        known, chance = _known_share(small), _known_share(np.r_[small - 1, small + 1])
        by_chance |= known < min((1 + chance) / 2, 0.95)
    return numeric & by_chance


def _known_share(numbers: Array) -> float:
    return float(np.mean(match_genes(numbers.tolist())[1] == "entrez"))


def _by_chance(written: Array, how: Array) -> Bools:
    """Mark matches among made-up names: in g1, g2, g3 or 1, 2, 3, some are genes by accident."""
    if len(written) > 2 and counts_up(written.tolist()):
        return np.ones(len(written), bool)
    if (spots := spot_numbers(written.tolist())).any():
        return spots
    if 3 * np.count_nonzero(how != "") > len(how):
        return np.zeros(len(written), bool)
    return fitting(written.tolist(), r"(?i:[a-z]|gene)\d+")


def _changed(reason: str, old: Array, new: Array, which: Bools) -> Note:
    pairs = zip(old[which], new[which], strict=True)
    return Note("gene", reason, tuple(f"{before} -> {after}" for before, after in pairs), False)
