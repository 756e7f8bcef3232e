"""What a stage is given and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from oncoloom.report.blocks import Finding, Section
from oncoloom.runtime.atomic import PARTIAL_PREFIX
from oncoloom.runtime.workers import Workers


@dataclass(frozen=True, eq=False)
class StageContext:
    """What a running stage may use besides its own inputs.

    Attributes:
        folder: The run folder, with the models of earlier stages.
        tables: The tables of the stages that this one follows, by name.
        force: Whether the user asked to redo everything, so that nothing may be resumed.
    """

    folder: Path
    tables: Mapping[str, pd.DataFrame]
    workers: Workers
    seed: int
    force: bool = False

    @property
    def staging(self) -> Path:
        """Where to write files. They move into ``folder`` once the stage is whole."""
        return self.folder / f"{PARTIAL_PREFIX}stage"


@dataclass(frozen=True, eq=False)
class StageOutput:
    """What a stage found. The run folder writes it, and later stages see only its tables.

    Attributes:
        tables: Written, without their index, as ``tables/NAME.tsv``. A name that starts with
            an underscore is passed to later stages but not published.
        files: What the stage itself wrote. What lies in ``staging`` is deleted once it is outdated.
        per_gene: Columns for ``signature.tsv`` and the gene cards, indexed by gene.
        methods: Sentences for the methods paragraph, from the settings that were used.
        references: The works to cite for those methods.
    """

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    findings: Sequence[Finding] = ()
    files: Sequence[Path] = ()
    per_gene: pd.DataFrame | None = None
    methods: str = ""
    references: Sequence[str] = ()

    def joined(self, other: "StageOutput") -> "StageOutput":
        """Both outputs as one. Tables of one name are stacked."""
        shared = self.tables.keys() & other.tables.keys()
        stacked = {name: pd.concat([self.tables[name], other.tables[name]]) for name in shared}
        per_gene = [output.per_gene for output in (self, other) if output.per_gene is not None]
        return StageOutput(
            {**self.tables, **other.tables, **stacked},
            [*self.sections, *other.sections],
            [*self.findings, *other.findings],
            [*self.files, *other.files],
            pd.concat(per_gene, axis=1) if per_gene else None,
            f"{self.methods} {other.methods}".strip(),
            [*self.references, *other.references],
        )


# A stage's `plan` function reads and checks its inputs, then returns the long work as one of these.
Work: TypeAlias = Callable[[StageContext], StageOutput]
