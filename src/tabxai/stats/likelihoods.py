"""Log-likelihoods of regression models, each with its gradient and information at given coefficients."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from tabxai.core.arrays import Array


class Curvature(NamedTuple):
    log_likelihood: float
    gradient: Array
    information: Array


Likelihood = Callable[[Array], Curvature]


def logistic(design: Array, y: Array, weights: Array) -> Likelihood:
    def at(coefficients: Array) -> Curvature:
        margins = design @ coefficients
        risks = expit(margins)
        return Curvature(
            float(weights @ log_expit(np.where(y > 0, margins, -margins))),
            (weights * (y - risks)) @ design,
            (design.T * (weights * risks * (1 - risks))) @ design,
        )

    return at


def gaussian(design: Array, y: Array, variance: float) -> Likelihood:
    information = design.T @ design / variance

    def at(coefficients: Array) -> Curvature:
        residuals = y - design @ coefficients
        return Curvature(
            float(-residuals @ residuals / variance / 2), residuals @ design / variance, information
        )

    return at


def cox(design: Array, times: Array, events: Array) -> Likelihood:
    """The partial likelihood, with Breslow's handling of ties."""
    order = np.argsort(-times, kind="stable")
    design, times, events = design[order], times[order], events[order]
    ends = np.searchsorted(-times, -times[events], side="right") - 1  # of each event's risk set

    def at(coefficients: Array) -> Curvature:
        margins = design @ coefficients
        hazards = np.exp(margins - margins.max())
        totals = hazards.cumsum()[ends]
        means = (design * hazards[:, None]).cumsum(axis=0)[ends] / totals[:, None]
        expected = hazards * np.bincount(ends, 1 / totals, len(times))[::-1].cumsum()[::-1]
        return Curvature(
            float((margins[events] - margins.max() - np.log(totals)).sum()),
            design.T @ (events - expected),
            design.T @ (design * expected[:, None]) - means.T @ means,
        )

    return at
