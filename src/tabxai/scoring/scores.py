"""Calling a metric with just what it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.perturbations import changed_cells
from tabxai.metrics.base import Metric, Values, needs_of
from tabxai.scoring.status import Problem, all_or_problem


@dataclass(frozen=True, eq=False)
class Score:
    """One metric at one setting."""

    values: Array  # per row, or rows × elements; NaN where undefined
    chance: Array | None = None
    left_out: Array | None = None  # from `Metric.jackknife`


Scores = dict[str, Score] | Problem  # by setting


def measure(metric: Metric, supplies: Mapping[str, Any]) -> Scores:
    """The metric's scores, or a `Problem` if it fails, so that the other metrics go on."""
    try:
        scores = _call(metric.compute, metric, supplies)
        chances = {} if metric.chance is None else _call(metric.chance, metric, supplies)
        left_out = (
            None
            if metric.jackknife is None
            else metric.jackknife(**{need: supplies[need] for need in needs_of(metric.jackknife)})
        )
    except Exception as error:
        return Problem.of(error)
    by_setting = {
        setting: Score(values, chances.get(setting), left_out) for setting, values in scores.items()
    }
    if "perturbed" not in metric.needs:
        return by_setting
    # A row that the noise did not change says nothing about robustness.
    changed = changed_cells(supplies["explanation"].rows, supplies["perturbed"].rows).any(axis=1)
    return {
        setting: replace(score, values=np.where(changed, score.values.T, np.nan).T)
        for setting, score in by_setting.items()
    }


def join(parts: list[Scores]) -> Scores:
    """The scores of several batches of rows as one."""
    scored = all_or_problem(parts)
    if isinstance(scored, Problem):
        return scored
    joined = {}
    for setting, first in scored[0].items():
        scores: list[Any] = [part[setting] for part in scored]
        values = np.concatenate(_one_width([score.values for score in scores]))
        joined[setting] = Score(
            values,
            None if first.chance is None else np.concatenate([score.chance for score in scores]),
            None if first.left_out is None else np.concatenate([score.left_out for score in scores]),
        )
    return joined


def _one_width(parts: list[Array]) -> list[Array]:
    """Splits may differ in their features or terms. An element that a split lacks is NaN."""
    if parts[0].ndim == 1:
        return parts
    width = max(part.shape[1] for part in parts)
    return [np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=np.nan) for part in parts]


def _call(function: Callable[..., Values], metric: Metric, supplies: Mapping[str, Any]) -> dict[str, Array]:
    result = function(**{need: supplies[need] for need in needs_of(function)})
    n_rows = len(supplies["explanation"])
    scores = {}
    for setting, values in result.items() if isinstance(result, Mapping) else [("", result)]:
        values = np.asarray(values, dtype=np.float64)
        if values.ndim not in (1, 2) or len(values) != n_rows:
            raise InputError(
                f"{metric.name} gave the shape {values.shape} for {n_rows} rows; expected one value a row."
            )
        scores[setting] = np.where(np.isfinite(values), values, np.nan)
    return scores
