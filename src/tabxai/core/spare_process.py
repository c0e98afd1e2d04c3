"""A second process that a command starts first of all, while the other cores are still idle.

By the time that there is work for it, it has imported the library that the work needs. It talks over
its standard streams, so it ends by itself when its parent is killed, which a pool's busy worker does not.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

_ANSWER = (
    b"tabxai answers\n"  # what comes before it is noise, such as a greeting that Python prints at its start
)
_started: list[Any] = []
_in_use = threading.Lock()


@contextmanager
def spare_process(module: str) -> Iterator[None]:
    command = [sys.executable, "-P", __file__, module]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    _started.append(process)
    try:
        yield
    finally:
        _started.remove(process)
        process.kill()
        with suppress(OSError), process:  # closing a pipe flushes it, which fails now
            pass


def in_spare_process(call: Callable[[], T]) -> T | None:
    """The call's result, with its warnings given here.

    It is None if no process is free, or if the call failed. The caller then makes the call, and meets its error.
    """
    if not _started or not _in_use.acquire(blocking=False):
        return None
    try:
        process = _started[0]
        process.stdin.write(pickle.dumps(call))
        process.stdin.flush()
        for line in process.stdout:
            if line.endswith(_ANSWER):
                break
        result, caught = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    finally:
        _in_use.release()
    for warning in caught:
        warnings.warn(warning, stacklevel=2)
    return result


def _serve(module: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the answers
    gc.set_threshold(100_000)  # a library's objects live to the end, so scanning them is wasted
    importlib.import_module(module)
    while True:
        call = pickle.load(sys.stdin.buffer)
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            result = call()
        answers.write(_ANSWER + pickle.dumps((result, [entry.message for entry in caught])))
        answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
