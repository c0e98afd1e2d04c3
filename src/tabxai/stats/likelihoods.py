"""Log-likelihoods of regression models, each with its gradient and information at given coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from tabxai.core.arrays import Array

_NEWTON_STEPS, _HALVINGS = 50, 20


class Curvature(NamedTuple):
    log_likelihood: float
    gradient: Array
    information: Array


Likelihood = Callable[[Array], Curvature]


@dataclass(frozen=True)
class ByRow:
    """A likelihood that also gives each row's share of its gradient, as rows × coefficients."""

    at: Likelihood
    scores: Callable[[Array], Array]

    def __call__(self, coefficients: Array) -> Curvature:
        return self.at(coefficients)


def ridge_maximum(likelihood: Likelihood, start: Array, penalty: float, tolerance: float) -> Array:
    """The coefficients under an L2 penalty, by Newton's method, once a step is smaller than `tolerance`."""
    coefficients, current = start, likelihood(start)
    for _ in range(_NEWTON_STEPS):
        gradient = current.gradient - penalty * coefficients
        step = np.linalg.solve(current.information + penalty * np.eye(len(start)), gradient)
        if np.abs(step).max(initial=0.0) < tolerance:
            return coefficients + step
        step /= np.abs(step).max(initial=1.0)
        reached = current.log_likelihood - penalty * coefficients @ coefficients / 2
        for _ in range(_HALVINGS):  # with many skewed columns, whole steps overshoot for ever
            tried = coefficients + step
            current = likelihood(tried)
            if current.log_likelihood - penalty * tried @ tried / 2 >= reached - 1e-9 * (1 + abs(reached)):
                break
            step /= 2
        coefficients = tried
    return coefficients


def logistic(design: Array, y: Array, weights: Array) -> ByRow:
    def at(coefficients: Array) -> Curvature:
        margins = design @ coefficients
        risks = expit(margins)
        return Curvature(
            float(weights @ log_expit(np.where(y > 0, margins, -margins))),
            (weights * (y - risks)) @ design,
            (design.T * (weights * risks * (1 - risks))) @ design,
        )

    return ByRow(at, lambda coefficients: design * (weights * (y - expit(design @ coefficients)))[:, None])


def gaussian(design: Array, y: Array, variance: float) -> ByRow:
    information = design.T @ design / variance

    def at(coefficients: Array) -> Curvature:
        residuals = y - design @ coefficients
        return Curvature(
            float(-residuals @ residuals / variance / 2), residuals @ design / variance, information
        )

    return ByRow(at, lambda coefficients: design * ((y - design @ coefficients) / variance)[:, None])


def cox(design: Array, times: Array, events: Array) -> ByRow:
    """The partial likelihood, with Breslow's handling of ties."""
    order = np.argsort(-times, kind="stable")
    design, times, events = design[order], times[order], events[order]
    ends = np.searchsorted(-times, -times[events], side="right") - 1  # of each event's risk set

    def risk_sets(coefficients: Array) -> tuple[Array, ...]:
        """Per row its margin, hazard and expected events, and per event its risk set's total hazard and mean."""
        margins = design @ coefficients
        margins -= margins.max()
        hazards = np.exp(margins)
        totals = hazards.cumsum()[ends]
        means = (design * hazards[:, None]).cumsum(axis=0)[ends] / totals[:, None]
        expected = hazards * np.bincount(ends, 1 / totals, len(times))[::-1].cumsum()[::-1]
        return margins, hazards, expected, totals, means

    def at(coefficients: Array) -> Curvature:
        margins, _, expected, totals, means = risk_sets(coefficients)
        return Curvature(
            float((margins[events] - np.log(totals)).sum()),
            design.T @ (events - expected),
            design.T @ (design * expected[:, None]) - means.T @ means,
        )

    def scores(coefficients: Array) -> Array:
        """The score residuals of Lin and Wei (1989)."""
        _, hazards, expected, totals, means = risk_sets(coefficients)
        steps = np.zeros(design.shape)
        np.add.at(steps, ends, means / totals[:, None])
        residuals = (
            design * (events - expected)[:, None] + hazards[:, None] * steps[::-1].cumsum(axis=0)[::-1]
        )
        residuals[events] -= means
        return residuals[np.argsort(order)]

    return ByRow(at, scores)
