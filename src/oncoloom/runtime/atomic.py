"""Writes that either finish or leave nothing under the final name."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a path to create as a file or folder, and move it to ``target`` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name ends as the target's does, since writers choose their format by suffix.
    partial = target.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{target.name}")
    remove(partial)
    try:
        yield partial
        if partial.is_dir():
            remove(target)
        partial.replace(target)
    finally:
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file or folder if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
