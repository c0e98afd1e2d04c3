"""Counting patients, where one may have several rows."""

import numpy as np

from tabxai.core.arrays import Array

FEWEST_SHOWN = 5  # patients; what describes fewer stays out of the files that are made for sharing
FEWEST_ROWS_A_SITE = 20  # on average; smaller groups are patients


def patients_of(groups: Array | None, n_rows: int, *, are_patients: bool = False) -> Array:
    """A number for each row's patient. Without groups, or with groups as large as sites, each row is one."""
    if groups is not None:
        names, numbers = np.unique(groups, return_inverse=True)
        if are_patients or n_rows < FEWEST_ROWS_A_SITE * len(names):
            return numbers
    return np.arange(n_rows)


def patients_by_level(codes: Array, patients: Array, n_levels: int) -> Array:
    """How many different patients have each of the codes from 0."""
    pairs = np.unique(patients * n_levels + codes.astype(np.int64))
    return np.bincount(pairs % max(n_levels, 1), minlength=n_levels)
