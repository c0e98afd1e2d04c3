"""The statistics behind claims about features: the test of signal, ranks over refits, and the trend."""

import numpy as np
from scipy import special
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata

from tabxai.core.arrays import Array

_BINS = 10
_MONOTONE = 0.9  # of the variance of the mean effects by bin, the share that one trend must explain
_OWN_EFFECT = 0.5  # of the attributions' variance, the share that the feature's own value must explain


def signal_p_values(gains: Array, clusters: Array, freedom: Array | float) -> Array:
    """Per column of rows × features, the one-sided p-value that the mean is above 0.

    Each row also trained the models that judge the others. If they spend ν degrees of `freedom` on a
    column of noise, its t statistic is (Q − ν)/√Q with Q ~ χ²(ν), which tends to twice a normal's variance.
    """
    codes = np.unique(clusters, return_inverse=True)[1]
    means, n_clusters = gains.mean(axis=0), codes.max() + 1
    sums = np.zeros((n_clusters, gains.shape[1]))
    np.add.at(sums, codes, gains - means)
    errors = np.sqrt((sums**2).sum(axis=0) * n_clusters / max(1, n_clusters - 1)) / len(gains)
    t = np.divide(means, errors, out=np.zeros(len(means)), where=errors > 0)
    z = -special.ndtri(special.stdtr(max(1, n_clusters - 1), -np.maximum(t, 0)))
    return np.where(t > 0, special.chdtrc(freedom, (z + np.sqrt(z**2 + 4 * freedom)) ** 2 / 4), 1.0)


def rank_bounds(importance: Array) -> tuple[Array, Array]:
    """Each feature's best and worst rank in each row. They differ where features tie, as unused ones do."""
    return rankdata(-importance, "min", axis=-1), rankdata(-importance, "max", axis=-1)


def is_in_top(importance: Array, k: int) -> Array:
    return (rank_bounds(importance)[1] <= k) & (importance > 0)


def rank_correlation(values: Array, effects: Array) -> float:
    """Spearman's, among the known values; 0 where either side is constant."""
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
