"""Numbers as people write them: decimal commas, grouped thousands, and marks for a gap."""

import re
from typing import Literal, TypeAlias

import pyarrow as pa
from pyarrow import compute as pc

from oncoloom.arrays import Floats

DecimalMark: TypeAlias = Literal[".", ","]

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#na", "?", "--", "'--", "---", "mx"}
    | {"unknown", "missing", "not reported", "not available", "not applicable", "not evaluated"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[not reported]", "[unknown]"}
    | {"[discrepancy]", "[completed]", "[pending]", "not allowed to collect"}
)
# Among words these can be classes, such as a receptor that is + or -.
MISSING_NUMBER = MISSING | {"-", "\N{EM DASH}", ".", "none", "nd", "n.d."}

_NUMBER = re.compile(r"[-+\u2212\u2013]?(\d[\d.,'\u2019 \xa0\u202f]*|[.,]\d+)(e[-+]?\d+)?", re.I)
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_SPACED_THOUSANDS = "^[-+]?\\d{1,3}([ '\u2019\xa0\u202f]\\d{3})+([.,]\\d*)?$"
# With this many cells, decimals that all had three digits by chance are ruled out.
_CONVINCING_CELLS = 8
_MANY_CELLS = 25


class BadNumberError(ValueError):
    """A cell that is no number, or could be two. Readers add the place."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any notation.

    >>> is_number("1.234,5"), is_number("1e-3"), is_number("S1")
    (True, True, False)
    """
    return _NUMBER.fullmatch(cell) is not None


def parse_numbers(cells: pa.Array, mark: DecimalMark) -> Floats:
    """Text cells as float64, with NaN for gaps. ``mark`` comes from `decimal_mark`."""
    if mark == ".":
        try:
            return _floats(cells)
        except pa.ArrowInvalid:
            pass  # Some cells need the cleaning below.
    text = _tidied(cells)
    group = "," if mark == "." else "."
    grouped = pc.match_substring_regex(text, _thousands(group, tail=rf"(\{mark}\d*)?"))
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    text = pc.replace_substring(text, mark, ".")
    if (bad := pc.index(pc.match_substring_regex(text, _PLAIN), False).as_py()) >= 0:
        raise BadNumberError(
            bad, f"{cells[bad].as_py()[:40]!r} is not a number. Correct it, or leave it empty."
        )
    return _floats(text)


def decimal_mark(cells: pa.Array, delimiter: str) -> DecimalMark:
    """Tell decimal points from decimal commas, and refuse cells that could be either.

    Semicolons between cells are the sign of a language that writes decimal commas.
    """
    if delimiter != ";" and not _count(cells, r",|\..*\."):
        # Among many whole numbers below 1000, a few such as 1.234 are likelier grouped than not.
        doubtful = pc.match_substring_regex(cells, _thousands(".", groups=""))
        count = pc.sum(doubtful).as_py()
        only_those = count and count == _count(cells, r"\.|\d{4}")
        if only_those and _count(cells, r"^[1-9]\d*$") > max(count, _MANY_CELLS):
            raise _in_doubt(cells, doubtful)
        return "."
    text = _tidied(cells)
    pairs: tuple[tuple[DecimalMark, DecimalMark], ...] = ((".", ","), (",", "."))
    evidence = {}
    for mark, other in pairs:
        decimals = _count(text, rf"^[-+]?[\d\{other}]*\{mark}\d+([eE][-+]?\d+)?$")
        in_doubt = _count(text, _thousands(mark, groups=""))
        evidence[mark] = decimals - in_doubt + _count(text, _thousands(other, groups="{2,}"))
    if any(evidence.values()):
        return max(evidence, key=evidence.__getitem__)
    for mark, other in pairs:
        doubtful = pc.match_substring_regex(text, _thousands(mark, groups=""))
        if not (count := pc.sum(doubtful).as_py()):
            continue
        if _count(text, r"^[-+]?\d{4,}$"):
            return mark
        if count >= _CONVINCING_CELLS:
            return other if _count(text, r"^[-+]?[1-9]\d{0,2}$") else mark
        if mark == "," and delimiter == ";":
            return mark
        raise _in_doubt(cells, doubtful)
    return "."


def _in_doubt(cells: pa.Array, doubtful: pa.Array) -> BadNumberError:
    position = pc.index(doubtful, True).as_py()
    return BadNumberError(
        position,
        f"{cells[position].as_py()!r} could have a decimal mark or a thousands separator. Remove "
        "the separators or, if it is a decimal, write it with a point and a fourth digit.",
    )


def _thousands(separator: str, groups: str = "+", tail: str = "") -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{separator}\d{{3}}){groups}{tail}$"


def _count(text: pa.Array, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0)


def _tidied(cells: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), "^[\u2212\u2013]", "-")
    gap = pc.is_in(pc.utf8_lower(text), pa.array(sorted(MISSING_NUMBER), text.type))
    text = pc.if_else(gap, pa.scalar(None, text.type), text)
    spaced = pc.match_substring_regex(text, _SPACED_THOUSANDS)
    if pc.any(spaced).as_py():
        text = pc.if_else(spaced, pc.replace_substring_regex(text, r"[^-+\d.,]", ""), text)
    return text


def _floats(text: pa.Array) -> Floats:
    values: Floats = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    return values
