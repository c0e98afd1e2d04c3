"""The one way to compile a kernel."""

from collections.abc import Callable
from typing import Any

import numba
from numpy.typing import NDArray

Array = NDArray[Any]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a function on first use, without the GIL, and cache it on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package nor the user's cache folder is writable
            return numba.njit(**options)(function)

    return compile_lazily


# For kernels that allocate nothing. Without reference counts they compile and run much faster.
lean_kernel = kernel(_nrt=False)
# For those of them that only other kernels call.
inner_kernel = kernel(_nrt=False, no_cpython_wrapper=True)
