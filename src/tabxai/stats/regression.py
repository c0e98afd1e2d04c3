"""Penalised logistic and linear regression by Newton's method, for searches that fit many small models."""

import numpy as np
from scipy.special import expit

from tabxai.core.arrays import Array

_NEWTON_STEPS = 40


def with_intercept(design: Array) -> Array:
    return np.column_stack([np.ones(len(design)), design])


def predicted(design: Array, coefficients: Array, *, is_logistic: bool) -> Array:
    return expit(design @ coefficients) if is_logistic else design @ coefficients


def penalised_fit(
    design: Array, y: Array, weights: Array, penalty: float, *, is_logistic: bool, start: Array | None = None
) -> Array:
    """The first column is the intercept's, and has no penalty. `start` may be the fit of fewer columns."""
    coefficients, ridge = np.zeros(design.shape[1]), np.append(1e-9, np.full(design.shape[1] - 1, penalty))
    if start is not None:
        coefficients[: len(start)] = start

    def loss(point: Array) -> float:
        margins = design @ point
        return float(weights @ (np.logaddexp(0, margins) - y * margins) + ridge @ point**2 / 2)

    for _ in range(_NEWTON_STEPS):
        fitted = predicted(design, coefficients, is_logistic=is_logistic)
        information = (design.T * (weights * fitted * (1 - fitted) if is_logistic else weights)) @ design
        information.flat[:: len(ridge) + 1] += ridge
        step = np.linalg.solve(information, (weights * (y - fitted)) @ design - ridge * coefficients)
        size = np.abs(step).max()
        if not is_logistic or size < 1e-2:  # convergence is quadratic, so the error left is about 1e-4
            return coefficients + step
        step /= max(1.0, size / 2)
        # A step that moves some row's log-odds far may overshoot, and is then halved.
        while np.abs(design @ step).max() > 1 and loss(coefficients + step) > loss(coefficients):
            step /= 2
        coefficients += step
    return coefficients


def total_loss(y: Array, fitted: Array | float, weights: Array, *, is_logistic: bool) -> float:
    """Log loss or squared error."""
    if not is_logistic:
        return float(weights @ (y - fitted) ** 2)
    return float(-weights @ np.log(np.maximum(np.where(y > 0, fitted, 1 - fitted), 1e-12)))
