"""The contract of a filter of OFEE."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from tabxai.selection.filters import FILTERS, scores_of
from tabxai.testing.cases import require, same

_TELLING_COLUMN = 3


def check_filter(filter: Callable[..., Any] | str) -> None:
    """Hold a filter, or the one registered under a name, to its contract.

    It must give one score per column, highest for a column that nearly gives the class away, the same each
    time and for a sparse matrix, and leave its inputs alone.

    Parameters
    ----------
    filter : callable or str
        A filter, or its name.

    Examples
    --------
    >>> check_filter("anova")
    """
    function = FILTERS.load(filter) if isinstance(filter, str) else filter
    name = filter if isinstance(filter, str) else getattr(filter, "__name__", "the filter")
    for n_classes in (2, 3):
        random = np.random.default_rng(n_classes)
        y = np.arange(90) % n_classes
        X = random.random((90, 6)) * (random.random((90, 6)) < 0.7)
        X[:, _TELLING_COLUMN] = y + 0.2 * random.random(90)
        given, labels, flags = X.copy(), y.copy(), np.zeros(6, dtype=bool)
        scores, again, of_sparse = (
            scores_of(function, name, matrix, labels, flags, 0)
            for matrix in (given, given, sparse.csc_array(X))
        )
        require(same(given, X) and same(labels, y), f"{name} changed its input.")
        require(
            same(scores, again),
            f"{name} differs between two calls. Take random_state as an argument, and use it.",
        )
        require(
            np.nanargmax(scores) == _TELLING_COLUMN,
            f"{name} does not score the telling column highest. High must be good.",
        )
        require(
            np.allclose(scores, of_sparse, equal_nan=True),
            f"{name} scores a sparse matrix otherwise than a dense one.",
        )
