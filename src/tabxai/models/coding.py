"""The table that a last step is given, as the numbers that its trees compare."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Coding:
    def __call__(self, table: Any) -> Array:
        return np.asarray(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float64)


def coding_for(final: Any, sample: Any) -> Coding:
    return Coding()
