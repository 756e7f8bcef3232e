"""GEO series matrices: a sample table written sideways, and for arrays a matrix below it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from oncoloom.errors import InputError
from oncoloom.io import limits
from oncoloom.io.delimited import read_delimited
from oncoloom.io.layout import split_line
from oncoloom.io.matrix import Matrix, MatrixOptions
from oncoloom.io.text import line_blocks

SERIES_START = re.compile(rb'\s*"?!(Series|Sample)_')
_BEGIN, _END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
_KEPT_FIELDS = ("title", "source_name_ch1", "platform_id", "description")


class NoValuesError(InputError):
    """A series matrix that holds only the sample table."""


def read_series_matrix(blocks: Iterator[bytes], path: Path, options: MatrixOptions) -> Matrix:
    """An array series' probes, with its sample table."""
    metadata, table = _split(blocks, path.name)
    samples = _sample_table(metadata, path.name).set_index("sample")
    if not _has_rows(table):
        found = re.search(r"GSE\d+", metadata)
        series = found[0] if found else "GSE..."
        raise NoValuesError(
            f"{path.name} holds only the sample table, as GEO's RNA-seq series matrices do, so "
            f"give it as the samples. The counts are in {series}_raw_counts_GRCh38.p13_NCBI.tsv.gz "
            f"or the series' supplementary files: `oncoloom fetch geo {series}` gets them."
        )
    matrix = read_delimited(_to_the_end(chain([table], blocks), path.name), path, options)
    annotation = samples.reindex(matrix.samples).reset_index(drop=True)
    return replace(matrix, format="GEO series matrix", annotation=annotation)


def read_series_samples(blocks: Iterator[bytes], name: str) -> pd.DataFrame:
    """A row for each GSM sample, with a column for each ``key: value`` characteristic."""
    return _sample_table(_split(blocks, name)[0], name)


def has_values(path: Path) -> bool:
    """Whether a series matrix has rows in its table, as an array series does."""
    return _has_rows(_split(line_blocks(path), path.name)[1])


def _has_rows(table: bytes) -> bool:
    return b"\n" in table.partition(_END)[0].strip(b'\n\t "')


def _split(blocks: Iterator[bytes], name: str) -> tuple[str, bytes]:
    """The metadata, and the part of the table that was read with it."""
    parts = []
    for block in blocks:
        before, marker, after = block.partition(_BEGIN)
        parts.append(before)
        limits.check_bytes(name, sum(map(len, parts)), limits.GIB, "its metadata")
        if marker:
            return b"".join(parts).decode(), after.partition(b"\n")[2] + next(blocks, b"")
    return b"".join(parts).decode(), b""


def _to_the_end(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    for block in blocks:
        rows, marker, _ = block.partition(_END)
        yield rows.rstrip(b'"')
        if marker:
            return
    raise InputError(f"{name} lacks its last line, so it was cut short. Download it again.")


def _sample_table(metadata: str, name: str) -> pd.DataFrame:
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for line in metadata.split("\n"):
        field, *cells = split_line(line, "\t")
        if not field.startswith("!Sample_"):
            continue
        field = field.removeprefix("!Sample_")
        for sample, cell in enumerate(cells):
            # Samples list their characteristics in their own order, so each cell names its key.
            if field.startswith("characteristics") and cell:
                key, colon, value = cell.partition(":")
                key, value = (key.strip(), value) if colon else ("characteristics", cell)
                key += " (channel 2)" * field.endswith("ch2") + " (GEO)" * (key == "sample")
                columns[key].setdefault(sample, value)
            elif field in ("geo_accession", *_KEPT_FIELDS) and cell:
                key = "sample" if field == "geo_accession" else field.removesuffix("_ch1")
                columns[key].setdefault(sample, cell)
    if "sample" not in columns:
        raise InputError(f"{name} has no !Sample_geo_accession line. Download it again.")
    return pd.DataFrame({"sample": columns.pop("sample"), **columns})
