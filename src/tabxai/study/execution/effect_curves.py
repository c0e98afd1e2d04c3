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
    """The points of each feature's curve, ordered by the SD of its effect over the patients."""
    if model.effects is None or model.design is None:
        return {"points": []}, {}
    design, (coefficients, covariances, unit), X = model.design, model.effects, trial.split.X_train
    terms, points = design.transform(X) * coefficients, []
    spreads = {
        int(feature): terms[:, design.sources == feature].sum(axis=1).std()
        for feature in np.unique(design.sources)
    }
    for feature in sorted(spreads, key=lambda feature: -spreads[feature]):
        column = model.schema.columns[feature]
        values = np.array(list(_reference_and_grid(column, X[:, feature])))
        if len(values) < 3:
            continue
        rows = np.tile(X[0], (len(values), 1))
        rows[:, feature] = values
        table = design.transform(rows)
        contrasts = table[1:] - table[0]
        variances = [np.einsum("pi,ij,pj->p", contrasts, covariance, contrasts) for covariance in covariances]
        effects, margins = contrasts @ coefficients, Z_95 * np.sqrt(np.max(variances, axis=0).clip(0))
        for value, effect, margin in zip(values[1:], effects, margins, strict=True):
            level, number = (column.show(value), np.nan) if column.kind == "category" else ("", value)
            points.append([column.name, level, float(number), effect, effect - margin, effect + margin, unit])
    return {"points": points}, {}


def _reference_and_grid(column: Column, values: Array) -> Iterator[Any]:
    """Yield the reference (median or commonest level), then the grid. Extremes would reveal single patients' values."""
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
