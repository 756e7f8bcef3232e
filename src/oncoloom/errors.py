"""The one error that users are expected to meet."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file or setting cannot be used. The message says where, what was found and what to do."""


def quote_some(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values for a message.

    >>> quote_some("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    names = [repr(str(value)) for value in values]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def suggest(wanted: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near.

    >>> suggest("flods", ["folds", "tune"])
    "Did you mean 'folds'?"
    """
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(wanted.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {quote_some(by_folded.values(), limit=20)}."
