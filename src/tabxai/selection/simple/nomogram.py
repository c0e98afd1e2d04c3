"""An equation as a nomogram: a scale of points for each feature, and one from their total to the risk."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import logit

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.patients import patients_of, rounded_range
from tabxai.selection.simple.equation import Equation

NOMOGRAM_COLUMNS = ["feature", "line", "mark", "points"]

_LONGEST = 100  # points, of the strongest feature
_GAP = 6  # points, between the marks of a number
_RISKS = np.array([0.001, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98, 0.99])


def nomogram(equation: Equation, X: Rows, groups: Array | None, fewest: int) -> pd.DataFrame:
    """A number has a further `line` wherever its effect turns. The marks with no `feature` are risks, at their totals."""
    patients, corners = patients_of(groups, len(X)), {}
    for feature in equation.features.tolist():
        if equation.schema.is_category[feature]:
            corners[feature] = equation.levels(feature)
        else:
            low, high = rounded_range(X[:, feature], patients, max(fewest, len(np.unique(patients)) // 200))
            knots = equation.basis.limits[equation.basis.sources == feature]
            corners[feature] = np.unique([low, *knots[(knots > low) & (knots < high)], high])
    effects = {feature: equation.effect(feature, values) for feature, values in corners.items()}
    if not (unit := max(map(np.ptp, effects.values()), default=0) / _LONGEST):
        return pd.DataFrame([], columns=NOMOGRAM_COLUMNS)
    lines = []
    for feature, values in corners.items():
        column = equation.schema.columns[feature]
        if column.kind == "category":
            marks = [(0, equation.level_name(feature, code), code) for code in values]
        else:
            is_whole = not (X[:, feature] % 1 > 0).any()
            marks = [
                (line, significant(value, 12), value)
                for line, run in enumerate(_runs(values, effects[feature]))
                for value in _marks(equation, feature, run, _GAP * unit, is_whole=is_whole)
            ]
        points = (
            equation.effect(feature, np.array([value for *_, value in marks])) - effects[feature].min()
        ) / unit
        lines += [
            (column.name, line, mark, mark_points)
            for (line, mark, _), mark_points in zip(marks, points, strict=True)
        ]
    margins = logit(_RISKS) if equation.model.link == "logistic" else np.log(-np.log1p(-_RISKS))
    totals = (margins - equation.model.intercept_ - sum(effect.min() for effect in effects.values())) / unit
    most = sum(map(np.ptp, effects.values())) / unit
    lines += [
        ("", 0, f"{100 * risk:.3g}%", total)
        for risk, total in zip(_RISKS, totals, strict=True)
        if 0 <= total <= most
    ]
    return pd.DataFrame(lines, columns=NOMOGRAM_COLUMNS).round({"points": 2})


def _runs(corners: Array, effects: Array) -> Iterator[Array]:
    """The corners of each stretch along which the effect only rises or only falls."""
    turns = np.flatnonzero(np.diff(np.sign(np.diff(effects)))) + 1
    return (corners[start : end + 1] for start, end in pairwise([0, *turns.tolist(), len(corners) - 1]))


def _marks(equation: Equation, at: int, corners: Array, gap: float, *, is_whole: bool) -> list[float]:
    """The ends, and then the knots and the roundest values for which there is room."""
    low, high = corners[[0, -1]].tolist()
    marks, wanted = list(dict.fromkeys([low, high])), corners[1:-1].tolist()
    first = int(np.floor(np.log10(high - low or 1)))
    for power in range(first, max(first - 3, -1) if is_whole else first - 3, -1):
        for step in (5 * 10.0**power, 10.0**power):
            wanted += (np.arange(np.ceil(low / step), high / step)[:25] * step).round(max(0, -power)).tolist()
    effects = equation.effect(at, np.array([*marks, *wanted]))
    taken = effects[: len(marks)].tolist()
    for value, effect in zip(wanted, effects[len(marks) :], strict=True):
        if np.abs(np.array(taken) - effect).min() >= gap:
            marks.append(value + 0.0)
            taken.append(effect)
    return sorted(marks)
