"""Finding the training rows that are nearest to others. Explainers and metrics share it."""

from collections.abc import Callable

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.kernels.neighbours import nearest

_ROWS_AT_ONCE = 4096


class Neighbours:
    """An exact search among some rows, in memory that does not grow with the number of queries.

    `coordinates` turns rows into values between which a gap is `min(|a − b|, 1)`, as `Gower.scaled`
    does. They are kept in single precision, so distances within 1e-7 of each other rank either way.
    """

    def __init__(
        self,
        coordinates: Callable[[Rows], Array],
        rows: Rows,
        among: Array | None = None,
        weights: Array | None = None,
    ) -> None:
        self.positions = np.arange(len(rows)) if among is None else np.flatnonzero(among)
        width = coordinates(rows[:1]).shape[1]
        self._coordinates = coordinates
        self._weights = np.ones(width) if weights is None else weights
        self._columns = np.empty((width, len(self.positions)), dtype=np.float32)
        for start in range(0, len(self.positions), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self._columns[:, part] = coordinates(rows[self.positions[part]]).T

    def __len__(self) -> int:
        return len(self.positions)

    def nearest(self, queries: Rows, count: int) -> Array:
        """queries × count positions in `rows`, nearest first; fewer columns if there are fewer rows."""
        count = min(count, len(self))
        if count == 0:
            return np.empty((len(queries), 0), dtype=np.int64)
        points = np.ascontiguousarray(self._coordinates(queries), dtype=np.float32)
        return self.positions[nearest(points, self._columns, self._weights, count)]


def spread(count: int, most: int) -> Array:
    """Up to `most` of `count` positions, evenly spaced: a sample that needs no seed."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)
