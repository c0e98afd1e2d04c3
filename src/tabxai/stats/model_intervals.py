"""95% intervals for a model's performance, which also hold near a perfect score and over folds."""

from collections.abc import Iterable

import numpy as np

from tabxai.core.arrays import Array
from tabxai.stats.intervals import Z_95, Estimate, small_sample_factor

_FEWEST_PARAMETERS = 20


def bootstrap_variance(resampled: Array) -> float:
    defined = resampled[np.isfinite(resampled)]
    return float(defined.var(ddof=1)) if len(defined) >= len(resampled) / 2 else np.nan


def explained_variance_interval(value: float, resampled: Array, n_groups: int) -> tuple[float, float]:
    """The interval of R², computed on the logarithm of 1 − R²."""
    low, high = ratio_interval(1 - value, 1 - resampled, n_groups)
    return 1 - high, 1 - low


def ratio_interval(value: float, resampled: Array, n_groups: int) -> tuple[float, float]:
    """The interval of a positive figure, computed on the log scale."""
    error = np.sqrt(bootstrap_variance(np.log(np.where(resampled > 0, resampled, np.nan))))
    stretch = float(np.exp(Z_95 * error * small_sample_factor(n_groups)))
    return value / stretch, value * stretch


def worth_of_mean(worths: Iterable[float]) -> float:
    """The effective sample size of an unweighted mean of shares, from the effective size of each."""
    known = np.array([worth for worth in worths if worth > 0])
    return float(len(known) ** 2 / (1 / known).sum()) if len(known) else 0.0


def noise_share(lead: float, n_features: int) -> float:
    """The share r of noise in what a model has learnt, from its `lead` over chance in standard errors.

    When each tested row also trained the models of other splits, the variance of a pooled figure is 1 + r times
    that of independent rows: with noise alone, each pair of rows counts twice, once in each role. For a linear
    score with d parameters, the lead is √d (1 − r) / √r.
    """
    if not lead > 0:
        return 1.0
    strength = lead**2 / max(n_features, _FEWEST_PARAMETERS)
    return float(2 / (2 + strength + np.sqrt(strength * (strength + 4))))


def widened(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(
        estimate.value, *(float(estimate.value + factor * (end - estimate.value)) for end in estimate[1:])
    )
