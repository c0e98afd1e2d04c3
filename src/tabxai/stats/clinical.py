"""What journals ask of a risk model: its net benefit, a smooth calibration curve, and the sample that it needs."""

import math

import numpy as np
from scipy.special import expit

from tabxai.core.arrays import Array
from tabxai.stats.intervals import Z_95, Estimate, small_sample_factor, standard_error
from tabxai.stats.performance import log_odds, logistic_fit

THRESHOLDS = np.arange(1, 100) / 100

_KNOTS = (0.1, 0.5, 0.9)  # Harrell's quantiles for three knots
_POINTS = 60
_FEWEST_EVENTS = 10
_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05
_MODEST_R2 = 0.15  # of the largest possible; Riley's choice where nothing better is known


def net_benefit(events: Array, risks: Array, weights: Array) -> Array:
    """At each of `THRESHOLDS`, the true positives less the false ones times the threshold's odds, per patient."""
    order = np.argsort(risks)
    untreated = np.searchsorted(risks[order], THRESHOLDS)
    true, false = (
        np.append(np.cumsum((weights * side)[order][::-1])[::-1], 0)[untreated]
        for side in (events, 1 - events)
    )
    return (true - false * THRESHOLDS / (1 - THRESHOLDS)) / len(risks)


def benefit_by_row(events: Array, risks: Array, threshold: float) -> Array:
    return (risks >= threshold) * np.where(events, 1, -threshold / (1 - threshold))


def benefit_margins(events: Array, risks: Array, weights: Array, clusters: Array) -> tuple[Array, Array]:
    """At each threshold, the 95% margins of the net benefit, and of its difference from that of treating all.

    Where few are treated, or few are spared, there may be no wrong decision among them, and the variance would
    show no doubt. So it counts two more such decisions, as Agresti and Coull's interval of a share does.
    """
    codes, margins = np.unique(clusters, return_inverse=True)[1], np.empty((2, len(THRESHOLDS)))
    factor = Z_95 * small_sample_factor(codes.max() + 1) / len(risks)
    for index, threshold in enumerate(THRESHOLDS):
        of_model, of_treating_all = (
            weights * benefit_by_row(events, predicted, threshold)
            for predicted in (risks, np.ones(len(risks)))
        )
        costs = threshold / (1 - threshold), 1  # of a needless treatment, and of a missed event
        for margin, values, cost in zip(margins, (of_model, of_model - of_treating_all), costs, strict=True):
            margin[index] = factor * np.hypot(
                np.linalg.norm(np.bincount(codes, values - values.mean())), 2**0.5 * cost
            )
    return margins[0], margins[1]


def slope_gain(events: Array, first: Array, second: Array, clusters: Array, weights: Array) -> Estimate:
    """One model's calibration slope less another's on the same rows, from the rows' influence on both."""
    slopes, influence = [], []
    for design in (np.column_stack([np.ones(len(events)), log_odds(risks)]) for risks in (first, second)):
        if (
            not np.ptp(design[:, 1])
            or (fit := logistic_fit(design, 0 * weights, events, clusters, weights)) is None
        ):
            return Estimate()
        slopes.append(fit.coefficients[1])
        influence.append(weights * (events - expit(design @ fit.coefficients)) * (design @ fit.usual[1]))
    gain, margin = (
        float(slopes[0] - slopes[1]),
        Z_95 * len(events) * standard_error(influence[0] - influence[1], clusters),
    )
    return Estimate(gain, gain - margin, gain + margin)


def smooth_calibration(events: Array, risks: Array, clusters: Array, weights: Array) -> Array:
    """points × (predicted, observed, low, high), by a restricted cubic spline of the log-odds.

    The curve is empty if there are few events, or if the risks separate the outcomes perfectly.
    """
    margins = log_odds(risks)
    knots = np.quantile(margins, _KNOTS)
    if (
        min(events.sum(), np.count_nonzero(weights) - events.sum()) < _FEWEST_EVENTS
        or not (np.diff(knots) > 0).all()
    ):
        return np.empty((0, 4))
    if (fit := logistic_fit(_spline(margins, knots), 0 * margins, events, clusters, weights)) is None:
        return np.empty((0, 4))
    low, high = expit(np.quantile(margins, [0.01, 0.99]))
    grid = np.linspace(low, high, _POINTS)
    design = _spline(log_odds(grid), knots)
    variances = [
        np.einsum("pi,ij,pj->p", design, matrix, design) for matrix in (fit.usual, fit.robust * fit.few**2)
    ]
    centre, margin = design @ fit.coefficients, Z_95 * np.sqrt(np.maximum(*variances))
    return np.column_stack([grid, expit(centre), expit(centre - margin), expit(centre + margin)])


def _spline(x: Array, knots: Array) -> Array:
    first, middle, last = knots
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bend = cubes @ [1, -(last - first) / (last - middle), (middle - first) / (last - middle)]
    return np.column_stack([np.ones(len(x)), x, bend / (last - first) ** 2])


def standardised_difference(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The second mean less the first, over the root of the mean variance. Each is given with its SD."""
    spread = math.sqrt((first[1] ** 2 + second[1] ** 2) / 2)
    return (second[0] - first[0]) / spread if spread > 0 else math.nan


def largest_r2(prevalence: float) -> float:
    """The Cox–Snell R² of a perfect model."""
    return 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2


def largest_survival_r2(event_share: float) -> float:
    """The largest Cox–Snell R² for a time to an event, assuming a constant hazard."""
    return 1 - math.exp(2 * event_share * (math.log(event_share) - 1))


def expected_r2(observed: float, largest: float, *, has_signal: bool) -> float:
    """The R² to plan a sample size with. A model without signal would need infinite rows, so a modest R² is assumed."""
    return float(np.clip(observed, 0.01 * largest, 0.85 * largest)) if has_signal else _MODEST_R2 * largest


def rows_for_risks(parameters: int, r2: float, prevalence: float) -> dict[str, int]:
    """By criterion, the rows that a logistic model needs (Riley and others 2019, part II)."""
    precise = math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence))
    return _against_overfitting(parameters, r2, largest_r2(prevalence)) | {
        "overall risk within 0.05": precise
    }


def rows_for_survival(parameters: int, r2: float, event_share: float, horizon: float) -> dict[str, int]:
    """By criterion, the rows that a Cox model needs. The horizon is in units of the mean follow-up."""
    survivors = math.exp(-event_share * horizon)
    precise = math.ceil((1.96 * survivors * horizon / _MARGIN) ** 2 * event_share)
    return _against_overfitting(parameters, r2, largest_survival_r2(event_share)) | {
        "overall risk within 0.05": precise
    }


def _against_overfitting(parameters: int, r2: float, largest: float) -> dict[str, int]:
    def rows(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    return {
        "shrinkage of at least 0.9": rows(_SHRINKAGE),
        "optimism in R² of at most 0.05": rows(r2 / (r2 + _OPTIMISM * largest)),
    }


def rows_for_quantity(parameters: int, r2: float) -> dict[str, int]:
    """By criterion, the rows that a linear model needs (Riley, part I), less the scale-dependent one for the mean."""
    rows = np.unique(
        np.append(np.arange(parameters + 2, 10**5), np.geomspace(10**5, 10**10, 10**4).astype(int))
    )
    apparent = (r2 * (rows - parameters - 1) + parameters) / (rows - 1)
    shrinkage = 1 + (parameters - 2) / (rows * np.log(1 - apparent))
    return {
        "shrinkage of at least 0.9": int(rows[np.argmax(shrinkage >= _SHRINKAGE)]),
        "optimism in R² of at most 0.05": math.ceil(1 + parameters * (1 - r2) / _OPTIMISM - 1e-9),
        "residual SD within 10%": 234 + parameters,
    }
