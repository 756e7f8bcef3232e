"""Names compared as people mean them."""

import re


def folded(name: str) -> str:
    """A name without its letter case, spaces and punctuation.

    >>> folded(" OS.time"), folded("os_Time")
    ('ostime', 'ostime')
    """
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()
