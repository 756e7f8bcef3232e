"""Parquet files, checked against the limits before any value is read."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from oncoloom.errors import InputError
from oncoloom.io import limits


def read_parquet(path: Path, *, matrix: bool = False) -> pd.DataFrame:
    """The frame that a file holds. A ``matrix`` must be within the limits on samples and genes."""
    try:
        with parquet.ParquetFile(path) as file:
            shape = file.metadata.num_rows, file.metadata.num_columns
            if matrix:
                limits.check_shape(path.name, min(shape), max(shape))
            limit = limits.MAX_UNPACKED_BYTES if matrix else limits.MAX_TABLE_BYTES
            limits.check_unpacked(path.name, path.stat().st_size, shape[0] * shape[1], limit)
            return file.read(use_pandas_metadata=True).to_pandas(self_destruct=True)
    except pa.ArrowException as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet ({error}). Write or copy it again."
        ) from error
