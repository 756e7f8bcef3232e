"""Sample identifiers: TCGA barcodes, and joining two lists of ids at the level that both have."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from oncoloom.arrays import Ints

_BARCODE = re.compile(r"TCGA-\w\w-\w{4}(-\d\d[A-Z]?(-.*)?)?")
_GTEX = re.compile(r"(GTEX-\w+)-\d{4}.*")
_LEVELS = {"aliquot": 28, "portion": 20, "vial": 16, "sample": 15, "patient": 12}
_FILE_ENDING = re.compile(r"([._]?aligned|[._]sorted\w*|\.out|\.[bs]am|\.cram|\.cel|\.gz)+$")


@dataclass(frozen=True, eq=False)
class IdMatch:
    """How one list of ids joins to another.

    Attributes:
        level: Words for a message, such as "as written" or "by TCGA patient barcode".
        left: The key of each id on the left. Ids with equal keys belong together.
        right: The key of each id on the right.
        rows: For each left id, the position of the first right id with its key, or -1.
    """

    level: str
    left: list[str]
    right: list[str]
    rows: Ints

    @property
    def matched(self) -> int:
        """How many ids on the left found a partner."""
        return int((self.rows >= 0).sum())


def match_ids(left: Iterable[object], right: Iterable[object]) -> IdMatch:
    """Join ids as written or, where that matches more, at the finest level that both sides have.

    >>> match = match_ids(["TCGA-AA-3524-01A-11R", "S2"], ["other", "TCGA.AA.3524"])
    >>> match.level, match.rows.tolist()
    ('by TCGA patient barcode', [1, -1])
    """
    ours, theirs = [str(id_).strip() for id_ in left], [str(id_).strip() for id_ in right]
    best = _joined("as written", ours, theirs, str)
    if best.matched == len(ours):
        return best
    tries: dict[str, Callable[[str], str]] = {"ignoring letter case and punctuation": _loose}
    lengths = [[len(code) for code in map(_barcode, side) if code] for side in (ours, theirs)]
    if all(lengths):
        # Coarser than both sides would join a tumour to the same patient's normal tissue.
        shared = min(int(np.median(side)) for side in lengths)
        level, length = next(item for item in _LEVELS.items() if item[1] <= shared)
        tries[f"by TCGA {level} barcode"] = lambda id_: (_barcode(id_) or "")[:length] or id_
    tries["without folders and file endings"] = _file_stem
    tries["by GEO or SRA accession"] = _accession
    for level, key in tries.items():
        match = _joined(level, ours, theirs, key)
        merges_ids = len(set(match.left)) < len(set(ours)) and "TCGA" not in level
        if match.matched > best.matched and not merges_ids:
            best = match
    return best


def tcga_patient(sample: str) -> str | None:
    """The patient's part of a TCGA barcode, or None for any other id.

    >>> tcga_patient("tcga.aa.3524.01a"), tcga_patient("GSM1")
    ('TCGA-AA-3524', None)
    """
    return (_barcode(sample) or "")[:12] or None


def gtex_donor(sample: str) -> str | None:
    """The donor's part of a GTEx sample id, or None for any other id."""
    match = _GTEX.fullmatch(sample.replace(".", "-"))
    return match[1] if match else None


def tcga_sample_type(sample: str) -> str | None:
    """By its sample code, "tumor", "metastatic" or "normal". None for any other id.

    >>> [tcga_sample_type(f"TCGA-AA-3524-{code}A") for code in ("01", "06", "11", "20")]
    ['tumor', 'metastatic', 'normal', None]
    """
    code = int((_barcode(sample) or "")[13:15] or 0)
    if code in (6, 7):
        return "metastatic"
    if 1 <= code <= 9:
        return "tumor"
    return "normal" if 10 <= code <= 19 else None


def _barcode(sample: str) -> str | None:
    spelled = re.sub(r"[._]", "-", sample.strip().upper())
    return spelled if _BARCODE.fullmatch(spelled) else None


def _loose(id_: str) -> str:
    """Undo what R and spreadsheets do to names: dots for dashes, a leading X, lost zeros."""
    key = re.sub(r"^x(?=\d)", "", re.sub(r"[\W_]", "-", id_.casefold()))
    return re.sub(r"^0*(\d+)(-0)?$", r"\1", key)


def _file_stem(id_: str) -> str:
    return _loose(_FILE_ENDING.sub("", re.split(r"[/\\]", id_.casefold())[-1]))


def _accession(id_: str) -> str:
    found = re.search(r"(GSM|[SED]R[RX])\d+", id_.upper())
    return found[0] if found else id_


def _joined(level: str, left: list[str], right: list[str], key: Callable[[str], str]) -> IdMatch:
    ours, theirs = [key(id_) for id_ in left], [key(id_) for id_ in right]
    first = {name: at for at, name in reversed(list(enumerate(theirs)))}
    return IdMatch(level, ours, theirs, np.array([first.get(name, -1) for name in ours], int))
