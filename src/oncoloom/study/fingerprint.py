"""Checksums that tell whether a stage's inputs and settings have changed."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError
from oncoloom.io.text import split_column_name
from oncoloom.outcomes.kinds import outcome_settings
from oncoloom.outcomes.outcome import Outcome
from oncoloom.runtime.own_files import file_sha256, input_files


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of the names and checksums of a folder's input files."""
    path = split_column_name(path)[0]
    if path.is_dir():
        return fingerprint({file.relative_to(path).as_posix(): file for file in input_files(path)})
    if not path.exists():
        raise InputError(f"{path} does not exist. Paths in a study file are relative to that file.")
    return file_sha256(path)


def fingerprint(value: object) -> str:
    """A checksum of settings. Files and tables count by their content, wherever they lie."""
    return hashlib.sha256(json.dumps(value, default=_content, sort_keys=True).encode()).hexdigest()


def _content(value: Any) -> Any:
    if isinstance(value, Path):
        return checksum(value)
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, Cohort):
        described = [value.expression.to_numpy(), value.expression.columns.tolist()]
        assays = {
            n: [t.to_numpy(), list(t.index), list(t.columns)] for n, t in value.assays.items()
        }
        return vars(value) | {"expression": described, "assays": assays, "notes": repr(value.notes)}
    if isinstance(value, Outcome):
        return outcome_settings(value)
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    if isinstance(value, pd.DataFrame | pd.Series):
        rows = pd.util.hash_pandas_object(value).to_numpy()
        return [hashlib.sha256(rows.data).hexdigest(), list(map(str, pd.DataFrame(value).columns))]
    raise TypeError(f"cannot fingerprint {type(value).__name__}")


def paths_in(value: object) -> Iterator[Path]:
    """Every path among some settings."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from paths_in(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from paths_in(item)


def described(value: object) -> Any:
    """Settings as JSON values, for the manifest."""

    def plain(item: object) -> object:
        if isinstance(item, BaseModel):
            fields = type(item).model_fields
            return {fields[name].alias or name: setting for name, setting in item}
        return str(item) if isinstance(item, Path) else f"<{type(item).__name__}>"

    return json.loads(json.dumps(value, default=plain))
