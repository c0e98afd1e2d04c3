"""The upstream packages draw from global generators. This makes their draws keyed, and leaves no trace."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_LOCK = threading.RLock()


@contextmanager
def keyed_global_state(key: int) -> Iterator[None]:
    """Seed NumPy's and Python's global generators from a 64-bit key, and put them back afterwards.

    One thread at a time is inside, so the reference explainers gain nothing from threads.
    """
    with _LOCK:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(divmod(int(key), 2**32))  # noqa: NPY002
        random.seed(int(key))
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
