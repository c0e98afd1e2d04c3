"""Whether a feature's attribution predicts the outcome at other sites as it should.

Its *slope* is 1 if the model gives the feature the right weight there, and 0 if the feature means nothing there.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr

from tabxai.core.arrays import Array
from tabxai.stats.glm import Response
from tabxai.stats.intervals import Z_95
from tabxai.stats.meta_analysis import Pooled, pooled

HOLDS_FROM, HOLDS_TO, FAILS_UNDER = 0.6, 1.6, 0.5

# The SDs of two priors: for how far another feature's slope lies from the common one, and for a free slope.
_OTHERS, _FREE = 0.5, 10.0
_USELESS_ERROR = 5.0
# One run's budget of false alarms. With one site only a failure can be found, by a one-sided test at 2.5%.
_FOR_LOW_SITES, _FOR_HIGH_SITES, _FOR_VARYING, _FOR_FAILING = 0.027, 0.003, 0.015, 0.005
_FOR_FAILING_ALONE = 0.025
_TELLING_ERROR = 0.3  # with this standard error, a slope of 0 is over three of them away from 1


class Slopes(NamedTuple):
    """One entry for each feature, or for each site and feature. NaN where the attribution hardly varies."""

    values: Array
    errors: Array


class Travel(NamedTuple):
    """Of one feature. Each finding is significant after allowing for all the tests of all features."""

    slope: Pooled
    is_low: bool
    varies: bool
    odd: list[int]  # the sites that stand apart from the others


def attribution_slopes(response: Response, margins: Array, attributions: Array) -> Slopes:
    """At one site. The other features may have slopes of their own, so one that is broken does not spoil the rest."""
    n_features = attributions.shape[1]
    columns = np.column_stack([margins, attributions])
    design = np.column_stack([np.ones(len(margins)), columns - columns.mean(axis=0)])
    penalties = np.array([0, _FREE**-2, *[_OTHERS**-2] * n_features])
    start = response.fit(design, margins, penalties).coefficients
    slopes = Slopes(*np.full((2, n_features), np.nan))
    for at in range(n_features):
        is_own = np.arange(design.shape[1]) == at + 2
        fit = response.fit(design, margins, np.where(is_own, _FREE**-2, penalties), start)
        contrast = np.isin(np.arange(design.shape[1]), [1, at + 2]).astype(np.float64)
        if (error := fit.error(contrast)) < _USELESS_ERROR:
            slopes.values[at], slopes.errors[at] = 1 + contrast @ fit.coefficients, error
    return slopes


def travels(slopes: Slopes) -> list[Travel]:
    """From sites × features. Bonferroni's bound holds however the slopes of one site move together."""
    is_known, information = np.isfinite(slopes.errors), np.nansum(slopes.errors**-2, axis=0)
    # Tests that could find nothing get next to none of the budget, which leaves more for those that can.
    shares = np.minimum(1, (_TELLING_ERROR**2 * information) ** 2)
    shares /= max(1.0, shares.sum())
    is_odd, found = _odd_sites(slopes, information), []
    for at, (has, share) in enumerate(zip(is_known.T, shares, strict=True)):
        slope = pooled(slopes.values[has, at], slopes.errors[has, at])
        below = (slope.estimate - FAILS_UNDER) / slope.error
        p_low = stdtr(has.sum() - 1, below) if has.sum() > 1 else ndtr(below)
        is_low = p_low < (_FOR_FAILING if len(has) > 1 else _FOR_FAILING_ALONE) * share
        varies = slope.p < _FOR_VARYING * share
        found.append(Travel(slope, bool(is_low), bool(varies), np.flatnonzero(is_odd[:, at]).tolist()))
    return found


def _odd_sites(slopes: Slopes, information: Array) -> Array:
    """sites × features: whether a slope lies clearly apart from those of the other sites.

    The budget is spread so that a feature that means nothing at a site is most likely to be found (Roeder and
    Wasserman, 2009), and a strong feature before a weak one.
    """
    values, weights = np.nan_to_num(slopes.values), np.nan_to_num(slopes.errors**-2)
    is_tested = (weights > 0) & ((weights > 0).sum(axis=0) > 2)
    if not is_tested.any():
        return is_tested
    sites, features = np.nonzero(is_tested)
    own, weight = values[is_tested], weights[is_tested]
    of_others = np.maximum(information[features] - weight, 1e-12)
    gaps = ((values * weights).sum(axis=0)[features] - own * weight) / of_others - own
    errors = np.sqrt(1 / weight + 1 / of_others)

    def limits(price: float) -> Array:
        return 0.5 / errors + (price - np.log(information[features] / information.max())) * errors

    price = brentq(lambda price: ndtr(-limits(price)).sum() - _FOR_LOW_SITES, -1e12, 1e12, maxiter=500)
    is_odd = np.zeros_like(is_tested)
    is_high = ndtr(gaps / errors) * len(gaps) < _FOR_HIGH_SITES
    for at in np.flatnonzero((gaps / errors > np.maximum(limits(price), Z_95)) | is_high):
        site, feature = sites[at], features[at]
        is_other = is_tested[:, feature] & (np.arange(len(values)) != site)
        others = pooled(values[is_other, feature], slopes.errors[is_other, feature])
        # Where all sites differ, one is odd only if it lies outside their spread too.
        spread = np.hypot(others.spread, slopes.errors[site, feature])
        is_odd[site, feature] = abs(others.estimate - own[at]) > Z_95 * spread
    return is_odd
