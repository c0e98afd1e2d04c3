"""A model of censoring given the features: a tree of log-rank splits, with a Kaplan–Meier curve in each leaf.

It assumes no shape. That matters, since a study that closes on one day ends each year's follow-up at once.
For the same reason it also sees the day on which follow-up began, and the site, since sites often follow their
patients for different times.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from tabxai.core.arrays import Array
from tabxai.stats.survival import expected_events, follow_up, is_followed, is_known, uncensored_chances

LEAST_CHANCE = (
    0.05  # of being followed to the horizon: below it, the few who were cannot stand in for the rest
)

_NEARLY_ALL = 0.9
_BINS = 32
_FEWEST_ROWS, _LEAST_SHARE = 30, 0.01  # of a leaf
_LEAST_RATIO = 1.2  # between the rates of censoring on the two sides of a split
# A needless split costs little once censoring is known to follow the features, so later splits come more easily.
_FIRST_LEVEL, _LATER_LEVEL = 0.01, 0.2
_CUTS_WORTH = 8  # the cuts of one numeric feature count as about this many independent tests


class Strata(NamedTuple):
    leaves: list[Array]  # the rows of each leaf
    # The feature of each split. The site and the start date are numbered after the columns of X. Only the
    # first split had to pass a strict test.
    features: list[int]


def with_chances(X: Array, is_category: Array, y: Array, horizon: float) -> Array:
    """Add each row's `chance` of being uncensored, given its features. None is added if censoring depends on none."""
    y, leaves = (
        follow_up(y["time"], y["status"], y["start"], y["site"]),
        censoring_strata(X, is_category, y, horizon).leaves,
    )
    if len(leaves) == 1:
        return y
    chances = [uncensored_chances(y[rows], horizon, np.ones((1, len(rows))))[0] for rows in leaves]
    at_horizon = [
        leaf_chances[is_followed(y[rows], horizon)].max(initial=0)
        for rows, leaf_chances in zip(leaves, chances, strict=True)
    ]
    least = min(LEAST_CHANCE, max(at_horizon))
    for rows, leaf_chances, horizon_chance in zip(leaves, chances, at_horizon, strict=True):
        is_kept = horizon_chance >= least or _is_settled_early(
            leaf_chances[is_known(y[rows], horizon)], len(rows)
        )
        y["chance"][rows] = leaf_chances if is_kept else 0
    return y


def _is_settled_early(known_chances: Array, n_rows: int) -> bool:
    """Whether nearly all of a leaf had an event while it was still followed, as in the last stage of a disease.

    The heaviest row does not count, since a last row that happens to be an event takes all the weight that is left.
    """
    weights = np.sort(1 / known_chances[known_chances >= LEAST_CHANCE])[:-1]
    return bool(weights.sum() >= _NEARLY_ALL * n_rows)


def censoring_strata(X: Array, is_category: Array, y: Array, horizon: float) -> Strata:
    is_lost, strata, waiting = ~is_known(y, horizon), Strata([], []), [np.arange(len(y))]
    if not is_lost.any():
        return Strata(waiting, [])
    X, is_category = np.column_stack([X, y["site"], y["start"]]), np.append(is_category, [True, False])
    codes = np.column_stack([_binned(*column) for column in zip(X.T, is_category, strict=True)])
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(y))
    for rows in waiting:
        level = _LATER_LEVEL if strata.features else _FIRST_LEVEL
        split = _best_split(codes[rows], is_category, y["time"][rows], is_lost[rows], fewest, level)
        if split is None:
            strata.leaves.append(rows)
            continue
        feature, is_left = split
        waiting += [rows[is_left], rows[~is_left]]
        strata.features.append(feature)
    return strata


def _binned(values: Array, is_category: bool) -> Array:
    """Quantiles of a number, or the commonest levels of a category. A missing value has the last bin."""
    is_present, bins = ~np.isnan(values), np.full(len(values), _BINS - 1, np.uint8)
    present = values[is_present]
    if is_category:
        ranks = np.argsort(np.argsort(-np.bincount(present.astype(np.intp)), kind="stable"))
        bins[is_present] = np.minimum(ranks[present.astype(np.intp)], _BINS - 2)
    elif len(present):
        cuts = np.sort(present)[np.arange(1, _BINS - 1) * len(present) // (_BINS - 1)]
        bins[is_present] = np.searchsorted(cuts, present)
    return bins


def _best_split(
    codes: Array, is_category: Array, times: Array, is_lost: Array, fewest: float, level: float
) -> tuple[int, Array] | None:
    """The feature and the rows that go left: those up to a number's cut, or those of one level."""
    n_rows, n_features = codes.shape
    cells, total = (codes + _BINS * np.arange(n_features)).ravel(), is_lost.sum()
    by_bin = np.array(
        [
            np.bincount(cells, np.repeat(values, n_features), n_features * _BINS).reshape(n_features, _BINS)
            for values in (np.ones(n_rows), is_lost, expected_events(times, is_lost))
        ]
    )
    size, lost, expected = np.where(is_category[:, None], by_bin, by_bin.cumsum(axis=2))
    is_allowed = (np.minimum(size, n_rows - size) >= fewest) & (by_bin[0] > 0)
    rates = lost * (total - expected), (total - lost) * expected
    is_clear = is_allowed & (np.maximum(*rates) > _LEAST_RATIO * np.minimum(*rates))
    chi_square = is_clear * (lost - expected) ** 2 * total / np.maximum(expected * (total - expected), 1e-9)
    n_tests = np.minimum(is_allowed.sum(axis=1), np.where(is_category, _BINS, _CUTS_WORTH)).sum()
    if not is_clear.any() or chdtrc(1, chi_square.max()) * n_tests > level:
        return None
    feature, cut = np.unravel_index(chi_square.argmax(), chi_square.shape)
    return int(feature), codes[:, feature] == cut if is_category[feature] else codes[:, feature] <= cut
