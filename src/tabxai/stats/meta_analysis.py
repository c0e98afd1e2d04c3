"""Pooling one figure over sites by random effects, with the interval for a new site (Debray and others, 2017)."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from tabxai.core.arrays import Array
from tabxai.stats.intervals import Z_95

_ROUNDS = 200


class Pooled(NamedTuple):
    """Unknown figures are NaN. A single site keeps its own interval, and that of a new site needs three sites."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    new_low: float = np.nan
    new_high: float = np.nan
    error: float = np.nan
    spread: float = np.nan  # the SD of the sites' true values
    p: float = np.nan  # of Cochran's test that they are all the same


def pooled(values: Array, errors: Array) -> Pooled:
    """Pool by REML, with Hartung and Knapp's interval. Their standard error is floored at the usual one."""
    if not (count := len(values)):
        return Pooled()
    if count == 1:
        return Pooled(values[0], values[0] - Z_95 * errors[0], values[0] + Z_95 * errors[0], error=errors[0])
    variance = _between_variance(values, errors)
    weights = 1 / (errors**2 + variance)
    mean = np.average(values, weights=weights)
    error = np.sqrt(max(1, weights @ (values - mean) ** 2 / (count - 1)) / weights.sum())
    margin = stdtrit(count - 1, 0.975) * error
    reach = stdtrit(count - 2, 0.975) * np.sqrt(variance + error**2) if count > 2 else np.nan
    q = np.sum(((values - np.average(values, weights=errors**-2)) / errors) ** 2)
    figures = mean, mean - margin, mean + margin, mean - reach, mean + reach, error
    return Pooled._make(map(float, (*figures, variance**0.5, chdtrc(count - 1, q))))


def _between_variance(values: Array, errors: Array) -> float:
    """The REML estimate of the variance between sites. Steps are halved, since whole steps can oscillate."""
    variance = float(values.var(ddof=1))
    for _ in range(_ROUNDS):
        weights = 1 / (errors**2 + variance)
        excess = (values - np.average(values, weights=weights)) ** 2 - errors**2
        step = max(0.0, np.average(excess, weights=weights**2) + 1 / weights.sum()) - variance
        if abs(step) < 1e-8 / weights.max():
            return variance + step
        variance += step / 2
    return variance
