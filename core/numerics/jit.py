"""The one way that kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile on first call, cache on disk, and release the GIL so that threads can share the work.

    The cache notices edits to a kernel's own file only, so kernels that call each other share one.
    """
    jit = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return jit(cache=False)


def inlined(function: F) -> F:
    """A piece of a kernel, compiled into its callers so that their loops become vector code."""
    return numba.njit(inline="always", error_model="numpy")(function)


def either(function: F) -> F:
    """A function that kernels compile in, and that Python calls as it is."""
    return register_jitable(error_model="numpy")(function)
