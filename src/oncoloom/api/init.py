"""Starting a study file."""

from importlib.resources import files
from pathlib import Path

from oncoloom.errors import InputError
from oncoloom.runtime.atomic import written_whole


def init(path: str | Path = "study.toml") -> Path:
    """Write a commented study file to fill in. An existing file is never replaced."""
    if (target := Path(path).expanduser()).exists():
        raise InputError(f"{target} already exists. Edit it, or give another name.")
    with written_whole(target) as partial:
        partial.write_bytes((files("oncoloom.study") / "template.toml").read_bytes())
    return target
