"""95% intervals and paired tests that treat the rows of one patient as one draw."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from tabxai.core.arrays import Array
from tabxai.core.streams import generator

Z_95 = float(special.ndtri(0.975))
_RESAMPLES = 2000
_FEWEST_BOOTSTRAPPED = 20  # groups; with fewer, the resamples are too much alike
_MOST_BOOTSTRAPPED = 4000  # groups; with more, the t interval is as good and far cheaper
# the floor of a resample's standard error, as a share of the sample's, since a resample can have no spread
_SMALLEST_ERROR = 1 / 3
_FEWEST_FOR_PERCENTILES = 1000
_FEWEST_GROUPS_WITH_EVENTS = 10
_NO_INTERVAL = (np.nan, np.nan)


class Estimate(NamedTuple):
    """A figure with the two ends of its interval. What is unknown is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def resample_counts(n_groups: int, resamples: int) -> Array:
    """resamples × groups: how often each group is drawn."""
    draws = generator("bootstrap", n_groups).integers(n_groups, size=(resamples, n_groups))
    flat = (draws + np.arange(resamples)[:, None] * n_groups).ravel()
    return np.bincount(flat, minlength=resamples * n_groups).reshape(resamples, n_groups).astype(np.float64)


_cached_counts = lru_cache(maxsize=4)(resample_counts)


def _by_group(values: Array, groups: Array) -> tuple[Array, Array]:
    codes = np.unique(groups, return_inverse=True)[1]
    return np.bincount(codes, weights=values), np.bincount(codes).astype(np.float64)


def standard_error(values: Array, groups: Array) -> float:
    """The cluster-robust standard error of the mean."""
    residuals, _ = _by_group(values - values.mean(), groups)
    n_groups = len(residuals)
    return (
        float(np.sqrt((residuals**2).sum() * n_groups / (n_groups - 1)) / len(values))
        if n_groups > 1
        else np.nan
    )


def mean_interval(
    values: Array, groups: Array, *, binary: bool = False, pools: Array | None = None
) -> tuple[float, float]:
    """The interval of the mean of the defined values: Wilson's for 0/1 values, else the bootstrap-t.

    `pools` are sets of whole groups that share random draws.
    """
    defined = ~np.isnan(values)
    values, groups, pools = values[defined], groups[defined], None if pools is None else pools[defined]
    if len(values) == 0:
        return _NO_INTERVAL
    if not binary:
        return _bootstrap_t(values, groups if pools is None else pools)
    size = _independent_rows(values, groups)
    if pools is not None and (error := standard_error(values, pools)) > 0:
        size = min(size, max(1.0, values.var() / error**2))
    return _wilson(float(values.mean()), size)


def error_interval(errors: Array, groups: Array) -> tuple[float, float]:
    """The interval of a mean error. With few groups it is skewed, so the upper end is taken on the log scale."""
    low, high = mean_interval(errors, groups)
    if len(np.unique(groups)) >= _FEWEST_BOOTSTRAPPED or np.isnan(low):
        return low, high
    mean = float(errors.mean())
    return max(0.0, low), mean * float(np.exp(high / mean - 1))


def _bootstrap_t(values: Array, groups: Array) -> tuple[float, float]:
    mean = values.mean()
    sums, sizes = _by_group(values - mean, groups)
    if len(sums) < 2:
        return _NO_INTERVAL
    error = np.sqrt((sums**2).sum()) / len(values)
    if len(sums) < _FEWEST_BOOTSTRAPPED:
        margin = special.stdtrit(len(sums) - 1, 0.975) * standard_error(values, groups)
        return (float(mean - margin), float(mean + margin)) if np.ptp(values) > 0 else _NO_INTERVAL
    if error == 0:
        return float(mean), float(mean)
    if len(sums) > _MOST_BOOTSTRAPPED:
        pivots = special.stdtrit(len(sums) - 1, [0.975, 0.025])
    else:
        moments = np.column_stack([sums, sizes, sums**2, sums * sizes, sizes**2])
        total, size, squares, crossed, size_squares = (_cached_counts(len(sums), _RESAMPLES) @ moments).T
        shift = total / size
        errors = np.sqrt(np.maximum(squares - 2 * shift * crossed + shift**2 * size_squares, 0)) / size
        pivots = np.quantile(shift / np.maximum(errors, _SMALLEST_ERROR * error), [0.975, 0.025])
    low, high = np.clip(mean - pivots * error, values.min(), values.max())
    return float(min(low, mean)), float(max(high, mean))


def _independent_rows(values: Array, groups: Array) -> float:
    """The effective sample size of clustered 0/1 values."""
    share, size = float(values.mean()), float(len(values))
    ones, sizes = _by_group(values, groups)
    if len(sizes) == size:
        return size
    # A few events cannot estimate the correlation within groups, so it is then taken to be 1.
    error, least = standard_error(values, groups), size**2 / (sizes**2).sum()
    is_shown = min((ones > 0).sum(), (ones < sizes).sum()) >= _FEWEST_GROUPS_WITH_EVENTS and error > 0
    return float(np.clip(share * (1 - share) / error**2, 1, size) if is_shown else least)


def _wilson(share: float, size: float) -> tuple[float, float]:
    return _wilson_low(share, size), 1 - _wilson_low(1 - share, size)


def share_interval(share: float, variance: float, most: float) -> tuple[float, float]:
    """Wilson's interval for any figure from 0 to 1, at the sample size that its variance implies, capped at `most`."""
    if not (most > 0 and np.isfinite(share + variance)):
        return _NO_INTERVAL
    share = float(np.clip(share, 0, 1))
    return _wilson(
        share, min(most, max(share * (1 - share) / variance, 1)) if variance > 0 and 0 < share < 1 else most
    )


def few_groups_factor(n_groups: int) -> float:
    """By how much a normal interval must be widened when its variance comes from so few groups."""
    return float(special.stdtrit(n_groups - 1, 0.975) / Z_95) if n_groups > 1 else np.nan


def small_sample_factor(n_groups: int) -> float:
    """`few_groups_factor` for a bootstrap or sandwich variance, which also needs the correction n / (n − 1)."""
    return few_groups_factor(n_groups) * float(np.sqrt(n_groups / max(1, n_groups - 1)))


def _wilson_low(share: float, size: float) -> float:
    """Wilson's lower end, lowered to the Poisson bound for up to three events, where it covers too little."""
    if share == 0:
        return 0.0
    centre = share + Z_95**2 / (2 * size)
    low = (centre - Z_95 * np.sqrt(share * (1 - share) / size + Z_95**2 / (4 * size**2))) / (
        1 + Z_95**2 / size
    )
    events = share * size
    return float(min(low, special.gammaincinv(events, 0.05) / size) if events < 3.5 else low)


def paired_p_value(differences: Array, groups: Array) -> float:
    """Two-sided, by the normal form of the sign-flip test; for 0/1 values it is McNemar's."""
    sums, _ = _by_group(differences, groups)
    spread = np.sqrt((sums**2).sum())
    if spread == 0:
        return 1.0
    # The exact test cannot give less than 2 / 2ⁿ, but its normal approximation can.
    return float(max(2 * special.ndtr(-abs(sums.sum()) / spread), 2.0 ** (1 - int(np.count_nonzero(sums)))))


def holm(p_values: Array) -> Array:
    """Holm's correction for testing all of these at once."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def bootstrap_interval(value: float, resampled: Array) -> tuple[float, float]:
    """The percentile interval of a statistic's bootstrap values, or the normal interval if there are under
    1,000.

    There is none if they are all the same, as for a perfect score: the bootstrap cannot tell how sure that is.
    """
    defined = resampled[np.isfinite(resampled)]
    if len(defined) < len(resampled) / 2 or np.ptp(defined) < 1e-12:
        return _NO_INTERVAL
    if len(resampled) < _FEWEST_FOR_PERCENTILES:
        low, high = np.clip(
            value + np.array([-Z_95, Z_95]) * defined.std(ddof=1), defined.min(), defined.max()
        )
    else:
        low, high = np.quantile(defined, [0.025, 0.975])
    return float(min(low, value)), float(max(high, value))


def gap_interval(first: tuple[float, ...], second: tuple[float, ...], n_pairs: int) -> tuple[float, float]:
    """The interval of the difference of two independent means, each given as (mean, low, high).

    It is widened for being the largest of `n_pairs` differences (Bonferroni).
    """
    widening = special.ndtri(1 - 0.025 / n_pairs) / Z_95
    gap = first[0] - second[0]
    below = np.hypot(first[0] - first[1], second[2] - second[0])
    above = np.hypot(first[2] - first[0], second[0] - second[1])
    return float(gap - widening * below), float(gap + widening * above)
