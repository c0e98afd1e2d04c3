"""Features that only recode another, as an age band does age. Adjusted for each other, neither would show its effect."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.results.claims.terms import FEWEST_OF_LEVEL, Terms

_MOST_BANDS = 10
_FIRST_ROWS = 500  # nearly every pair is ruled out on these


def recodings(terms: list[Terms], X: Rows, features: Array) -> dict[int, int]:
    """For each coarser form of another feature, the finest feature that it follows from."""
    counts = {
        feature: np.unique(terms[feature].known, return_counts=True)[1] for feature in features.tolist()
    }
    # A band of very few rows could follow from another feature by chance.
    banded = [
        feature
        for feature, sizes in counts.items()
        if 2 <= len(sizes) <= _MOST_BANDS and sizes.min() >= FEWEST_OF_LEVEL
    ]
    sources: dict[int, int] = {}
    for source in sorted(counts, key=lambda feature: len(counts[feature])):
        coarser = np.array(
            [feature for feature in banded if len(counts[feature]) < len(counts[source])], dtype=np.intp
        )
        for rows in (X[:_FIRST_ROWS], X):
            most_steps = (
                np.array([len(counts[feature]) - 1 for feature in coarser]) if terms[source].basis else np.inf
            )
            may_tie = terms[source].basis is not None and len(counts[source]) > 2 * _MOST_BANDS
            coarser = coarser[_follows(rows[:, source], rows[:, coarser], most_steps, may_tie=may_tie)]
        sources |= dict.fromkeys(coarser.tolist(), source)
    return sources


def _follows(values: Array, others: Rows, most_steps: Array | float, *, may_tie: bool) -> Array:
    """Whether each other column is missing in the same rows as `values`, and changes only where the sorted
    values do.

    A band may have been cut before the number was rounded. With `may_tie`, a value at a cut may lie on both
    sides.
    """
    is_known = ~np.isnan(values)
    order = np.argsort(values, kind="stable")[: is_known.sum()]
    starts = np.unique(values[order], return_index=True)[1]
    lowest, highest = (side.reduceat(others[order], starts) for side in (np.minimum, np.maximum))
    is_pure = lowest == highest
    is_allowed = is_pure.copy()
    if may_tie:
        before, after = lowest[:-2], lowest[2:]
        is_at_cut = (np.minimum(before, after) == lowest[1:-1]) & (np.maximum(before, after) == highest[1:-1])
        is_allowed[1:-1] |= is_at_cut & is_pure[:-2] & is_pure[2:]
    return (
        (np.isnan(others) != is_known[:, None]).all(axis=0)
        & is_allowed.all(axis=0)
        & ((np.diff(lowest, axis=0) != 0).sum(axis=0) <= most_steps)
    )
