"""Folds inside the training rows, for choices that may not see the test rows."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.streams import generator


def inner_folds(
    n_rows: int, strata: Array | None, groups: Array | None, count: int, seed: int
) -> list[tuple[Array, Array]]:
    """The rows to train on and to validate on. A group stays on one side, and each class is always trained on.

    There may be fewer than `count`, or none, if the rows are very few. A single group is parted by rows.
    """
    units = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    if not units.any():
        units = np.arange(n_rows)
    strata = np.zeros(n_rows, dtype=np.intp) if strata is None else strata
    rarity = np.full(units.max() + 1, n_rows)
    np.minimum.at(rarity, units, np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata])
    order = np.lexsort((generator(seed, "inner folds").random(len(rarity)), rarity))
    fold_of = (np.argsort(order) % count)[units]
    folds = []
    for is_held in (fold_of == fold for fold in range(count)):
        is_held &= ~np.isin(units, units[~np.isin(strata, strata[~is_held])])
        if is_held.any() and (~is_held).sum() > 1:
            folds.append((np.flatnonzero(~is_held), np.flatnonzero(is_held)))
    return folds
