"""Bins of the training rows, which LIME and Anchors describe rows by."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.rounding import roundest
from tabxai.core.schema import Schema

_QUARTILES = (25, 50, 75)
_FINE = np.column_stack([np.arange(1, 16), np.full(15, 0.3)]) / 16  # quantiles, and how far each may move
_TAILS = np.array([(0.01, 0.003), (0.03, 0.008), (0.97, 0.008), (0.99, 0.003)])


@dataclass(frozen=True, eq=False)
class Bins:
    """The states that each column can be in.

    A number is in bin b when `edges[b - 1] < value <= edges[b]`, with no bound beyond the first and the
    last edge. A category's bin is its code. Missing is the state after a column's last bin.
    """

    table: Array  # each column's distinct edges, rising, then NaN; all NaN for a category
    is_category: Array
    missing: Array  # per column, the state of a missing value, which is also the count of its bins

    @classmethod
    def of(cls, schema: Schema, training: Rows) -> "Bins":
        table = np.full((len(schema), len(_QUARTILES)), np.nan)
        finite = np.isfinite(training)
        has_edges = ~schema.is_category & finite.any(axis=0)
        complete = has_edges & finite.all(axis=0)
        if complete.any():
            table[complete] = np.percentile(training[:, complete], _QUARTILES, axis=0).T
        for column in np.flatnonzero(has_edges & ~complete):
            table[column] = np.percentile(training[finite[:, column], column], _QUARTILES)
        return cls._of_edges(schema, table)

    @classmethod
    def fine(cls, schema: Schema, training: Rows, *, tails: bool = True) -> "Bins":
        """16 bins with round edges, and four more in the tails. A column with few values gets a bin for each."""
        quantiles = np.vstack([_FINE, _TAILS]) if tails else _FINE
        table = np.full((len(schema), len(quantiles)), np.nan)
        for column in np.flatnonzero(~schema.is_category):
            known = training[np.isfinite(training[:, column]), column]
            edges = np.unique(known)[:-1]
            if len(edges) > len(quantiles):
                ends = np.quantile(
                    known, quantiles[:, 0] + np.outer([-1, 1], quantiles[:, 1]), method="lower"
                )
                edges = np.unique(np.minimum(roundest(*ends), edges[-1]))
            table[column, : len(edges)] = edges
        return cls._of_edges(schema, table)

    @classmethod
    def _of_edges(cls, schema: Schema, table: Array) -> "Bins":
        table[:, 1:][table[:, 1:] == table[:, :-1]] = np.nan
        table.sort(axis=1)
        n_categories = [len(column.categories) for column in schema.columns]
        missing = np.where(schema.is_category, n_categories, np.isfinite(table).sum(axis=1) + 1)
        return cls(table, schema.is_category, missing.astype(np.int32))

    def edges(self, column: int) -> Array:
        """One column's distinct edges, rising. A category has none, nor has a column with no values."""
        return self.table[column][np.isfinite(self.table[column])]

    def states(self, rows: Rows) -> Array:
        """rows × columns, int32: the bin of each cell, or its column's `missing`."""
        states = np.zeros(rows.shape, dtype=np.int32)
        for edge in self.table.T:
            states += rows > edge
        states[:, self.is_category] = np.nan_to_num(rows[:, self.is_category])
        return np.where(np.isnan(rows), self.missing, states)
