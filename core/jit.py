"""Compilation of the loops that cannot be written as array operations."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, vectorised, and aware of NaN."""
    # This package loads as both `core` and `beliefscope.core`. Numba names a cache entry after
    # __qualname__ and imports the module recorded in it, so each name needs its own entry.
    function.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    compiler = numba.njit(
        cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    return cast(Function, compiler(function))
