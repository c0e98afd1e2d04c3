"""Counting patients, where one may have several rows."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.rounding import roundest

FEWEST_SHOWN = 5  # patients; what describes fewer stays out of the files that are made for sharing
FEWEST_ROWS_A_SITE = 20  # on average; smaller groups are patients


def fewest_shown(min_cell: int) -> int:
    return min_cell or FEWEST_SHOWN


def patients_of(groups: Array | None, n_rows: int, *, are_patients: bool = False) -> Array:
    """Each row's patient number. Without groups, or with groups as large as sites, each row is a patient."""
    if groups is not None:
        names, numbers = np.unique(groups, return_inverse=True)
        if are_patients or n_rows < FEWEST_ROWS_A_SITE * len(names):
            return numbers
    return np.arange(n_rows)


def patients_by_level(codes: Array, patients: Array, n_levels: int) -> Array:
    """For each level from 0 to `n_levels` − 1, the number of distinct patients who have it."""
    pairs = np.unique(patients * n_levels + codes.astype(np.int64))
    return np.bincount(pairs % max(n_levels, 1), minlength=n_levels)


def shared_range(values: Array, patients: Array, fewest: int) -> tuple[float, float]:
    """The widest range whose two ends `fewest` distinct patients reach or pass; NaN if there are fewer patients."""
    is_known, ends = ~np.isnan(values), []
    if np.count_nonzero(np.bincount(patients[is_known])) < fewest:
        return np.nan, np.nan
    for sign in (1, -1):
        lowest = np.full(patients.max() + 1, np.inf)
        np.minimum.at(lowest, patients[is_known], sign * values[is_known])
        ends.append(sign * float(np.partition(lowest, fewest - 1)[fewest - 1]))
    return ends[0], ends[1]


def rounded_range(
    values: Array, patients: Array, fewest: int, beyond: tuple[float, float] = (0, 1 / 12)
) -> tuple[float, float]:
    """Round limits just outside `shared_range`, so that neither discloses an extreme patient's value.

    `beyond` gives the least and the most by which they lie outside it, as shares of its width.
    """
    low, high = shared_range(values, patients, fewest)
    if not low < high:
        return low, high
    margins = np.multiply(beyond, high - low)
    # A quantity that is never negative gets no negative end.
    lower = np.maximum(low - margins[::-1], [low / 2, 0.75 * low] if low >= 0 else -np.inf)
    ends = roundest(*np.column_stack([lower, high + margins]))
    return float(ends[0]), float(ends[1])
