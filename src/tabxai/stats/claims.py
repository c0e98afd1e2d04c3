"""The statistics behind claims about features: joining p-values, ranks over refits, and the trend."""

from collections.abc import Sequence

import numpy as np
from scipy import special
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata

from tabxai.core.arrays import Array

_BINS = 10
_MONOTONE = 0.9  # of the variance of the mean effects by bin, the share that one trend must explain
_OWN_EFFECT = 0.5  # of the attributions' variance, the share that the feature's own value must explain


def cauchy_combination(p_values: Sequence[float], weights: Sequence[float] | Array) -> float:
    """Combine p-values that may be dependent (Liu and Xie). They are capped so that one near 1 cannot cancel the rest."""
    cotangents = 1 / np.tan(np.pi * np.clip(p_values, 1e-300, 0.9))
    return float(np.arctan2(1, np.average(cotangents, weights=weights)) / np.pi)


def weighted_false_discovery(p_values: Array, weights: Array, total: float) -> Array:
    """Benjamini and Hochberg's adjusted p-values. `total` is the weight of all hypotheses, also of those not given."""
    scaled = np.divide(p_values * total, weights, out=np.full(len(weights), np.inf), where=weights > 0)
    order = np.argsort(scaled, kind="stable")
    adjusted = np.empty(len(scaled))
    adjusted[order] = np.minimum.accumulate((scaled[order] / np.arange(1, len(scaled) + 1))[::-1])[::-1]
    return np.minimum(adjusted, 1)


def p_of_higher_loss(differences: Array, clusters: Array) -> float:
    """The one-sided, clustered p-value of a higher loss. The variance is doubled, since training rows overlap."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], differences - differences.mean())
    freedom = max(1, len(sums) - 1)
    error = np.sqrt(2 * (sums @ sums) * len(sums) / freedom)
    return float(special.stdtr(freedom, -differences.sum() / error)) if error else 1.0


def rank_bounds(importance: Array) -> tuple[Array, Array]:
    """Each feature's best and worst rank in each row. They differ where features tie, as unused ones do."""
    return rankdata(-importance, "min", axis=-1), rankdata(-importance, "max", axis=-1)


def is_in_top(importance: Array, k: int) -> Array:
    return (rank_bounds(importance)[1] <= k) & (importance > 0)


def rank_correlation(values: Array, effects: Array) -> float:
    """Spearman's correlation over the rows with a known value; 0 if either side is constant."""
    known = ~np.isnan(values)
    if known.sum() < 2 or not (np.ptp(values[known]) and np.ptp(effects[known])):
        return 0.0
    return float(np.corrcoef(rankdata(values[known]), rankdata(effects[known]))[0, 1])


def is_one_trend(values: Array, effects: Array, *, rising: bool) -> bool:
    """False for a U shape, and for an effect that depends mostly on other features or on being missing."""
    known = ~np.isnan(values)
    distinct, bins = np.unique(values[known], return_inverse=True)
    if len(distinct) > _BINS:
        bins = np.unique((rankdata(values[known]) - 1) * _BINS // known.sum(), return_inverse=True)[1]
    sizes = np.bincount(bins)
    means = np.bincount(bins, effects[known] - effects[known].mean()) / sizes
    trend = isotonic_regression(means, weights=sizes, increasing=rising).x
    by_bin = sizes @ means**2
    return bool(
        by_bin > _OWN_EFFECT * effects.var() * len(effects) and sizes @ trend**2 >= _MONOTONE * by_bin
    )
