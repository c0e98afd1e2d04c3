"""The one maker of stratified folds. A *unit* is a group of rows that must stay together, or else a row."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.streams import generator


def units_of(n_rows: int, groups: Array | None) -> Array:
    """Per row, its unit, counted from 0."""
    return np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def by_stratum(shuffled: Array, units: Array, classes: Array | None) -> list[Array]:
    """Split the shuffled units into strata by the rarest class among their rows, rarest stratum first."""
    if classes is None:
        return [shuffled]
    rank = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    strata = np.full(units.max() + 1, len(rank))
    np.minimum.at(strata, units, rank[classes])
    return [shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata[shuffled])]


def deal(strata: list[Array], sizes: Array, n_folds: int) -> Array:
    """Per unit, its fold, or -1 if it is in no stratum.

    Each goes to the fold that has the fewest rows of its stratum, and then the fewest rows in all.
    """
    fold_of = np.full(len(sizes), -1)
    totals = [0] * n_folds
    for members in strata:
        loads = [0] * n_folds
        for unit, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            fold = min(zip(loads, totals, range(n_folds), strict=True))[2]
            fold_of[unit] = fold
            loads[fold] += size
            totals[fold] += size
    return fold_of


def inner_folds(
    n_rows: int, classes: Array | None, groups: Array | None, count: int, seed: int
) -> list[tuple[Array, Array]]:
    """Folds inside the training rows, as the rows to train on and to validate on. Each class is always trained on.

    There may be fewer than `count`, or none, if the rows are very few. A single group is parted by rows.
    """
    units = units_of(n_rows, groups)
    if not units.any():
        units = np.arange(n_rows)
    shuffled = np.argsort(generator(seed, "inner folds").random(units.max() + 1))
    fold_of = deal(by_stratum(shuffled, units, classes), np.bincount(units), count)[units]
    folds = []
    for is_held in (fold_of == fold for fold in range(count)):
        if classes is not None:
            is_held &= ~np.isin(units, units[~np.isin(classes, classes[~is_held])])
        if is_held.any() and (~is_held).sum() > 1:
            folds.append((np.flatnonzero(~is_held), np.flatnonzero(is_held)))
    return folds
