"""Compilation of the loops that cannot be written as array operations."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile with Numba: cached on disk, free of the GIL, vectorised, and aware of NaN."""
    compiler = numba.njit(
        cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    return cast(Function, compiler(function))
