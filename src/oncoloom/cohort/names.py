"""Names compared as people mean them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from oncoloom.arrays import Bools

# Folded names that describe samples. Taken for a gene, a 0/1 label would leak into every model.
ABOUT_SAMPLES = re.compile(
    r"[a-z]*(labels?|class|group|outcome|status|type|stage|grade)|y|target|response|condition"
    r"|(is|has)(tumou?r|cancer|normal|case|control|primary)|(is)?(metasta[a-z]+|responder|dead)"
    r"|tumou?r|cancer|diagnosis|age|sex|gender|batch|event|time|os(time|months|event)?|purity|fold"
)


def folded(name: str) -> str:
    """A name without its letter case, spaces and punctuation.

    >>> folded(" OS.time"), folded("os_Time")
    ('ostime', 'ostime')
    """
    key = name.casefold()
    return key if key.isalnum() else re.sub(r"[\W_]+", "", key) or name.strip()


def fitting(names: Sequence[str], pattern: str) -> Bools:
    """Mark the names that match a pattern from start to end."""
    return np.asarray(pc.match_substring_regex(pa.array(names, pa.string()), f"^({pattern})$"))


def among(names: pd.Index, others: pd.Index) -> Bools:
    """Mark the names that ``others`` has. For long lists of text, ``isin`` is 20 times slower."""
    return np.asarray(others.unique().get_indexer(names) >= 0)


def counts_up(names: Sequence[str]) -> bool:
    """Whether names are only the numbers from 0 or 1 upwards.

    >>> counts_up(["1", "2", "3"]), counts_up(["1", "2", "9"])
    (True, False)
    """
    if not names or names[0] not in ("0", "1"):
        return False
    return all(name == str(number) for number, name in enumerate(names, int(names[0])))
