"""The changes that the rules allow."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import differs
from tabxai.core.limits import Limits
from tabxai.core.schema import Schema

_ROUNDING = 2e-7  # relative: a limit stored in single precision (36.599998) still allows its step (36.6)
_NEARLY_ALL, _FEWEST_STEPS = 0.9, 20
_DIGITS = 6  # as `Column.show` prints them, so that the printed counterfactual is the one that was checked
_FINEST_SHARE = 1e-4  # of the range; where six digits are coarser than this, more are kept


@dataclass(frozen=True)
class Space:
    """One entry per column. A cell may always stay as it is, even outside its range; none is made missing."""

    is_category: Array
    low: Array
    high: Array
    step: Array  # 0: continuous
    may_rise: Array
    may_fall: Array
    codes: tuple[Array, ...]  # the categories that training rows have, the most frequent first

    @classmethod
    def of(cls, schema: Schema, training: Rows) -> "Space":
        limits = Limits.of(schema, training)
        step = np.where(schema.is_category, 1.0, limits.step)
        is_guessed = np.array([column.step is None for column in schema.columns])
        step = np.where(is_guessed, np.maximum(step, _usual_step(training)), step)
        # A codebook may leave a range open, and a search needs ends.
        known = np.isfinite(training)
        low = np.where(np.isfinite(limits.low), limits.low, training.min(0, where=known, initial=np.inf))
        high = np.where(np.isfinite(limits.high), limits.high, training.max(0, where=known, initial=-np.inf))
        free = np.array([not column.fixed for column in schema.columns]) & (low <= high)
        low, high = np.where(free, low, 0.0), np.where(free, high, 0.0)
        low, high = _inward(low, step, +1), _inward(high, step, -1)
        free &= low <= high
        directions = np.array([column.direction for column in schema.columns])
        codes = tuple(
            _by_frequency(values) if is_category else np.empty(0)
            for values, is_category in zip(training.T, schema.is_category, strict=True)
        )
        rises, falls = free & (directions != "down"), free & (directions != "up")
        return cls(schema.is_category, low, high, step, rises, falls, codes)

    def legal(self, old: Array, wanted: Array, columns: Array | slice = slice(None)) -> Array:
        """Cell by cell, the allowed value nearest to `wanted`, or `old` if the rules forbid the move."""
        low, high = self.low[columns], self.high[columns]
        inside = np.clip(wanted, low, high)
        step = np.where(self.step[columns] > 0, self.step[columns], _printed_step(inside, high - low))
        new = np.clip(_multiple(np.round(inside / step), step), low, high)
        rises, falls = self.may_rise[columns], self.may_fall[columns]
        # A missing cell has no direction, so it is filled in only where both are open.
        allowed = np.where(np.isnan(old), rises & falls, np.where(new > old, rises, falls))
        return np.where(allowed & ~np.isnan(wanted) & differs(old, wanted) & ~_same(old, new), new, old)


def _usual_step(training: Rows) -> Array:
    """The step of nearly all of a column's values. Ages are in whole years, for example, although infants' are not."""
    steps, is_known = np.zeros(training.shape[1]), np.isfinite(training) & (training != 0)
    for scale in (100, 10, 1):
        is_on_step = is_known & (np.abs(training * scale - np.round(training * scale)) < 1e-6)
        is_fine = scale * np.ptp(np.where(is_known, training, 0), axis=0) >= _FEWEST_STEPS
        steps[is_fine & (is_on_step.sum(axis=0) > _NEARLY_ALL * is_known.sum(axis=0))] = 1 / scale
    return steps


def _same(old: Array, new: Array) -> Array:
    """Whether `old` is `new` as single precision stores it."""
    with np.errstate(over="ignore"):
        return old == new.astype(np.float32)


def _multiple(count: Array, step: Array) -> Array:
    """count × step without floating-point residue: 3 / 10 prints as 0.3, and 3 × 0.1 does not."""
    per_unit = np.round(1 / step)
    divides = np.abs(per_unit * step - 1) < 1e-12
    return np.where(divides, count / np.maximum(per_unit, 1), count * step) + 0.0


def _printed_step(values: Array, span: Array) -> Array:
    size = np.minimum(np.abs(values) * 10.0 ** (1 - _DIGITS), span * _FINEST_SHARE)
    return 10.0 ** np.floor(np.log10(np.fmax(size, 1e-100)))


def _inward(limit: Array, step: Array, sign: int) -> Array:
    """The first multiple of the step that is inside the limit."""
    safe = np.where(step > 0, step, 1.0)
    count = sign * limit / safe
    is_multiple = np.abs(count - np.round(count)) <= _ROUNDING * np.abs(count)
    return np.where(
        step > 0, _multiple(sign * np.where(is_multiple, np.round(count), np.ceil(count)), safe), limit
    )


def _by_frequency(values: Array) -> Array:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return codes[np.argsort(-counts, kind="stable")]
