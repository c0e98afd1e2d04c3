"""Filters that judge one column at a time, and the way from any filter to a ranking.

A filter is `function(X, y)` and gives one score for each column, or `(scores, p_values)`. High is good and
NaN ranks last. `X` is a float matrix with no missing cell and no constant column, sparse if the user's is;
`y` holds classes from 0. A filter that names `is_category` or `random_state` among its arguments gets them.
For a regression target, `y` holds its fifths and `quantity` its values. With censoring there is `sample_weight`.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.registry import Registry
from tabxai.core.streams import generator
from tabxai.selection.columns import Matrix, binned, by_block, cross_tabulated, table_information

Filter = Callable[..., Any]

FILTERS = Registry(
    "filter",
    {
        "chi2": f"{__name__}:chi2",
        "anova": f"{__name__}:anova",
        "mutual_info": f"{__name__}:mutual_info",
        "mrmr": "tabxai.selection.joint_filters:mrmr",
        "relieff": "tabxai.selection.joint_filters:relieff",
        "forward": "tabxai.selection.regression_filters:forward",
        "lasso": "tabxai.selection.regression_filters:lasso",
    },
)
_NEIGHBOURS = 3
_SMALLEST_P = 1e-280  # below it, the leading terms of the tail keep strong columns apart
_SIGNIFICANT_BITS = 36


def chi2(X: Matrix, y: Array, *, is_category: Array) -> Array:
    """Minus the log p-value of the contingency test, on categories or quintiles."""
    statistic, _, height, width = by_block(
        X, is_category, lambda block, flags: cross_tabulated(binned(block, flags), y)
    )
    shape, half = (height - 1) * (width - 1) / 2, statistic / 2
    with np.errstate(all="ignore"):
        p_value = special.gammaincc(shape, half)
        tail = half - (shape - 1) * np.log(half) + special.gammaln(shape) + np.log1p(-(shape - 1) / half)
        return np.where(p_value > _SMALLEST_P, -np.log(p_value), tail)


def scaled_chi2(X: Matrix, y: Array, *, is_category: Array) -> Array:
    """scikit-learn's `chi2` on min-max scaled columns."""
    members = _indicators(y)

    def statistic(block: Array, _: Array) -> Array:
        scaled = (block - block.min(axis=1, keepdims=True)) / np.ptp(block, axis=1, keepdims=True)
        expected = np.outer(scaled.sum(axis=1), members.mean(axis=0))
        return ((scaled @ members - expected) ** 2 / expected).sum(axis=1)

    return by_block(X, is_category, statistic)


def anova(X: Matrix, y: Array, *, is_category: Array) -> Array:
    """The F statistic. With categories present, Pillai's F for those, and all as minus log p-values."""
    members = _indicators(y)
    n_rows, n_classes = members.shape

    def statistic(block: Array, flags: Array) -> Array:
        centred = block - block.mean(axis=1, keepdims=True)
        means = centred @ members / members.sum(axis=0)
        between, within = means**2 @ members.sum(axis=0), ((centred - means @ members.T) ** 2).sum(axis=1)
        above, below = np.full(len(block), n_classes - 1.0), np.full(len(block), n_rows - n_classes + 0.0)
        if flags.any():
            pearson, _, height, _ = cross_tabulated(binned(block[flags], flags[flags]), y)
            rank = np.minimum(height, n_classes) - 1
            between[flags], within[flags] = pearson / n_rows, rank - pearson / n_rows
            above[flags] = (height - 1) * (n_classes - 1)
            below[flags] = rank * (n_rows - np.maximum(height, n_classes))
        within[within < 1e-14 * between] = 0
        return np.stack([between / above / (within / below), above, below])

    with np.errstate(all="ignore"):
        ratio, above, below = by_block(X, is_category, statistic)
        return _f_evidence(ratio, above, below) if is_category.any() else ratio


def _f_evidence(ratio: Array, above: Array, below: Array) -> Array:
    """Minus the log p-value of F, which compares across degrees of freedom."""
    p_value, x, a, b = (
        special.fdtrc(above, below, ratio),
        below / (below + above * ratio),
        below / 2,
        above / 2,
    )
    tail = (
        np.log(a) + special.betaln(a, b) - a * np.log(x) - b * np.log1p(-x) + np.log1p(-x * (a + b) / (a + 1))
    )
    return np.where(p_value > _SMALLEST_P, -np.log(p_value), tail)


def mutual_info(X: Matrix, y: Array, *, is_category: Array) -> Array:
    """Ross's nearest-neighbour estimate in nats, with ties counted; a contingency table for categories."""

    def estimate(block: Array, flags: Array) -> Array:
        scores = neighbour_information(block, y)
        scores[flags] = table_information(binned(block[flags], flags[flags]), y)
        return np.maximum(scores, 0)

    return by_block(X, is_category, estimate)


def jittered_mutual_info(X: Matrix, y: Array, *, is_category: Array, random_state: int) -> Array:
    """As scikit-learn estimates it for dense input: ties are broken by a trace of noise."""
    noise = generator("jitter", random_state)

    def estimate(block: Array, _: Array) -> Array:
        scaled = block / block.std(axis=1, keepdims=True)
        amount = 1e-10 * np.maximum(1, np.abs(scaled).mean(axis=1, keepdims=True))
        return np.maximum(neighbour_information(scaled + amount * noise.standard_normal(block.shape), y), 0)

    return by_block(X, is_category, estimate)


def neighbour_information(block: Array, y: Array) -> Array:
    """Ross's estimate for each row of `block`. A class of one row has no neighbour and is left out."""
    from tabxai.kernels.information import neighbour_terms

    has_neighbour = np.bincount(y)[y] > 1
    if not has_neighbour.any():
        return np.zeros(len(block))
    if not has_neighbour.all():
        block, y = np.ascontiguousarray(block[:, has_neighbour]), y[has_neighbour]
    counts, digamma = np.bincount(y), special.digamma(np.arange(len(y) + 1))
    order, terms = np.argsort(block, axis=1), np.empty(len(block))
    ordered, starts = np.take_along_axis(block, order, axis=1), np.concatenate([[0], np.cumsum(counts)])
    neighbour_terms(ordered, y.astype(np.int32)[order], starts, _NEIGHBOURS, digamma, terms)
    return digamma[len(y)] - digamma[counts[y]].mean() + terms


def _indicators(y: Array) -> Array:
    return (y[:, None] == np.unique(y)).astype(np.float64)


def scores_of(
    function: Filter, name: str, X: Matrix, y: Array, is_category: Array, seed: int, **more: Any
) -> Array:
    """Call a filter with the arguments that it names, and check its answer."""
    offered = {"is_category": is_category, "random_state": seed, **more}
    named = inspect.signature(function).parameters
    answer = function(X, y, **{key: value for key, value in offered.items() if key in named})
    scores = np.asarray(answer[0] if isinstance(answer, tuple) else answer)
    if scores.shape != (X.shape[1],) or scores.dtype.kind not in "fiub":
        raise InputError(
            f"The filter {name!r} gave {scores.dtype} values of shape {scores.shape} for {X.shape[1]} columns. "
            "It must give one number for each column."
        )
    return scores.astype(np.float64)


def ranks_of(scores: Array, varies: Array) -> Array:
    """Ranks from 1, given the scores of the columns that vary. Ties go to the earlier, constants last."""
    # Scores that differ only by the order of a sum are ties.
    mantissa, exponent = np.frexp(scores)
    rounded = np.ldexp(np.round(mantissa * 2.0**_SIGNIFICANT_BITS), exponent - _SIGNIFICANT_BITS)
    best_first = np.flatnonzero(varies)[np.argsort(-rounded, kind="stable")]
    ranks = np.empty(len(varies), dtype=np.int64)
    ranks[np.concatenate([best_first, np.flatnonzero(~varies)])] = np.arange(1, len(varies) + 1)
    return ranks
