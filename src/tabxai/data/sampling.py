"""Samples of rows in which the classes keep their shares."""

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.streams import generator


def sample_rows(total: int, n: int, seed: int, strata: Array | None = None) -> Array:
    """The sorted positions of at most `n` of `total` rows. The strata keep their shares."""
    if n >= total:
        return np.arange(total)
    shuffled = _sampling_order(total, seed)
    if strata is None:
        return np.sort(shuffled[:n])
    _, classes, counts = np.unique(np.asarray(strata)[shuffled], return_inverse=True, return_counts=True)
    wanted = counts * n / total
    taken = np.floor(wanted).astype(int)
    if n >= len(counts):
        taken = np.maximum(taken, 1)
    while taken.sum() < n:
        taken[np.argmax(wanted - taken)] += 1
    while taken.sum() > n:
        taken[np.argmax(np.where(taken > 1, taken - wanted, -np.inf))] -= 1
    return np.sort(np.concatenate([shuffled[classes == at][:count] for at, count in enumerate(taken)]))


def sampling_priority(total: int, seed: int, strata: Array | None) -> Array:
    """Per row, about the share of the rows that `sample_rows` must take for this one to be among them."""
    shuffled = _sampling_order(total, seed)
    by_stratum = pd.Series(shuffled).groupby(
        np.zeros(total) if strata is None else np.asarray(strata)[shuffled]
    )
    return ((by_stratum.cumcount() + 0.5) / by_stratum.transform("size")).to_numpy()[np.argsort(shuffled)]


def _sampling_order(total: int, seed: int) -> Array:
    return generator("sample_rows", seed).permutation(total)
