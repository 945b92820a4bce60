"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile once, to disk. No `fastmath`: reordered sums would make labels depend on partitioning."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder, the user's cache nor NUMBA_CACHE_DIR is writable
        return numba.njit(**options)(function)


def inlined(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it."""
    return numba.njit(inline="always", error_model="numpy")(function)
