"""numba's compiler, with the project's settings and the function's own type."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile a hot loop: cached on disk, and free of the GIL so that threads can share it."""
    settings = {"cache": True, "nogil": True, "error_model": "numpy"} | options
    return cast("Callable[[Function], Function]", numba.njit(**settings))
