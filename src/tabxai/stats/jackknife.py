"""The delete-a-pool jackknife, for scores in which each row is judged by the other rows.

`left_out` is rows × pools: each row's score when it is computed without the other rows of that pool.
"""

import numpy as np
from scipy import special

from tabxai.core.arrays import Array, ratio
from tabxai.stats.intervals import Z_95, few_groups_factor

_ROUNDING = 1e-12


def jackknife_error(left_out: Array, pools: Array) -> float:
    """The standard error of the mean score, widened so that it can be used as a normal one."""
    remaining = np.where(pools[:, None] == np.arange(left_out.shape[1]), np.nan, left_out)
    means = ratio(np.nansum(remaining, axis=0), np.isfinite(remaining).sum(axis=0))
    means = means[np.isfinite(means)]
    if len(means) < 2:
        return np.nan
    return float(np.sqrt((len(means) - 1) * means.var())) * few_groups_factor(len(np.unique(pools)))


def jackknife_test(mean: float, error: float) -> tuple[float, float, float]:
    """The interval of a mean difference, and its two-sided p-value."""
    if not error > _ROUNDING:
        return np.nan, np.nan, 1.0
    margin = Z_95 * error
    return mean - margin, mean + margin, float(2 * special.ndtr(-abs(mean) / error))
