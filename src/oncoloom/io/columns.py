"""Whether a column of a sample table holds measurements or categories."""

import numpy as np
import pandas as pd

from oncoloom.errors import InputError
from oncoloom.io.numbers import is_number
from oncoloom.io.tables import as_numbers

_MOSTLY, _MANY_VALUES = 0.8, 10


def typed_column(column: pd.Series) -> pd.Series:
    """The column as numbers if it holds numbers, and otherwise as it is.

    Measurements with stray text, such as ages with a ``>89``, are an `InputError`: as categories
    they would mean nothing.
    """
    numeric = [
        is_number(value) or value.lower().lstrip("+-") == "inf"
        for value in column.dropna().astype(str).unique()
    ]
    if numeric and (all(numeric) or sum(numeric) > max(_MANY_VALUES, _MOSTLY * len(numeric))):
        return measurements(column)
    return column


def measurements(column: pd.Series) -> pd.Series:
    """The column as finite numbers and gaps."""
    numbers = as_numbers(column)
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"Column {column.name!r} is infinite for {infinite.idxmax()!r}. Give a number, or "
            "leave the cell empty."
        )
    return numbers
