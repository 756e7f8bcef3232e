"""Where the table starts in delimited text, what separates its cells, and the cells themselves."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
from pyarrow import csv as arrow_csv

from oncoloom.errors import InputError
from oncoloom.io.numbers import is_number

# In order of precedence: a file with semicolons may hold decimal commas, and any may hold spaces.
DELIMITERS = "\t;,| "
_SAMPLED_LINES = 60
_SAMPLED_CHARACTERS = 400_000
# A line runs on past a line break only inside quotes that open and close a cell.
_LINE = re.compile(rb'(?:[^"\n]*+(?<![^\t;,| \n"])"[^"]{0,4000}+"(?=[\t;,| \n"]))*+[^\n]*+\n')


@dataclass(frozen=True)
class Layout:
    """How a table lies in its file.

    Attributes:
        delimiter: What separates cells.
        rows: The first rows, starting with the one that may be a header. Cells are trimmed.
        start: The byte at which ``rows[0]`` starts.
        second: The byte after ``rows[0]``.
    """

    delimiter: str
    rows: list[list[str]]
    start: int
    second: int

    @property
    def header(self) -> list[str]:
        """``rows[0]``, with a blank name in front where R left the row names without one."""
        names, body = self.rows[0], self.rows[1:]
        longer = [row for row in body if len(row) == len(names) + 1]
        if 2 * len(longer) > len(body) and any(row[-1] for row in longer):
            return ["", *names]
        return names


def find_layout(block: bytes, name: str) -> Layout:
    """Find the table in a file's first block, below any comments, title rows and empty rows."""
    lines = _first_lines(block)
    if not lines:
        raise InputError(f"{name} is empty. Check that it was saved or downloaded whole.")
    if re.match(r"\s*<(!doctype|html|\?xml)", lines[0][2], re.IGNORECASE):
        raise InputError(f"{name} is a web page and not a table. Download it again in a browser.")
    uncommented = [text for _, _, text in lines if not _is_comment(text)]
    delimiter = _delimiter(uncommented or [lines[-1][2]])
    rows = [split_line(text, delimiter) for _, _, text in lines]
    first = _first_row(rows, [text for _, _, text in lines])
    rows[first][0] = rows[first][0].removeprefix("#").strip() or rows[first][0]
    body = [row for row in rows[first + 1 :] if not _is_comment(row[0])]
    return Layout(delimiter, [rows[first], *body], lines[first][0], lines[first][1])


def split_line(line: str, delimiter: str) -> list[str]:
    """The trimmed cells of one line."""
    line = line.strip(" \n") if delimiter == " " else line.rstrip("\n")
    if '"' in line or delimiter == " ":
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            return [cell.strip() for cell in cells] or [""]
        except csv.Error:
            pass  # The quote is part of the text, as in 5" or a lone one.
    return [cell.strip() for cell in line.split(delimiter)]


def split_block(
    block: bytes, delimiter: str, width: int, wanted: Sequence[int], name: str, *, pad: bool
) -> list[pa.Array]:
    """The ``wanted`` columns of whole lines, as text that is not yet trimmed.

    Rows that are too short are filled with empty cells if ``pad`` is set, and refused otherwise.
    """
    names = [str(position) for position in range(width)]
    kept = [names[position] for position in wanted]
    # A search for one byte is many times faster than one for two, so it goes first.
    quoted = b'"' in block
    commented = b"#" in block and (block.startswith(b"#") or b"\n#" in block)
    if block and not commented and not (quoted and (delimiter + ' "').encode() in block):
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block)),
                arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
                arrow_csv.ConvertOptions(
                    include_columns=kept, column_types=dict.fromkeys(kept, pa.string())
                ),
            )
            if not quoted or table.num_rows == block.count(b"\n"):
                return [column.combine_chunks() for column in table.columns]
        except pa.ArrowInvalid:
            pass  # Rows differ in length. The slower way below mends them or names the culprit.
    rows = _even_rows(block, delimiter, width, name, pad)
    return [pa.array([row[position] for row in rows], pa.string()) for position in wanted]


def _even_rows(block: bytes, delimiter: str, width: int, name: str, pad: bool) -> list[list[str]]:
    rows = []
    for match in _LINE.finditer(block):
        row = split_line(match[0].decode(), delimiter)
        if not any(row) or (_is_comment(row[0]) and sum(map(bool, row)) < max(width, 2)):
            continue
        if any(row[width:]) or (len(row) < width and not pad):
            raise InputError(
                f"{name}: the row that starts with {row[0][:40]!r} has {len(row)} cells, and the "
                f"table has {width} columns. Mend or remove that row. If it is the last, the "
                "file may be cut short."
            )
        rows.append(row + [""] * (width - len(row)))
    return rows


def _is_comment(text: str) -> bool:
    return text.lstrip('"').startswith(("#", "!"))


def _first_lines(block: bytes) -> list[tuple[int, int, str]]:
    """Start, end and text of the leading comments and the first lines that hold something."""
    lines: list[tuple[int, int, str]] = []
    count = size = 0
    for match in islice(_LINE.finditer(block), 10_000):
        text = match[0].decode()
        if not text.strip(DELIMITERS + '\n"\xa0'):
            continue
        lines.append((match.start(), match.end(), text))
        if not _is_comment(text):
            count, size = count + 1, size + len(text)
        if count >= _SAMPLED_LINES or (count >= 8 and size > _SAMPLED_CHARACTERS):
            break
    return lines


def _delimiter(lines: list[str]) -> str:
    """The first delimiter that splits most lines evenly. Title rows may split any way."""
    lines = lines[-20:]
    best, best_share = "\t", 0.0
    for delimiter in DELIMITERS:
        if not any(delimiter in line for line in lines):
            continue
        widths = [len(split_line(line, delimiter)) for line in lines]
        split = [width for width in widths if width > 1]
        if 2 * len(split) <= len(widths) and not (len(widths) == 2 and widths[1] > 1):
            continue
        if delimiter == "\t" and len(split) >= 0.9 * len(widths):
            return delimiter
        share = Counter(split).most_common(1)[0][1] / len(widths)
        if share > best_share and not (delimiter == " " and best_share):
            best, best_share = delimiter, share
    return best


def _first_row(rows: list[list[str]], lines: list[str]) -> int:
    """The position of the header, or of the first data row where there is no header."""
    filled = [sum(map(bool, row)) for row in rows]
    plain = [at for at, line in enumerate(lines) if not _is_comment(line)]
    if not plain:
        return len(rows) - 1
    reach = sorted(filled[at] for at in plain)[len(plain) * 3 // 4]
    first = next(at for at in plain if not _is_title(rows[at : at + 3], reach))
    # One comment as wide as the table is its header (STRING). Several describe it (cBioPortal).
    wide = [at for at in range(first) if at not in plain and filled[at] >= max(reach, 2)]
    if wide == [first - 1] and not any(map(is_number, rows[first - 1])):
        spaced = lines[first - 1].lstrip('"').startswith("# ")
        if not spaced or any(map(is_number, rows[first])):
            return first - 1
    return first


def _is_title(rows: list[list[str]], reach: int) -> bool:
    """Whether the first of these rows is too empty to head a table with ``reach`` columns."""
    row, filled = rows[0], sum(map(bool, rows[0]))
    if filled >= reach or len(rows) == 1:
        return False
    if filled < reach - 1:
        return 2 * filled <= reach or not any(map(is_number, rows[1]))
    # One name short: the row names have none, or this is a short title above the real header.
    if not row[0]:
        return False
    below_is_text = not any(map(is_number, rows[1]))
    if filled == 1:
        return below_is_text or " " in row[0] or "=" in row[0]
    return below_is_text and any(map(is_number, rows[-1]))
