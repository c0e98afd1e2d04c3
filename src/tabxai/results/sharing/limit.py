"""What counts as too few, and what must go with it so that subtraction cannot bring it back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.results.dataset_results import DatasetResults, size_of
from tabxai.results.grouping import grouped
from tabxai.results.records import CohortRow


@dataclass(frozen=True, eq=False)
class Limit:
    """The fewest patients that anything shown of one data set may describe."""

    fewest: int
    results: DatasetResults

    def is_small(self, count: Any) -> Any:
        return (count > 0) & (count < self.fewest)

    def withheld(self, counts: Array, already: Array | bool = False) -> Array:
        """Which lines of a table with known column totals must go.

        A reader can work out the sum of the withheld lines. So the smallest of the others join them, until that
        sum has no small count either.
        """
        is_withheld = self.is_small(counts).any(axis=1) | already
        for line in np.argsort(counts.sum(axis=1), kind="stable"):
            if self.is_small(counts[is_withheld].sum(axis=0)).any() and counts[line].any():
                is_withheld[line] = True
        return is_withheld

    @cached_property
    def common_levels(self) -> set[tuple[str, str]]:
        """Pairs of a feature and a level that may be named."""
        rows = self.results.rows(CohortRow)
        return {(row.feature, row.level) for row in rows if not row.outcome and row.patients >= self.fewest}

    @cached_property
    def rare_outcomes(self) -> set[str]:
        by_outcome = grouped(self.results.rows(CohortRow), "outcome")
        return {name for name, rows in by_outcome.items() if name and self.is_small(patients_in(rows))}


def patients_in(rows: list[CohortRow]) -> int:
    """The number of patients with one outcome. Where patients have several rows, it is the most that any line
    shows.
    """
    has_repeats = any(row.patients < row.n for row in rows)
    return max(row.patients for row in rows) if has_repeats else size_of(rows)
