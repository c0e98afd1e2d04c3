"""How much the outcome differs between two values of a feature, with the other features held fixed."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tabxai.core.arrays import Array
from tabxai.core.patients import patients_of
from tabxai.results.claims.regression import CURVED, EXTRA, Regression
from tabxai.results.claims.signal import LEVEL, Signal
from tabxai.results.claims.terms import FEWEST_OF_LEVEL, Terms
from tabxai.stats.adjustment import NEARLY_FLAT, Estimate
from tabxai.stats.survival import EVENT, FOLLOW_UP

TOO_FEW = "Too few patients, or too few of one outcome, to compare."
ENTANGLED = "It cannot be told apart from the other features."
NOT_TESTED = "It was not among the features that were tested."

_LEAST_DATA_SHARE = 0.5
_BEND = 0.3  # the prior SD of a curved term, for an effect with an SD of 1
_SURE_TURN = 2.5  # standard errors by which a value must differ from a curve's turning point


class Effect(NamedTuple):
    """A ratio of odds or hazards, or a difference of a quantity."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    contrast: str = ""
    output: int = 0  # the class that it is about
    why_not: str = ""
    turn: str = ""  # where a U is lowest, or an arch is highest
    is_arch: bool = False


def effect_of(
    signal: Signal, feature: int, values: Array, y: Array, fewest: int = 0, summaries: tuple[int, ...] = ()
) -> Effect:
    """Of several levels or classes it gives the clearest, with an interval that allows for the choice.

    No value is named, and no ratio given, that rests on under `fewest` patients. If the column is one of a test's
    `summaries`, it is not adjusted for the others, and the interval allows for its choice among them.
    """
    terms, candidates, why_not = signal.terms[feature], [], TOO_FEW
    for output, model in signal.regressions.items():
        if feature in model.sources:
            return Effect(
                why_not=f"It only recodes {signal.terms[model.sources[feature]].column.title}, and is tested as part of it."
            )
        contrasts = [
            (high, low)
            for high, low in _contrasts(terms)
            if _can_compare(terms, model, values, high, low, fewest)
        ]
        columns = model.of_values((feature,))
        columns, extras = columns[model.kinds[columns] <= CURVED], columns[model.kinds[columns] == EXTRA]
        if len(summaries) > 1:
            extras = np.setdiff1d(model.of_values(summaries), columns)
        if not contrasts or not len(columns):
            why_not = NOT_TESTED if contrasts else why_not
            continue
        estimate = _curve(model, columns, extras)
        if estimate.data_share < _LEAST_DATA_SHARE:
            why_not = ENTANGLED
            continue
        for high, low in contrasts:
            size, error = _difference(terms, estimate, high, low)
            candidates.append((abs(size) / error, size, error, high, low, output, estimate))
    if not candidates:
        return Effect(why_not=why_not)
    _, size, error, high, low, output, estimate = max(candidates, key=lambda entry: entry[0])
    fit = signal.regressions[output].fit
    margin = error * stdtrit(fit.n_left, 1 - LEVEL / 2 / len(candidates) / max(1, len(summaries)))
    ends = np.array([size, size - margin, size + margin])
    value, lowest, highest = (ends * y.std() if fit.outcome.is_quantity else np.exp(ends)).tolist()
    contrast = f"{_shown(terms, high)} vs {_shown(terms, low)}"
    contrast = f"{terms.column.summary}: {contrast}" if terms.column.summary else contrast
    return Effect(value, lowest, highest, contrast, output, "", *_turn(terms, estimate, fewest))


def _curve(model: Regression, columns: Array, extras: Array) -> Estimate:
    """A curve may bend in proportion to its size, and further only as far as the data show.

    The feature's recodings are left out: adjusted for an age band, age would seem to matter little.
    """
    reduced = model.fit.without(np.append(columns, extras))
    each, is_curved = np.eye(len(columns) + len(extras), len(columns)), model.kinds[columns] == CURVED
    free = reduced.estimate(each, np.where(is_curved, 1, NEARLY_FLAT))
    if not is_curved.any():
        return free
    squares, variances = free.coefficients**2, np.diag(free.covariance)
    shown = np.maximum(squares - 2 * variances, 0)
    allowed = _BEND**2 * (squares[0] + variances[0] + shown[1:].sum()) + shown
    return reduced.estimate(each, np.where(is_curved, 1 / allowed, NEARLY_FLAT))


def _contrasts(terms: Terms) -> list[tuple[float, float]]:
    distinct, counts = np.unique(terms.known, return_counts=True)
    if len(distinct) < 2:
        return []
    if len(distinct) == 2 and terms.column.categories in ((), (0, 1), (False, True)):
        return [(distinct[1], distinct[0])]
    if terms.basis is None:
        return [(level, distinct[counts.argmax()]) for level in terms.levels if not np.isnan(level)]
    # Where most patients share one value, the quartiles are the same.
    ends = (_quantiles(terms, np.array([1 - share, share])) for share in (0.25, 0.1, 0.05, 0.01))
    return [(high, low) for high, low in ends if high > low][:1]


def _quantiles(terms: Terms, shares: Array) -> Array:
    """Rounded to about a tenth of the spread, so that each is easy to read and no patient's own."""
    spread = np.ptp(np.quantile(terms.known, [0.25, 0.75])) or terms.known.std()
    quantiles = np.quantile(terms.known, shares, method="nearest")
    return np.round(quantiles, int(1 - np.floor(np.log10(spread))))


def _can_compare(
    terms: Terms, model: Regression, values: Array, high: float, low: float, fewest: int
) -> bool:
    outcome, is_level = model.fit.outcome, terms.basis is None
    patients = patients_of(outcome.patients, len(values))
    sides = [values == high, values == low] if is_level else [values >= high, values <= low]
    if any(len(np.unique(patients[side])) < max(fewest, FEWEST_OF_LEVEL) for side in sides):
        return False
    if outcome.is_quantity:
        return True
    y = outcome.y
    kinds = [y["status"] == EVENT] if y.dtype == FOLLOW_UP else [y, ~y]
    return all(
        len(np.unique(patients[side & kind])) >= max(fewest, 1)
        for side in (sides if is_level else [~np.isnan(values)])
        for kind in kinds
    )


def _difference(terms: Terms, estimate: Estimate, high: float, low: float) -> tuple[float, float]:
    """On the scale of the regression, with its standard error."""
    step = np.subtract(*terms.at(np.array([high, low])))
    return float(step @ estimate.coefficients), math.sqrt(max(step @ estimate.covariance @ step, 1e-300))


def _turn(terms: Terms, estimate: Estimate, fewest: int) -> tuple[str, bool]:
    """A curve is flat where it turns, so all values are given that cannot be told from its turning point."""
    if terms.basis is None:
        return "", False
    edge = min(max(0.025, max(fewest, FEWEST_OF_LEVEL) / len(terms.known)), 0.5)
    grid = np.unique(_quantiles(terms, np.linspace(edge, 1 - edge, 39)))
    curve = terms.at(grid) @ estimate.coefficients
    for sign in (1, -1):
        turn = grid[np.argmin(sign * curve)]
        rises = (_difference(terms, estimate, value, turn) for value in grid)
        is_level = np.array([sign * size <= _SURE_TURN * error for size, error in rises])
        if not is_level[[0, -1]].any():
            first, last = (_shown(terms, value) for value in grid[is_level][[0, -1]])
            return f"near {first}" if first == last else f"between {first} and {last}", sign < 0
    return "", False


def _shown(terms: Terms, value: float) -> str:
    return terms.column.show(value + 0.0).replace("-", "−", terms.column.kind == "number")
