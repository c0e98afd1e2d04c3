"""Regressing outcomes on a model's predictions: by the logit, the log hazard, or the identity.

Variances allow for weights and for patients with several rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit, log_expit

from tabxai.core.arrays import Array
from tabxai.core.links import Link
from tabxai.stats.likelihoods import Curvature, Likelihood

_STEPS, _HALVINGS = 50, 30
_FLAT = 1e-8  # the penalty of a free coefficient, which keeps it finite
_LEAST_INFORMATION = 1e-12  # of a row, so that risks that round to 0 or 1 can still be tested


class GlmFit(NamedTuple):
    coefficients: Array
    usual: Array  # their covariance
    robust: Array

    def error(self, contrast: Array) -> float:
        """The larger of the two standard errors, since the robust one is too small with few events."""
        return float(np.sqrt(max(contrast @ self.usual @ contrast, contrast @ self.robust @ contrast)))


@dataclass(frozen=True, eq=False)
class Response:
    y: Array
    weights: Array  # for a time to an event, the inverse probability of censoring weights
    clusters: Array  # each row's patient
    link: Link  # with "identity", the errors must have a variance of about 1

    def likelihood(self, design: Array, offset: Array) -> Likelihood:
        def at(coefficients: Array) -> Curvature:
            logs, scores, information = self._by_row(offset + design @ coefficients)
            return Curvature(float(logs.sum()), scores @ design, (design.T * information) @ design)

        return at

    def fit(
        self, design: Array, offset: Array, penalties: Array | float = 0.0, start: Array | None = None
    ) -> GlmFit:
        """Each penalty is the precision of a normal prior about 0."""
        likelihood, ridge = self.likelihood(design, offset), penalties + np.full(design.shape[1], _FLAT)
        coefficients = self._start(design, offset) if start is None else start
        current = likelihood(coefficients)
        for _ in range(_STEPS):
            gradient = current.gradient - ridge * coefficients
            step = np.linalg.lstsq(current.information + np.diag(ridge), gradient)[0]
            if step @ gradient < 1e-10:
                break
            reached = current.log_likelihood - ridge @ coefficients**2 / 2
            for _ in range(_HALVINGS):
                tried = likelihood(coefficients + step)
                if tried.log_likelihood - ridge @ (coefficients + step) ** 2 / 2 >= reached:
                    break
                step /= 2
            coefficients, current = coefficients + step, tried
        usual = np.linalg.pinv(current.information + np.diag(ridge), hermitian=True)
        if self._is_plain:
            return GlmFit(coefficients, usual, usual)
        influence = (
            self._by_cluster(design * self._by_row(offset + design @ coefficients)[1][:, None]) @ usual
        )
        return GlmFit(coefficients, usual, influence.T @ influence)

    def score_test(self, design: Array, offset: Array, added: Array) -> float:
        """The p-value for adding columns to a regression: the larger of the usual and the robust one."""
        margins = offset + design @ self.fit(design, offset).coefficients if design.shape[1] else offset
        _, scores, information = self._by_row(margins)
        root = np.sqrt(information + _LEAST_INFORMATION * self.weights)[:, None]
        sizes = np.maximum(np.linalg.norm(added * root, axis=0), 1e-300)
        apart = (added - design @ np.linalg.lstsq(design * root, added * root)[0]) / sizes
        _, lengths, axes = np.linalg.svd(apart * root, full_matrices=False)
        if not (is_new := lengths > 1e-6).any():
            return 1.0
        parts = self._by_cluster(apart @ (axes[is_new].T / lengths[is_new]) * scores[:, None])
        total = parts.sum(axis=0)
        robust = total @ np.linalg.lstsq(parts, np.ones(len(parts)))[0]
        return float(chdtrc(is_new.sum(), min(total @ total, robust)))

    def _start(self, design: Array, offset: Array) -> Array:
        """Start at zero or cancel the offset, whichever fits better. Newton's method stalls at risks of 0 or 1."""
        starts = np.zeros(design.shape[1]), -np.linalg.lstsq(design, offset)[0]
        return max(starts, key=lambda start: self._by_row(offset + design @ start)[0].sum())

    @cached_property
    def _is_plain(self) -> bool:
        """Whether each patient has one unweighted binary outcome, so that no robust variance is needed."""
        is_alone = len(np.unique(self.clusters)) == len(self.clusters)
        return self.link != "identity" and is_alone and not np.ptp(self.weights)

    def _by_row(self, margins: Array) -> tuple[Array, Array, Array]:
        """Each row's log-likelihood, its slope in the margin, and its expected curvature."""
        if self.link == "identity":
            errors = self.y - margins
            return -self.weights * errors**2 / 2, self.weights * errors, self.weights
        if self.link == "logistic":
            risks = expit(margins)
            logs = log_expit(np.where(self.y > 0, margins, -margins))
            return self.weights * logs, self.weights * (self.y - risks), self.weights * risks * (1 - risks)
        hazards = np.exp(np.clip(margins, -300, 30))
        risks = -np.expm1(-hazards)
        logs, factor = np.where(self.y > 0, np.log(risks), -hazards), self.weights * hazards / risks
        return self.weights * logs, factor * (self.y - risks), factor * hazards * np.exp(-hazards)

    def _by_cluster(self, table: Array) -> Array:
        codes = np.unique(self.clusters, return_inverse=True)[1]
        if codes.max() + 1 == len(codes):
            return table
        return np.column_stack([np.bincount(codes, column) for column in table.T])
