"""Gower's distance: how far apart two rows of mixed numbers and categories are."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema

# Scaled values stay within ±_FARTHEST, so a missing one is more than 1 away from all of them.
_FARTHEST = 1e30
_MISSING = 2e30
# A column that was constant in training has no range: any difference in it counts in full.
_NO_SPAN = 1e-12


def differs(first: Array, second: Array) -> Array:
    """Whether each pair of cells differs. Two missing cells count as equal."""
    return (first != second) & ~(np.isnan(first) & np.isnan(second))


@dataclass(frozen=True)
class Gower:
    """The mean over the columns of a gap from 0 to 1.

    For a number, the gap is the difference as a share of the training range, and at most 1. For a
    category it is 0 or 1. Missing is a state of its own, at a gap of 1 from every value.
    """

    origin: Array
    span: Array

    @classmethod
    def of(cls, schema: Schema, training: Rows) -> "Gower":
        known = np.isfinite(training)
        low = training.min(axis=0, where=known, initial=np.inf)
        high = training.max(axis=0, where=known, initial=-np.inf)
        span = np.where(high > low, high - low, _NO_SPAN)
        # Codes differ by at least 1, so the cap gives categories their gap.
        return cls(np.where(np.isfinite(low), low, 0.0), np.where(schema.is_category, 1.0, span))

    def scaled(self, values: Array, columns: Array | slice = slice(None)) -> Array:
        """Rescale the values so that the gap between any two is `min(|a − b|, 1)`."""
        shares = np.clip((values - self.origin[columns]) / self.span[columns], -_FARTHEST, _FARTHEST)
        return np.where(np.isnan(values), _MISSING, shares)

    def gaps(self, first: Array, second: Array, columns: Array | slice = slice(None)) -> Array:
        """The gap of each pair of cells. `columns` says which columns they are, if they are not whole rows."""
        shares = np.fmin(np.abs(first - second) / self.span[columns], 1.0)
        # In C order a row's sum is rounded in the same way whatever rows stand beside it.
        return np.ascontiguousarray(np.where(differs(first, second), shares, 0.0))

    def between(self, first: Rows, second: Rows) -> Array:
        """The distance of each row of `first` to the same row of `second`."""
        return self.gaps(first, second).mean(axis=-1)
