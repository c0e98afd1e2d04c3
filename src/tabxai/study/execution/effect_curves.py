"""Each feature's effect in the spline model that a user keeps, with its band."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.schema import Column
from tabxai.models.model import Model
from tabxai.stats.intervals import Z_95
from tabxai.study.validation.loop import Trial
from tabxai.study.validation.pieces import Piece

_POINTS = 40
_FEWEST_BEYOND = 5  # rows at or beyond each end of a curve, and in a level that is drawn


def effect_curves(model: Model, trial: Trial) -> Piece:
    """The features in the order of their effects' spread over the patients."""
    if model.effects is None or model.design is None:
        return {"points": []}, {}
    design, (coefficients, covariances, unit), X = model.design, model.effects, trial.split.X_train
    terms, points = design.transform(X) * coefficients, []
    spreads = {int(at): terms[:, design.sources == at].sum(axis=1).std() for at in np.unique(design.sources)}
    for at in sorted(spreads, key=lambda at: -spreads[at]):
        column = model.schema.columns[at]
        values = np.array(list(_reference_and_grid(column, X[:, at])))
        if len(values) < 3:
            continue
        rows = np.tile(X[0], (len(values), 1))
        rows[:, at] = values
        table = design.transform(rows)
        contrasts = table[1:] - table[0]
        variances = [np.einsum("pi,ij,pj->p", contrasts, own, contrasts) for own in covariances]
        effects, margins = contrasts @ coefficients, Z_95 * np.sqrt(np.max(variances, axis=0).clip(0))
        for value, effect, margin in zip(values[1:], effects, margins, strict=True):
            level, number = (column.show(value), np.nan) if column.kind == "category" else ("", value)
            points.append([column.name, level, float(number), effect, effect - margin, effect + margin, unit])
    return {"points": points}, {}


def _reference_and_grid(column: Column, values: Array) -> Iterator[Any]:
    """First the median or the commonest level. The grid leaves out the extremes, which are single patients' values."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < 2 * _FEWEST_BEYOND:
        return
    levels, counts = np.unique(known, return_counts=True)
    if column.kind == "category":
        yield levels[counts.argmax()]
        yield from levels[counts >= _FEWEST_BEYOND]
        return
    tail = max(_FEWEST_BEYOND - 1, len(known) // 100)
    low, high = known[tail], known[-1 - tail]
    if low < high:
        yield np.median(known)
        grid = np.linspace(low, high, _POINTS)
        yield from np.unique(np.round(grid, 1 - int(np.floor(np.log10(grid[1] - grid[0])))))
