"""Slight noise on rows, keyed by the seed and the row's number."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.limits import Limits
from tabxai.core.schema import Schema
from tabxai.core.streams import normals, number_keys, uniforms
from tabxai.core.summaries import made_possible

DEFAULT_LEVELS = {"clinical": 0.05, "gaussian": 0.01}
_REDRAWS_PER_LEVEL = 0.2  # at the default level of 5%, 1% of category cells


@dataclass(frozen=True)
class Noise:
    """`clinical`: the level is a share of each column's SD. `gaussian`: it is the SD itself."""

    kind: str
    level: float


SWEEP = (
    *(Noise("clinical", level) for level in (0.01, 0.02, 0.05, 0.1, 0.2)),
    *(Noise("gaussian", level) for level in (0.001, 0.01, 0.1)),
)


def perturb(rows: Rows, numbers: Array, noise: Noise, *, schema: Schema, training: Rows, seed: int) -> Rows:
    """A noisy copy. Missing cells and fixed columns stay as they are."""
    draws = normals(number_keys(numbers, seed, "noise"), len(schema))
    if noise.kind == "gaussian":
        noisy = np.where(schema.is_category, rows, rows + noise.level * draws)
    else:
        chances, picks = (
            uniforms(number_keys(numbers, seed, use), len(schema)) for use in ("chance", "pick")
        )
        limits = Limits.of(schema, training)
        noisy = rows.copy()
        for at, column in enumerate(schema.columns):
            known = training[np.isfinite(training[:, at]), at]
            if len(known) == 0:
                continue
            if column.kind == "category":
                rate = _scaled(column.noise, noise.level, noise.level * _REDRAWS_PER_LEVEL)
                redrawn = known[(picks[:, at] * len(known)).astype(np.intp)]
                noisy[:, at] = np.where(chances[:, at] < rate, redrawn, rows[:, at])
            else:
                shift = draws[:, at] * _scaled(column.noise, noise.level, noise.level * known.std())
                moved = _stepped(rows[:, at], shift, limits.step[at], chances[:, at])
                # A value already outside the range is not pulled in: that would be no slight change.
                low, high = np.minimum(limits.low[at], rows[:, at]), np.maximum(limits.high[at], rows[:, at])
                noisy[:, at] = np.clip(moved, low, high)
    fixed = np.array([column.fixed for column in schema.columns])
    return made_possible(schema, np.where(fixed | np.isnan(rows), rows, noisy))


def changed_cells(rows: Rows, noisy: Rows) -> Array:
    return (rows != noisy) & ~np.isnan(rows)


def _scaled(from_codebook: float | None, level: float, otherwise: float) -> float:
    """The codebook's noise, scaled by the level relative to the default one; `otherwise` if it gives none."""
    return otherwise if from_codebook is None else from_codebook * (level / DEFAULT_LEVELS["clinical"])


def _stepped(values: Array, shift: Array, step: float, chances: Array) -> Array:
    """Move by whole steps, rounding at random so that a shift smaller than a step keeps its mean."""
    if step == 0:
        return values + shift
    steps = np.floor(shift / step + chances)
    return np.where(steps == 0, values, np.round(values + steps * step, 10))
