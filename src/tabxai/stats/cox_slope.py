"""The calibration slope of a time-to-event model on its linear predictor (Royston and Altman, 2013)."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.stats.intervals import small_sample_factor
from tabxai.stats.survival import cox_coefficients

_STEEPEST = 20.0  # beyond it the predictor all but orders the events, and the best slope is infinite


def cox_slope(predictor: Array, times: Array, events: Array, clusters: Array) -> tuple[float, float]:
    """The coefficient of a Cox model of the predictor alone, with the larger of its usual and robust standard error."""
    if events.sum() < 2 or not np.ptp(predictor):
        return np.nan, np.nan
    order = np.argsort(times, kind="stable")
    x, times, events = predictor[order] - predictor.mean(), times[order], events[order]
    slope = float(cox_coefficients(x[:, None], times, events, 1e-9)[0])
    if not abs(slope) * x.std() < _STEEPEST:
        return np.nan, np.nan
    hazards, first, last = (
        np.exp(slope * x),
        np.searchsorted(times, times),
        np.searchsorted(times, times, "right") - 1,
    )
    total, mean, square = ((hazards * x**power)[::-1].cumsum()[::-1][first] for power in range(3))
    mean, steps = mean / total, events / total
    information = events @ (square / total - mean**2)
    residuals = events * (x - mean) - hazards * (x * steps.cumsum()[last] - (steps * mean).cumsum()[last])
    by_cluster = np.bincount(np.unique(clusters, return_inverse=True)[1][order], residuals)
    robust = np.linalg.norm(by_cluster) * small_sample_factor(len(by_cluster)) / information
    return slope, float(max(robust, information**-0.5))
