"""Exact nearest neighbours."""

import numpy as np

from tabxai.kernels.jit import Array, kernel

_BLOCK = 512  # reference rows that stay in the cache while all queries pass over them


@kernel()
def nearest(queries: Array, columns: Array, weights: Array, count: int) -> Array:
    """queries × count positions, nearest first, by the sum of `weight × min(|a − b|, 1)`.

    `columns` holds the reference rows transposed. Of equally near rows the earlier comes first.
    """
    n_columns, n_reference = columns.shape
    positions = np.zeros((len(queries), count), dtype=np.int64)
    distances = np.full((len(queries), count), np.inf)
    sums = np.empty(_BLOCK)
    for start in range(0, n_reference, _BLOCK):
        size = min(_BLOCK, n_reference - start)
        for query in range(len(queries)):
            for at in range(size):
                sums[at] = 0.0
            for column in range(n_columns):
                value, weight = queries[query, column], weights[column]
                others = columns[column, start : start + size]
                for at in range(size):
                    gap = abs(others[at] - value)
                    sums[at] += weight * (gap if gap < np.float32(1) else np.float32(1))
            for at in range(size):
                place = count - 1
                if sums[at] >= distances[query, place]:
                    continue
                while place > 0 and sums[at] < distances[query, place - 1]:
                    distances[query, place] = distances[query, place - 1]
                    positions[query, place] = positions[query, place - 1]
                    place -= 1
                distances[query, place] = sums[at]
                positions[query, place] = start + at
    return positions
