"""A stage: work whose typed result is cached, and how that result becomes part of the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oncoloom.report.blocks import Chapter
from oncoloom.runtime.reads import take_read_log
from oncoloom.runtime.workers import Workers


@dataclass(frozen=True, eq=False)
class StageContext:
    """What a running stage may use besides its own inputs.

    Attributes:
        folder: The run folder, for a stage that keeps a store there.
        results: For each stage that this one follows, what gives its result.
        force: Whether the user asked to redo everything, so that nothing may be resumed.
    """

    folder: Path
    results: Mapping[str, Callable[[], object]]
    workers: Workers
    seed: int
    force: bool = False

    def result[Earlier](self, stage: str, kind: type[Earlier]) -> Earlier:
        """The result of an earlier stage."""
        result = self.results[stage]()
        assert isinstance(result, kind)
        return result

    def optional[Earlier](self, stage: str, kind: type[Earlier]) -> Earlier | None:
        """The same, for a stage that the study may lack."""
        return self.result(stage, kind) if stage in self.results else None


@dataclass(frozen=True, eq=False)
class FromFolder[Result]:
    """A way to present a result that also reads a store, and so is given the run folder."""

    present: Callable[[Result, Path], Chapter]


@dataclass(frozen=True, eq=False)
class Work[Result]:
    """What a stage's `plan` function returns, once it has read and checked the inputs.

    Attributes:
        compute: The long work. Its result is a frozen value of tables, arrays and plain fields.
        present: Words and draws the result. It may run again without ``compute``.
        save: Writes the result's own files, such as models, into a folder.
        stores: What ``compute`` keeps in the run folder and resumes by itself.
    """

    compute: Callable[[StageContext], Result]
    present: Callable[[Result], Chapter] | FromFolder[Result]
    save: Callable[[Result, Path], None] | None = None
    stores: Sequence[str] = ()

    def chapter(self, result: Result, folder: Path) -> Chapter:
        """The result's part of the report in this run folder."""
        if isinstance(self.present, FromFolder):
            return self.present.present(result, folder)
        return self.present(result)


@dataclass(frozen=True, eq=False)
class Stage:
    """A stage whose inputs have been checked.

    Attributes:
        depends_on: Everything that decides its numbers, and nothing else: keys, paths, cohorts.
        after: The stages whose results it may use. Those that the plan lacks are passed over.
        shown_by: The settings that change only its figures or words.
        caution: What the user should hear before any long work begins.
        files_read: What was read since the stage before it was planned.
    """

    name: str
    work: Work[Any]
    depends_on: object
    after: tuple[str, ...] = ()
    shown_by: object = None
    caution: str = ""
    files_read: tuple[Path, ...] = field(default_factory=take_read_log)
