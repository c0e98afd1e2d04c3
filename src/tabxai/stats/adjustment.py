"""One regression of the outcome on all features, from which any terms can be tested and estimated given the others.

Every term has a normal prior. It is narrow until the term shows an effect, so that the fit exists with more
terms than rows. It is then wide, so that shrinkage leaves no part of the effect for a correlated term to
take.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from tabxai.core.arrays import Array
from tabxai.stats import likelihoods
from tabxai.stats.likelihoods import Curvature, Likelihood
from tabxai.stats.survival import EVENT, FOLLOW_UP

_STEPS, _HALVINGS = 50, 20
_SETTLED = 1e-4  # the gain in log-likelihood that a further step promises
_NEARLY_SETTLED = 0.01
NEARLY_FLAT = 1 / 25  # the precision of a tested term's prior, which keeps its estimate finite


@dataclass(frozen=True, eq=False)
class Outcome:
    """Booleans for logistic regression, floats with an SD of 1 for least squares, or follow-up for Cox's model."""

    y: Array
    patients: Array | None = None  # each row's patient, counted from 0; None if each patient has one row
    variance: float = 1.0  # the residual variance, if the outcome is a quantity

    @property
    def is_quantity(self) -> bool:
        return bool(self.y.dtype.kind == "f")

    @property
    def n_patients(self) -> int:
        return len(self.y) if self.patients is None else int(self.patients.max()) + 1

    @cached_property
    def n_events(self) -> float:
        """The effective sample size: the rarer class, the events or (for a quantity) the rows, over the design effect."""
        if self.y.dtype == FOLLOW_UP:
            return float(self._events.sum()) / self.design_effect
        return (
            len(self.y) if self.is_quantity else int(min(self.y.sum(), (~self.y).sum()))
        ) / self.design_effect

    def likelihood(self, design: Array) -> Likelihood:
        if self.y.dtype == FOLLOW_UP:
            return likelihoods.cox(design, self.y["time"], self.y["status"] == EVENT)
        if self.is_quantity:
            return likelihoods.gaussian(design, self.y, self.variance)
        return likelihoods.logistic(design, self.y, np.ones(len(self.y)))

    def residuals(self, margins: Array) -> Array:
        """The slope of the log-likelihood in each row's margin. For follow-up, these are martingale residuals."""
        if self.y.dtype == FOLLOW_UP:
            hazards = np.exp(margins - margins.max())
            return self._events - hazards * self._so_far(self._events / self._at_risk(hazards))
        return (self.y - margins) / self.variance if self.is_quantity else self.y - special.expit(margins)

    def variances(self, margins: Array) -> Array:
        """Each residual's variance under the model."""
        if self.y.dtype == FOLLOW_UP:
            return np.maximum(self._events - self.residuals(margins), 0)
        if self.is_quantity:
            return np.full(len(margins), 1 / self.variance)
        return special.expit(margins) * special.expit(-margins)

    @cached_property
    def centred(self) -> Array:
        """The residuals of a model without features."""
        residuals = self.residuals(np.zeros(len(self.y)))
        return residuals - residuals.mean()

    def correlation(self, residuals: Array) -> float:
        """The correlation of the residuals within patients, at least 0."""
        if self.patients is None:
            return 0.0
        if_identical = (np.bincount(self.patients)[self.patients] - 1) @ residuals**2
        cross_products = (np.bincount(self.patients, residuals) ** 2).sum() - residuals @ residuals
        return max(float(cross_products / if_identical), 0.0) if if_identical else 0.0

    @cached_property
    def design_effect(self) -> float:
        """How many rows tell as much about the outcome as one independent row."""
        if self.patients is None:
            return 1.0
        return 1 + self.correlation(self.centred) * float(
            np.bincount(self.patients)[self.patients].mean() - 1
        )

    def by_patient(self, table: Array) -> Array:
        if self.patients is None:
            return table
        return np.column_stack([np.bincount(self.patients, column) for column in table.T])

    def scores(self, margins: Array, columns: Array) -> Array:
        """patients × columns: each patient's part of the score."""
        scores = columns * self.residuals(margins)[:, None]
        if self.y.dtype == FOLLOW_UP:  # Lin and Wei's score residuals centre each column on its risk set
            hazards, events = np.exp(margins - margins.max())[:, None], self._events[:, None]
            totals = self._at_risk(hazards)
            means = self._at_risk(hazards * columns) / totals
            scores += hazards * self._so_far(events * means / totals) - events * means
        return self.by_patient(scores)

    @cached_property
    def _events(self) -> Array:
        return (self.y["status"] == EVENT).astype(np.float64)

    @cached_property
    def _order(self) -> tuple[Array, Array, Array]:
        """The rows by time, and for each row the first and the last place of its time."""
        times = self.y["time"]
        order = np.argsort(times, kind="stable")
        return order, times[order].searchsorted(times), times[order].searchsorted(times, "right") - 1

    def _at_risk(self, values: Array) -> Array:
        return values[self._order[0]][::-1].cumsum(axis=0)[::-1][self._order[1]]

    def _so_far(self, values: Array) -> Array:
        return values[self._order[0]].cumsum(axis=0)[self._order[2]]


class Estimate(NamedTuple):
    coefficients: Array
    covariance: Array
    p: float  # tests that all the coefficients are 0
    # the share of the first coefficient's information that comes from the data, not the priors
    data_share: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    outcome: Outcome
    design: Array
    precisions: Array  # of each coefficient's normal prior
    coefficients: Array
    covariance: Array

    @classmethod
    def of(cls, outcome: Outcome, design: Array, precisions: Array, start: Array) -> "Adjustment":
        likelihood = outcome.likelihood(design)

        def posterior(coefficients: Array) -> Curvature:
            return _with_prior(likelihood(coefficients), coefficients, np.diag(precisions))

        coefficients, peak = _maximum(posterior, np.pad(start, (0, len(precisions) - len(start))))
        return cls(outcome, design, precisions, coefficients, np.linalg.inv(peak.information))

    @cached_property
    def margins(self) -> Array:
        return self.design @ self.coefficients

    @cached_property
    def freedom(self) -> float:
        return float((1 - self.precisions * np.diag(self.covariance)).sum())

    @cached_property
    def inflation(self) -> float:
        """The factor by which overfitting the other terms inflates a likelihood ratio, from the mean leverage."""
        variances, design = self.outcome.variances(self.margins), self.design
        if self.outcome.y.dtype == FOLLOW_UP:  # Cox's model has no intercept
            design = design - np.average(design, axis=0, weights=variances)
        leverages = variances * ((design @ self.covariance) * design).sum(axis=1)
        return 1 / max(1 - float(np.average(leverages, weights=variances)), 0.25)

    @property
    def n_left(self) -> float:
        """The residual degrees of freedom, counted in patients."""
        outcome = self.outcome
        spent = max(self.freedom * outcome.design_effect / len(outcome.y), 1 / outcome.n_patients)
        return max(outcome.n_patients * max(1 - spent, 0.25), 1)

    def with_own_variance(self) -> Outcome:
        """The outcome, with a quantity's variance set to the residual variance of this fit."""
        if not self.outcome.is_quantity:
            return self.outcome
        errors = self.outcome.y - self.margins
        variance = float(np.mean(errors**2)) * self.outcome.n_patients / self.n_left
        return replace(self.outcome, variance=max(variance, 1e-6))

    def without(self, columns: Array) -> "Reduced":
        """Refit without these columns. The steps reuse the full fit's covariance, which saves an inversion."""
        paths = np.linalg.solve(self.covariance[np.ix_(columns, columns)], self.covariance[columns]).T
        coefficients = self.coefficients - paths @ self.coefficients[columns]
        for _ in range(_STEPS):
            gradient = self.outcome.residuals(self.design @ coefficients) @ self.design
            gradient -= self.precisions * coefficients
            step = self.covariance @ gradient
            step -= paths @ step[columns]
            if (promised := step @ gradient) < _NEARLY_SETTLED:
                break
            step /= np.sqrt(promised)
            line = Reduced(self, columns, coefficients, step[:, None])
            coefficients = coefficients + step * _maximum(line.posterior(np.eye(1), 0)[0], np.zeros(1))[0]
        return Reduced(self, columns, coefficients, paths)

    def rough_z(self) -> Array:
        """Per column, the score test given all others, in the quadratic approximation. It serves to screen."""
        variances = np.diag(self.covariance)
        variances = variances * np.maximum(1 - self.precisions * variances, 1e-9)
        return self.coefficients / np.sqrt(variances * self.outcome.design_effect)

    def z_of_new(self, columns: Array) -> Array:
        """The score test's z for each of these new columns, given the model's columns."""
        size, design = len(self.precisions), np.column_stack([self.design, columns])
        curvature = self.outcome.likelihood(design)(np.pad(self.coefficients, (0, columns.shape[1])))
        shared = curvature.information[:size, size:]
        variances = np.diag(curvature.information)[size:] - (shared * (self.covariance @ shared)).sum(axis=0)
        # A rare term with few events has a skewed score, so its observed variance, if larger, gets a weight
        # of 1/3.
        squares = (columns**2).T
        observed = squares @ self.outcome.residuals(self.margins) ** 2
        variances *= np.maximum(2 + observed / (squares @ self.outcome.variances(self.margins) + 1e-9), 3) / 3
        by_patient = self.outcome.by_patient(columns * self.outcome.residuals(self.margins)[:, None])
        variances *= np.maximum((by_patient**2).sum(axis=0) / (observed + 1e-9), 1)
        return curvature.gradient[size:] / np.sqrt(np.maximum(variances, 1e-9))


@dataclass(frozen=True, eq=False)
class Reduced:
    """A fit with some columns left out. A path says how all coefficients move as one of those columns returns."""

    full: Adjustment
    columns: Array
    coefficients: Array
    paths: Array  # all columns × those left out

    def posterior(self, mixes: Array, precisions: Array | float) -> tuple[Likelihood, Array, Array]:
        """The log-posterior of new terms, their design (the reduced fit's margins first), and the prior precision."""
        paths = np.column_stack([self.coefficients, self.paths @ mixes])
        design, others = self.full.design @ paths, self.full.precisions.copy()
        others[self.columns] = 0
        prior = (paths.T * others) @ paths
        prior[1:, 1:] += np.eye(mixes.shape[1]) * precisions
        likelihood = self.full.outcome.likelihood(design)

        def at(coefficients: Array) -> Curvature:
            point = np.append(1.0, coefficients)
            height, gradient, information = _with_prior(likelihood(point), point, prior)
            return Curvature(height, gradient[1:], information[1:, 1:])

        return at, design, prior[1:, 1:]

    def estimate(self, mixes: Array, precisions: Array | float = NEARLY_FLAT) -> Estimate:
        """Estimate new terms, each a mix of the left-out columns, and test them by the likelihood ratio."""
        full, outcome, size = self.full, self.full.outcome, mixes.shape[1]
        posterior, design, prior = self.posterior(mixes, precisions)
        null = posterior(np.zeros(size))
        coefficients, peak = _maximum(posterior, np.zeros(size), null)
        ratio = max(2 * (peak.log_likelihood - null.log_likelihood), 0)
        covariance, data_share = (
            np.linalg.inv(peak.information),
            float(1 - prior[0, 0] / peak.information[0, 0]),
        )
        if outcome.patients is None and not outcome.is_quantity:
            p = special.chdtrc(size, ratio / full.inflation)
            return Estimate(coefficients, covariance * full.inflation, float(p), data_share)

        # Visits of one patient, or a quantity of uneven spread, make the score vary more than the model says.
        def observed(margins: Array) -> Array:
            scores = outcome.scores(margins, design[:, 1:])
            return scores.T @ scores * outcome.n_patients / full.n_left + prior * outcome.design_effect

        # The observed variance is too small for a term whose few patients had no event, so take the larger of
        # the observed and the expected one.
        terms = design[:, 1:] * np.sqrt(outcome.variances(design[:, 0]))[:, None]
        sums, correlation = outcome.by_patient(terms), outcome.correlation(outcome.residuals(design[:, 0]))
        expected = null.information + prior * (outcome.design_effect - 1)
        expected += correlation * _positive_part(sums.T @ sums - terms.T @ terms)
        excess, axes = linalg.eigh(observed(design[:, 0]), expected)
        plain = null.gradient @ np.linalg.solve(null.information, null.gradient)
        ratio *= ((null.gradient @ axes) ** 2 / np.maximum(excess, 1)).sum() / max(plain, 1e-300)
        covariance = covariance @ observed(design @ np.append(1.0, coefficients)) @ covariance
        return Estimate(
            coefficients, covariance, float(special.fdtrc(size, full.n_left, ratio / size)), data_share
        )


def _positive_part(matrix: Array) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(sizes, 0)) @ axes.T


def _with_prior(curvature: Curvature, coefficients: Array, precision: Array) -> Curvature:
    pull = precision @ coefficients
    return Curvature(
        curvature.log_likelihood - float(pull @ coefficients) / 2,
        curvature.gradient - pull,
        curvature.information + precision,
    )


def _maximum(
    posterior: Likelihood, point: Array, current: Curvature | None = None
) -> tuple[Array, Curvature]:
    """Maximise by Newton's method with step halving."""
    current = current or posterior(point)
    for _ in range(_STEPS):
        step = np.linalg.solve(current.information, current.gradient)
        if step @ current.gradient < _SETTLED:
            break
        for _ in range(_HALVINGS):
            with np.errstate(all="ignore"):  # a step that overflows is halved too
                tried = posterior(point + step)
            if np.isfinite(tried.information).all() and tried.log_likelihood >= current.log_likelihood:
                break
            step /= 2
        else:
            break
        point, current = point + step, tried
    return point, current
