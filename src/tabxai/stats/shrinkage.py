"""Ridge penalties that the data choose, by maximising the marginal likelihood (MacKay 1992; Wood and Fasiolo 2017)."""

from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.stats.intervals import small_sample_factor
from tabxai.stats.likelihoods import ByRow, Likelihood

FREE, STRAIGHT = -2, -1  # blocks from 0 up are penalised more, such as one feature's curved terms
_ROUNDS, _HALVINGS = 60, 20
_LEAST_PENALTY, _MOST_PENALTY = 0.25, 1e5
_FIRST_STRAIGHT, _FIRST_CURVED = 2.0, 20.0
# Most effects are nearly straight, so a curve's degrees of freedom cost this much more, as in mgcv's `gamma`.
_DOUBT = 1.5


class ShrunkFit(NamedTuple):
    coefficients: Array
    covariance: Array  # the posterior one, whose bands allow for the shrinkage
    penalties: Array
    degrees_of_freedom: float


def shrunk_fit(likelihood: Likelihood, blocks: Array) -> ShrunkFit:
    """`blocks` gives each coefficient's block. All straight terms share one penalty, and each curve has its own."""
    coefficients, codes = np.zeros(len(blocks)), blocks - FREE
    penalties = np.select([blocks == FREE, blocks == STRAIGHT], [1e-8, _FIRST_STRAIGHT], _FIRST_CURVED)
    current = likelihood(coefficients)
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(current.information + np.diag(penalties))
        step = covariance @ (current.gradient - penalties * coefficients)
        reached = current.log_likelihood - penalties @ coefficients**2 / 2
        for _ in range(_HALVINGS):
            tried = likelihood(coefficients + step)
            if tried.log_likelihood - penalties @ (coefficients + step) ** 2 / 2 >= reached - 1e-9:
                break
            step /= 2
        coefficients, current = coefficients + step, tried
        freedom = 1 - penalties * np.diag(covariance)
        if (np.abs(step) < 0.02 * np.sqrt(np.diag(covariance))).all():
            break
        used, size = np.bincount(codes, freedom), np.bincount(codes, coefficients**2)
        used = used * np.where(np.arange(len(used)) > STRAIGHT - FREE, 1 + _DOUBT, 1)
        chosen = np.clip(used / np.maximum(size, 1e-12), _LEAST_PENALTY, _MOST_PENALTY)
        penalties = np.where(blocks == FREE, penalties, chosen[codes])
    return ShrunkFit(coefficients, covariance, penalties, float(freedom.sum()))


def ridge_penalty(likelihood: Likelihood, n_terms: int, *, has_intercept: bool) -> float:
    """The one penalty of a regression whose terms are all straight. An intercept comes first."""
    return float(
        shrunk_fit(likelihood, np.array([FREE] * has_intercept + [STRAIGHT] * n_terms)).penalties[-1]
    )


def clustered_covariance(fit: ShrunkFit, likelihood: ByRow, groups: Array) -> Array:
    """The posterior covariance if a group's rows depend on each other: a sandwich around its summed scores."""
    codes, scores = np.unique(groups, return_inverse=True)[1], likelihood.scores(fit.coefficients)
    sums = np.zeros((codes.max() + 1, len(fit.coefficients)))
    np.add.at(sums, codes, scores)
    # The fit has taken up some of each group's residual.
    inflation = small_sample_factor(len(sums)) ** 2 / max(0.5, 1 - fit.degrees_of_freedom / len(sums))
    by_group, by_row = inflation * sums.T @ sums, scores.T @ scores
    # The penalties were weighed against information that is too large by the design effect, so theirs is too.
    design_effect = max(1.0, (fit.covariance * by_group).sum() / max((fit.covariance * by_row).sum(), 1e-12))
    return fit.covariance @ (by_group + design_effect * np.diag(fit.penalties)) @ fit.covariance
