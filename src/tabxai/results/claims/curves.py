"""One feature's adjusted effect over its values: a smooth curve, averaged with curves that also have a sharp step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tabxai.core.arrays import Array
from tabxai.results.claims.regression import CURVED, Regression
from tabxai.results.claims.terms import Terms
from tabxai.stats.adjustment import NEARLY_FLAT, Adjustment, Estimate, Outcome

_BEND = 0.3  # the prior SD of a curved term, for an effect with an SD of 1
_STEP_PRIOR = 0.3  # the chance that an effect has a step, before the data are seen
_CUTS = np.linspace(0.03, 0.97, 95)  # the quantiles at which it may lie


class Steps(NamedTuple):
    """The possible steps in a curve. Each array has an entry for each cut."""

    cuts: Array
    chances: Array  # the posterior probability of a step here; the rest of 1 is that of no step
    sizes: Array
    variances: Array
    drawn: Array  # terms × cuts: the smooth terms' fit to a step of 1, which is taken out once the step is in


@dataclass(frozen=True, eq=False)
class Curve:
    terms: Terms
    smooth: Estimate
    steps: Steps | None = None

    @classmethod
    def of(
        cls, model: Regression, columns: Array, extras: Array, terms: Terms, values: Array, ends: Array
    ) -> "Curve":
        """A curve may bend in proportion to its size, and further only as far as the data show.

        The `extras`, such as the feature's recodings, are left out: adjusted for an age band, age would seem to
        matter little. A step may lie just to either side of the `ends` of the contrast.
        """
        fit, reduced = model.fit, model.fit.without(np.append(columns, extras))
        each, is_curved = np.eye(len(reduced.columns), len(columns)), model.kinds[columns] == CURVED
        free = reduced.estimate(each, np.where(is_curved, 1, NEARLY_FLAT))
        if not is_curved.any():
            return cls(terms, free)
        squares, variances = free.coefficients**2, np.diag(free.covariance)
        excess = np.maximum(squares - 2 * variances, 0)
        effect = squares[0] + variances[0] + excess[1:].sum()
        precisions = np.where(is_curved, 1 / (_BEND**2 * effect + excess), NEARLY_FLAT)
        smooth = reduced.estimate(each, precisions)
        cuts = np.unique(
            [*np.quantile(terms.known, _CUTS, method="lower"), *ends, *np.nextafter(ends, -np.inf)]
        )
        cuts = cuts[(terms.known.min() <= cuts) & (cuts < terms.known.max())]
        if len(np.unique(terms.known)) <= len(columns) + 1:  # the terms can draw any step
            return cls(terms, smooth)
        margins = fit.design @ (reduced.coefficients + reduced.paths @ each @ free.coefficients)
        steps = _steps(fit.outcome, margins, terms, values, cuts, effect)
        drawn = np.linalg.solve(np.eye(len(columns)) + free.covariance * precisions, steps.drawn)
        if steps.chances.sum() < 0.5:
            return cls(terms, smooth, steps._replace(drawn=drawn))
        # A score gives the size of a large step only roughly, so the likeliest is fitted.
        likeliest = steps.chances.argmax()
        step = np.where(
            np.isnan(values), 0, (values > cuts[likeliest]) - np.mean(terms.known > cuts[likeliest])
        )
        *coefficients, size = _with_step(fit, reduced.columns, step, precisions)
        return cls(
            terms,
            smooth._replace(coefficients=coefficients + drawn[:, likeliest] * size),
            steps._replace(drawn=drawn, sizes=steps.sizes + size - steps.sizes[likeliest]),
        )

    def difference(self, high: float, low: float) -> tuple[float, float]:
        """The effect of `high` against `low` on the scale of the regression, with its standard error."""
        contrast = np.subtract(*self.terms.at(np.array([high, low])))
        size, variance = contrast @ self.smooth.coefficients, contrast @ self.smooth.covariance @ contrast
        if (steps := self.steps) is not None:
            missed = 1.0 * (high > steps.cuts) - (low > steps.cuts) - contrast @ steps.drawn
            shift = steps.chances @ (missed * steps.sizes)
            size += shift
            variance += steps.chances @ (missed**2 * (steps.variances + steps.sizes**2)) - shift**2
        return float(size), math.sqrt(max(variance, 1e-300))


def _steps(
    outcome: Outcome, margins: Array, terms: Terms, values: Array, cuts: Array, effect: float
) -> Steps:
    """Estimate a step at each cut, from the score of the part that the smooth terms cannot fit.

    A priori, a step is about large enough to be the whole `effect`.
    """
    is_above, is_known = (values[:, None] > cuts) * 1.0, ~np.isnan(values)
    table, weights = np.column_stack([terms.at(values), is_known]), outcome.variances(margins)
    drawn = np.linalg.lstsq((table.T * weights) @ table, (table.T * weights) @ is_above)[0]
    missed = is_above - table @ drawn
    scores = outcome.by_patient(missed * outcome.residuals(margins)[:, None])
    information = np.maximum(weights @ missed**2, 1e-9)
    sizes = scores.sum(axis=0) / information
    variances = np.maximum((scores**2).sum(axis=0), information) / information**2
    shares = is_above[is_known].mean(axis=0)
    prior = effect / (shares * (1 - shares))
    shrinkage = prior / (prior + variances)
    log_factors = (np.log(variances / (prior + variances)) + shrinkage * sizes**2 / variances) / 2
    chances = softmax(np.append(np.log(1 / _STEP_PRIOR - 1), log_factors - np.log(len(cuts))))
    return Steps(cuts, chances[1:], shrinkage * sizes, shrinkage * variances, drawn[:-1])


def _with_step(fit: Adjustment, columns: Array, step: Array, precisions: Array) -> Array:
    """The coefficients of the first `columns`, which get these priors, and of the step. The other `columns` leave."""
    others = np.setdiff1d(np.arange(len(fit.precisions)), columns)
    design = np.column_stack([fit.design[:, others], fit.design[:, columns[: len(precisions)]], step])
    priors = np.concatenate([fit.precisions[others], precisions, [NEARLY_FLAT]])
    return Adjustment.of(fit.outcome, design, priors, fit.coefficients[others]).coefficients[len(others) :]
