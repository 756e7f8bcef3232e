"""From gene expression and a phenotype to classifiers, biomarkers and patient networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oncoloom.api.annotate import annotate as annotate
    from oncoloom.errors import InputError as InputError

__version__ = "0.1.0"

# Names load on first use, so that importing the package and `--help` stay instant.
_HOMES = {
    "InputError": "errors",
    "annotate": "api.annotate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oncoloom' has no attribute {name!r}")
    return getattr(import_module(f"oncoloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
