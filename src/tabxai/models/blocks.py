"""Batches of one shape, so that a row's last bits do not depend on the rows that come with it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows

# BLAS picks its kernel by the shape, and treats the rows that are left over after its last full tile
# differently. This is a multiple of every usual tile.
BLOCK = 384


@dataclass(frozen=True, eq=False)
class InBlocks:
    """Calls a function on `size` rows at a time; the last block is filled with repeats of its first row."""

    function: Callable[[Rows], Array]
    size: int = BLOCK
    at_once: int = 1  # how many blocks one call may take, where only the left-over rows matter

    def __call__(self, rows: Rows) -> Array:
        step = self.size * self.at_once
        return np.concatenate([self._filled(rows[at : at + step]) for at in range(0, len(rows), step)])

    def _filled(self, rows: Rows) -> Array:
        lacking = -len(rows) % self.size
        block = np.concatenate([rows, np.repeat(rows[:1], lacking, axis=0)]) if lacking else rows
        return self.function(block)[: len(rows)]
