"""Drawing missing values from the other features, by a normal model of their normal scores (a Gaussian copula).

It never sees the outcome, so it serves a new patient too. A draw is always a value that a training row had.
scikit-learn's `IterativeImputer` draws from one stream, so a patient's risk would depend on the other rows of a file.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from tabxai.core import streams
from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema

_ROUNDS = 10
_RIDGE = 5  # rows' worth of no correlation, which keeps wide tables stable


@dataclass(frozen=True, eq=False)
class Imputer:
    """One imputation. A category of more than two levels helps to impute, and its own gaps stay a level of their own."""

    columns: Array  # the features that are imputed
    known: tuple[Array, ...]  # the sorted training values of each of them
    indicators: Array  # lines of (feature, level) for the other categories
    centre: Array
    covariance: Array

    @classmethod
    def fit(cls, schema: Schema, X: Rows, seed: int) -> "Imputer":
        """By stochastic EM on a bootstrap sample, so that imputations also differ in what they have learnt."""
        has_values = ~np.isnan(X).all(axis=0)
        n_levels = np.array([len(column.categories) for column in schema.columns])
        columns = np.flatnonzero(has_values & (n_levels <= 2))
        pairs = [(at, level) for at in np.flatnonzero(n_levels > 2) for level in range(n_levels[at])]
        width = len(columns) + len(pairs)
        known = tuple(np.sort(values[~np.isnan(values)]) for values in X[:, columns].T)
        imputer = cls(
            columns, known, np.array(pairs, dtype=np.intp).reshape(-1, 2), np.zeros(width), np.eye(width)
        )
        random = streams.generator(seed, "imputer")
        scores = imputer._scores(X[random.integers(len(X), size=len(X))])
        for _ in range(_ROUNDS):
            filled = imputer._completed(scores, random.normal(size=scores.shape))
            centred = filled - filled.mean(axis=0)
            covariance = (centred.T @ centred + _RIDGE * np.eye(width)) / (len(X) + _RIDGE)
            imputer = replace(imputer, centre=filled.mean(axis=0), covariance=covariance)
        return imputer

    def fill(self, rows: Rows, noise: Array) -> Rows:
        """`noise` holds standard normal draws, as rows × features or as one line for all rows."""
        scores, filled = self._scores(rows), rows.copy()
        draws = np.zeros(scores.shape)
        draws[:, : len(self.columns)] = noise[..., self.columns]
        completed = self._completed(scores, draws)
        for at, (column, known) in enumerate(zip(self.columns, self.known, strict=True)):
            gaps = np.isnan(scores[:, at])
            filled[gaps, column] = known[
                (ndtr(completed[gaps, at]) * len(known)).astype(np.intp).clip(max=len(known) - 1)
            ]
        return filled

    def _scores(self, rows: Rows) -> Array:
        scores = np.empty((len(rows), len(self.columns)))
        for at, (values, known) in enumerate(zip(rows[:, self.columns].T, self.known, strict=True)):
            ranks = (np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right") + 1) / 2
            scores[:, at] = np.where(np.isnan(values), np.nan, ndtri(ranks / (len(known) + 1)))
        return np.hstack([scores, rows[:, self.indicators[:, 0]] == self.indicators[:, 1]])

    def _completed(self, scores: Array, noise: Array) -> Array:
        """Each gap is drawn from its normal distribution given the row's other scores."""
        completed, precision = scores.copy(), np.linalg.inv(self.covariance)
        patterns, members = np.unique(np.isnan(scores), axis=0, return_inverse=True)
        for at, gaps in enumerate(patterns):
            rows, covariance = np.flatnonzero(members == at), np.linalg.inv(precision[np.ix_(gaps, gaps)])
            slopes = -precision[np.ix_(~gaps, gaps)] @ covariance
            # Unlike BLAS, einsum adds up each row alike in any batch.
            means = self.centre[gaps] + np.einsum(
                "rk,kg->rg", scores[np.ix_(rows, ~gaps)] - self.centre[~gaps], slopes
            )
            completed[np.ix_(rows, gaps)] = means + np.einsum(
                "rk,gk->rg", noise[np.ix_(rows, gaps)], np.linalg.cholesky(covariance)
            )
        return completed
