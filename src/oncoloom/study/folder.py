"""The run folder: who may write it, and the finished stages that it keeps for resuming.

    .stages/command          which command the folder belongs to
    .stages/NAME/stage.json  the stage's fingerprint, files, findings and report sections
    .stages/NAME/*.parquet   its tables

A stage is finished when its record, which appears in one rename, and all its files are there.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from oncoloom.errors import InputError, quote_some
from oncoloom.io.text import PathLike
from oncoloom.runtime.atomic import PARTIAL_PREFIX, remove, written_whole

REPORT, MANIFEST, STAGES = "report.html", "manifest.json", ".stages"
PER_GENE = "_per_gene"


@dataclass(frozen=True)
class StageRecord:
    """What is kept of a finished stage. Paths are relative to the run folder.

    ``stores`` look after their own resuming and may have taken hours, so they are never discarded.
    """

    name: str
    fingerprint: str
    seconds: float
    files: list[str]
    stores: list[str]
    tables: list[str]
    sections: list[dict[str, Any]]
    findings: list[dict[str, str]]
    methods: str
    references: list[str]


def output_folder(given: PathLike, command: str) -> Path:
    """Where to write. Refused if it holds anything but earlier results of the same command."""
    path = Path(given).expanduser()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a new or empty folder for the results.")
    owner = path / STAGES / "command"
    if owner.is_file():
        if (earlier := owner.read_text(encoding="utf-8")) != command:
            raise InputError(f"{path} holds results of `oncoloom {earlier}`. Give another folder.")
    elif others := sorted(entry.name for entry in path.glob("[!.]*")):
        raise InputError(
            f"{path} already holds {quote_some(others)}, and is never overwritten. "
            "Give a new or empty folder for the results."
        )
    return path


class RunFolder:
    """A run folder that this process alone may write."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def finished(self, name: str) -> StageRecord | None:
        """The stage's record, if it finished and its files are all still there."""
        record = self._record(name)
        whole = record and all((self.path / f).exists() for f in (*record.files, *record.stores))
        return record if whole else None

    def keep(self, record: StageRecord, tables: Mapping[str, pd.DataFrame], staging: Path) -> None:
        """Record a stage, then move its files in: so none is ever there without a record."""
        with written_whole(self.path / STAGES / record.name) as partial:
            partial.mkdir()
            for name, table in tables.items():
                table.to_parquet(partial / f"{name}.parquet", index=name == PER_GENE)
            (partial / "stage.json").write_text(json.dumps(asdict(record)), encoding="utf-8")
        for file in record.files:
            (self.path / file).parent.mkdir(exist_ok=True)
            remove(self.path / file)
            (staging / file).replace(self.path / file)

    def table(self, record: StageRecord, name: str) -> pd.DataFrame:
        """One table of a finished stage."""
        return pd.read_parquet(self.path / STAGES / record.name / f"{name}.parquet")

    def recorded_stages(self) -> list[str]:
        """The names of all the stages that have a record."""
        return [file.parent.name for file in (self.path / STAGES).glob("[!.]*/stage.json")]

    def discard(self, name: str) -> None:
        """Delete what an outdated stage wrote, and the report that showed it."""
        remove(self.path / REPORT)
        remove(self.path / MANIFEST)
        if record := self._record(name):
            for file in [*record.files, *(f"tables/{table}.tsv" for table in record.tables)]:
                # A folder that someone was sent must not be able to name files outside itself.
                if self.path.resolve() in (self.path / file).resolve().parents:
                    remove(self.path / file)
            remove(self.path / STAGES / name)

    def _record(self, name: str) -> StageRecord | None:
        file = self.path / STAGES / name / "stage.json"
        return StageRecord(**json.loads(file.read_bytes())) if file.is_file() else None


@contextmanager
def claimed(path: Path, command: str) -> Iterator[RunFolder]:
    """Lock the folder for writing, and clear away what a killed run left half-written."""
    path = output_folder(path, command)
    (path / STAGES).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / STAGES / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is writing {path}. Wait, or give another folder.") from None
    with lock:
        _clear_partial_files(path)
        with written_whole(path / STAGES / "command") as partial:
            partial.write_text(command, encoding="utf-8")
        try:
            yield RunFolder(path)
        finally:
            _clear_partial_files(path)


def _clear_partial_files(path: Path) -> None:
    for leftover in [*path.glob(f"{PARTIAL_PREFIX}*"), *path.glob(f"*/{PARTIAL_PREFIX}*")]:
        remove(leftover)
