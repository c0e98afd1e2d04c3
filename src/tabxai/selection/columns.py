"""Working through a dense or sparse matrix a few columns at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from tabxai.core.arrays import Array

Matrix = Any  # rows × features: a float array, or a sparse matrix in CSC form
_BLOCK_CELLS = 500_000
_BINS = 5


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def blocks(X: Matrix, *, height: int = 0) -> Iterator[tuple[slice, Array]]:
    """Runs of columns, each as a small dense array of columns × rows. `height`: rows that the caller adds."""
    width = max(1, _BLOCK_CELLS // max(X.shape[0], height))
    for start in range(0, X.shape[1], width):
        span = slice(start, start + width)
        yield span, np.ascontiguousarray(dense(X[:, span]).T, dtype=np.float64)


def by_block(X: Matrix, is_category: Array, compute: Callable[[Array, Array], Array]) -> Array:
    """`compute(block, its category flags)` for all columns, which are the last axis of the result."""
    return np.concatenate([compute(block, is_category[span]) for span, block in blocks(X)], axis=-1)


def binned(block: Array, is_category: Array) -> Array:
    """A code for each cell: its category, or its quintile."""
    from tabxai.kernels.information import quantile_codes

    order = np.argsort(block, axis=1)
    codes = np.empty(block.shape, dtype=np.int32)
    quantile_codes(np.take_along_axis(block, order, axis=1), order, np.array(is_category), _BINS, codes)
    return codes


def cross_tabulated(codes: Array, labels: Array) -> Array:
    """For each row of codes against the labels: chi², information, and the table's height and width."""
    from tabxai.kernels.information import contingency

    statistics = np.empty((4, len(codes)))
    contingency(codes, np.array(labels, dtype=np.int32), int(labels.max()) + 1, statistics)
    return statistics


def table_information(codes: Array, labels: Array) -> Array:
    """Mutual information in nats, less the Miller–Madow term, so that many levels are no advantage."""
    _, information, height, width = cross_tabulated(codes, labels)
    return information - (height - 1) * (width - 1) / (2 * len(labels))
