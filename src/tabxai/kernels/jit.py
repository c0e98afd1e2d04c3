"""The one way to compile a kernel."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numpy.typing import NDArray

Array = NDArray[Any]

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a function on first use, without the GIL, and cache it on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        # A compiled kernel holds the kernels that it calls, but numba watches only its own file.
        # The cache is named after the function, so this name renews it when any kernel file changes.
        function.__qualname__ += f"_{_DIGEST}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package nor the user's cache folder is writable
            return numba.njit(**options)(function)

    return compile_lazily


# For kernels that allocate nothing. Without reference counts they compile and run much faster.
lean_kernel = kernel(_nrt=False)
# For those of them that only other kernels call.
inner_kernel = kernel(_nrt=False, no_cpython_wrapper=True)


def on_first_compile(call: Callable[[bool], None]) -> AbstractContextManager[None]:
    """Make the call when the block first compiles a kernel, and tell it whether there is a cache to keep that."""
    return event.install_listener("numba:compile", _FirstCompile(call))


class _FirstCompile(event.Listener):
    def __init__(self, call: Callable[[bool], None]) -> None:
        self._call, self._has_called = call, False

    def on_start(self, started: event.Event) -> None:
        compiled = started.data["dispatcher"]
        if not self._has_called and compiled.py_func.__module__.startswith("tabxai"):
            self._has_called = True
            self._call(compiled.stats.cache_path is not None)

    def on_end(self, ended: event.Event) -> None:
        pass
