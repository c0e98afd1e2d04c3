"""No process that a model starts may outlive ours, even if ours is killed."""

import multiprocessing
import os
import threading
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from joblib import parallel_config


def in_threads() -> AbstractContextManager[Any]:
    """Within this, a user's estimator with `n_jobs` starts threads in place of processes."""
    return parallel_config(backend="threading")


def ending_with_us() -> dict[str, Any]:
    """The options of a process pool whose workers end when this process does."""
    return {"initializer": _watch, "initargs": (_lifeline()[0],)}


@cache
def _lifeline() -> tuple[Any, Any]:
    """Only this process holds the pipe's writing end, which the system closes however the process ends."""
    return multiprocessing.Pipe(duplex=False)


def _watch(lifeline: Any) -> None:
    def end_when_closed() -> None:
        try:
            lifeline.poll(None)
        finally:  # Windows raises an error when the pipe closes
            os._exit(1)

    threading.Thread(target=end_when_closed, daemon=True).start()
