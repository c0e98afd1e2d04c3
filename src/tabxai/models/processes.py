"""No process that a model starts may outlive ours, even if ours is killed."""

import multiprocessing
import os
import threading
from contextlib import AbstractContextManager
from typing import Any

from joblib import parallel_config

# Only this process holds the pipe's writing end, which the system closes however the process ends.
# It is made on import: if two threads each made one, the dropped pipe would end its workers.
_LIFELINE, _HELD_END = multiprocessing.Pipe(duplex=False)


def in_threads() -> AbstractContextManager[Any]:
    """Within this, a user's estimator with `n_jobs` starts threads in place of processes."""
    return parallel_config(backend="threading")


def ending_with_us() -> dict[str, Any]:
    """The options of a process pool whose workers end when this process does."""
    return {"initializer": _watch, "initargs": (_LIFELINE,)}


def _watch(lifeline: Any) -> None:
    def end_when_closed() -> None:
        try:
            lifeline.poll(None)
        finally:  # Windows raises an error when the pipe closes
            os._exit(1)

    threading.Thread(target=end_when_closed, daemon=True).start()
