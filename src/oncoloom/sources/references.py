"""Reference data that a study can name instead of giving a path. This module loads at once."""

from pathlib import Path

from oncoloom.errors import InputError, suggest
from oncoloom.runtime.progress import Progress

MSIGDB_COLLECTIONS = {
    "go-bp": "c5.go.bp",
    "go-mf": "c5.go.mf",
    "go-cc": "c5.go.cc",
    "reactome": "c2.cp.reactome",
    "hallmark": "h.all",
}
REFERENCES = ("string", "dorothea", "collectri", *MSIGDB_COLLECTIONS, "kegg", "hgnc")


def is_reference(text: str) -> bool:
    """Whether a text names a reference, with or without a release.

    >>> is_reference("DoRothEA"), is_reference("string@12.5"), is_reference("./string")
    (True, True, False)
    """
    return text.partition("@")[0].lower() in REFERENCES


def reference_path(text: str, progress: Progress | None = None) -> Path:
    """The cached file of a reference such as "go-bp" or "string@12.5", downloaded if need be."""
    from oncoloom.sources.client import Client
    from oncoloom.sources.reference_data import fetch_reference

    name, _, release = text.partition("@")
    if not is_reference(text):
        raise InputError(f"There is no reference {name!r}. {suggest(name, REFERENCES)}")
    delivery = fetch_reference(Client(progress or Progress()), name.lower(), release or None)
    return Path(next(iter(delivery.files.values())))
