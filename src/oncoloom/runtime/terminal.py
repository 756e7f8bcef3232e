"""Progress bars and messages on stderr."""

from collections.abc import Iterable, Iterator

from rich import progress
from rich.console import Console

from oncoloom.runtime.progress import Item, Progress


class TerminalProgress(Progress):
    """Shows messages, and a bar with the time left."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def track(self, items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
        )
        with progress.Progress(*columns, console=self._console, speed_estimate_period=3600) as bar:
            yield from bar.track(items, total=total, description=description)


def progress_unless(quiet: bool) -> Progress:
    """What the public functions report to."""
    return Progress() if quiet else TerminalProgress()
