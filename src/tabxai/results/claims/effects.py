"""How much the outcome differs between two values of a feature, with the other features held fixed."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tabxai.core.arrays import Array
from tabxai.core.patients import patients_of
from tabxai.core.summaries import summary_words
from tabxai.results.claims.curves import Curve
from tabxai.results.claims.regression import CURVED, EXTRA, Regression
from tabxai.results.claims.signal import LEVEL, Signal
from tabxai.results.claims.terms import FEWEST_OF_LEVEL, Terms
from tabxai.stats.survival import EVENT, FOLLOW_UP

TOO_FEW = "Too few patients, or too few of one outcome, to compare."
ENTANGLED = "It cannot be told apart from the other features."
NOT_TESTED = "It was not among the features that were tested."

_LEAST_DATA_SHARE = 0.5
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
    """A feature's adjusted effect. Of several levels or classes it is the clearest, and the interval allows
    for that choice.

    No value is named, and no ratio given, that rests on under `fewest` patients. If the column is one of a
    test's `summaries`, it is not adjusted for the others, and the interval allows for its choice among them.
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
        curve = Curve.of(model, columns, extras, terms, values, np.array(contrasts[0]))
        if curve.smooth.data_share < _LEAST_DATA_SHARE:
            why_not = ENTANGLED
            continue
        for high, low in contrasts:
            size, error = curve.difference(high, low)
            candidates.append((abs(size) / error, size, error, high, low, output, curve))
    if not candidates:
        return Effect(why_not=why_not)
    _, size, error, high, low, output, curve = max(candidates, key=lambda entry: entry[0])
    fit = signal.regressions[output].fit
    margin = error * stdtrit(fit.n_left, 1 - LEVEL / 2 / len(candidates) / max(1, len(summaries)))
    ends = np.array([size, size - margin, size + margin])
    value, lowest, highest = (ends * y.std() if fit.outcome.is_quantity else np.exp(ends)).tolist()
    contrast = f"{_shown(terms, high)} vs {_shown(terms, low)}"
    if summary := terms.column.summary:
        contrast = f"a {summary_words(summary)} of {contrast}"
    return Effect(value, lowest, highest, contrast, output, "", *_turn(curve, fewest))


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
    """Quantiles rounded to about a tenth of the spread, so that each is easy to read and is no patient's own
    value.
    """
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


def _turn(curve: Curve, fewest: int) -> tuple[str, bool]:
    """Where the curve turns, in words, and whether it is an arch.

    A curve is flat where it turns, so the words cover all values that cannot be told from the turning point.
    """
    if (terms := curve.terms).basis is None:
        return "", False
    edge = min(max(0.025, max(fewest, FEWEST_OF_LEVEL) / len(terms.known)), 0.5)
    grid = np.unique(_quantiles(terms, np.linspace(edge, 1 - edge, 39)))
    heights = np.array([curve.difference(value, grid[0])[0] for value in grid])
    for sign in (1, -1):
        turn = grid[np.argmin(sign * heights)]
        rises = (curve.difference(value, turn) for value in grid)
        is_level = np.array([sign * size <= _SURE_TURN * error for size, error in rises])
        if not is_level[[0, -1]].any():
            first, last = (_shown(terms, value) for value in grid[is_level][[0, -1]])
            return f"near {first}" if first == last else f"between {first} and {last}", sign < 0
    return "", False


def _shown(terms: Terms, value: float) -> str:
    return terms.column.show(value + 0.0).replace("-", "−", terms.column.kind == "number")
