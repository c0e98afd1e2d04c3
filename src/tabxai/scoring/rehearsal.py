"""The default explainers on a toy table, which leaves their kernels in numba's cache.

A first run compiles on one core. Meanwhile this runs on another, and compiles what the run needs later.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from tabxai.explainers import Anchors, Lime, Shap
from tabxai.explainers.hooks import Batch
from tabxai.kernels.jit import on_first_compile
from tabxai.metrics import consistency


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Rehearse in another process if the block has to compile. The run never waits for that process."""

    def start(has_cache: bool) -> None:
        if not has_cache:
            return
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        stack.enter_context(process)
        stack.callback(process.kill)

    with ExitStack() as stack, on_first_compile(start):
        yield


def rehearse() -> None:
    """The tree comes last. By then the run has compiled the kernels of prediction, so they are only loaded."""
    X = np.random.default_rng(0).random((50, 3))
    y, row = X[:, 0] > 0.5, X[:1]
    linear = LogisticRegression().fit(X, y)
    Anchors(search="verified").fit(linear, X).explain(row)
    lime = Lime().fit(linear, X)
    explanation = lime.explain(row)
    lime._neighbour_error(Batch(row, explanation.class_index), explanation)
    consistency(row, row)
    Shap().fit(DecisionTreeClassifier().fit(X, y), X).explain(row)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as the command does
    rehearse()
