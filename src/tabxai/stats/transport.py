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
    """One feature's results across sites. Each finding is corrected for the tests of all features."""

    slope: Pooled
    is_low: bool
    varies: bool
    odd: list[int]  # the sites that stand apart from the others


def attribution_slopes(response: Response, margins: Array, attributions: Array) -> Slopes:
    """Each feature's slope at one site. The others' slopes may vary too, so one broken feature does not bias the rest."""
    n_features = attributions.shape[1]
    columns = np.column_stack([margins, attributions])
    design = np.column_stack([np.ones(len(margins)), columns - columns.mean(axis=0)])
    penalties = np.array([0, _FREE**-2, *[_OTHERS**-2] * n_features])
    start = response.fit(design, margins, penalties).coefficients
    slopes = Slopes(*np.full((2, n_features), np.nan))
    for feature in range(n_features):
        is_feature = np.arange(design.shape[1]) == feature + 2
        fit = response.fit(design, margins, np.where(is_feature, _FREE**-2, penalties), start)
        contrast = np.isin(np.arange(design.shape[1]), [1, feature + 2]).astype(np.float64)
        if (error := fit.error(contrast)) < _USELESS_ERROR:
            slopes.values[feature], slopes.errors[feature] = 1 + contrast @ fit.coefficients, error
    return slopes


def travels(slopes: Slopes) -> list[Travel]:
    """Test each feature, from slopes of sites × features. Bonferroni's correction allows for correlated slopes."""
    is_known, information = np.isfinite(slopes.errors), np.nansum(slopes.errors**-2, axis=0)
    # Tests without power get almost none of the error budget, which leaves more for the others.
    shares = np.minimum(1, (_TELLING_ERROR**2 * information) ** 2)
    shares /= max(1.0, shares.sum())
    is_odd, results = _odd_sites(slopes, information), []
    for feature, (has_slope, share) in enumerate(zip(is_known.T, shares, strict=True)):
        slope = pooled(slopes.values[has_slope, feature], slopes.errors[has_slope, feature])
        below = (slope.estimate - FAILS_UNDER) / slope.error
        p_low = stdtr(has_slope.sum() - 1, below) if has_slope.sum() > 1 else ndtr(below)
        is_low = p_low < (_FOR_FAILING if len(has_slope) > 1 else _FOR_FAILING_ALONE) * share
        varies = slope.p < _FOR_VARYING * share
        results.append(Travel(slope, bool(is_low), bool(varies), np.flatnonzero(is_odd[:, feature]).tolist()))
    return results


def _odd_sites(slopes: Slopes, information: Array) -> Array:
    """sites × features: whether a slope lies clearly apart from those of the other sites.

    The tests are weighted to give the most power against a slope of 0 at one site (Roeder and Wasserman,
    2009), with strong features favoured over weak ones.
    """
    values, weights = np.nan_to_num(slopes.values), np.nan_to_num(slopes.errors**-2)
    is_tested = (weights > 0) & ((weights > 0).sum(axis=0) > 2)
    if not is_tested.any():
        return is_tested
    sites, features = np.nonzero(is_tested)
    tested_slopes, weight = values[is_tested], weights[is_tested]
    of_others = np.maximum(information[features] - weight, 1e-12)
    gaps = ((values * weights).sum(axis=0)[features] - tested_slopes * weight) / of_others - tested_slopes
    errors = np.sqrt(1 / weight + 1 / of_others)

    def limits(price: float) -> Array:
        return 0.5 / errors + (price - np.log(information[features] / information.max())) * errors

    price = brentq(lambda price: ndtr(-limits(price)).sum() - _FOR_LOW_SITES, -1e12, 1e12, maxiter=500)
    is_odd = np.zeros_like(is_tested)
    is_high = ndtr(gaps / errors) * len(gaps) < _FOR_HIGH_SITES
    for test in np.flatnonzero((gaps / errors > np.maximum(limits(price), Z_95)) | is_high):
        site, feature = sites[test], features[test]
        is_other = is_tested[:, feature] & (np.arange(len(values)) != site)
        others = pooled(values[is_other, feature], slopes.errors[is_other, feature])
        # Where all sites differ, one is odd only if it lies outside their spread too.
        spread = np.hypot(others.spread, slopes.errors[site, feature])
        is_odd[site, feature] = abs(others.estimate - tested_slopes[test]) > Z_95 * spread
    return is_odd
