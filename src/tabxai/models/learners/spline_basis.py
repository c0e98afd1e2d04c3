"""The columns of an additive model: restricted cubic splines of numbers, and indicators of categories."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import skew

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import FEWEST_SHOWN, rounded_range, shared_range
from tabxai.core.schema import Schema
from tabxai.models.learners.encoding import VALUE, Encoding
from tabxai.stats.survival import EVENT, FOLLOW_UP

_KNOT_QUANTILES = {  # Harrell's
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
}
# By the number of knots, the events that it takes in all and for each numeric feature.
_EVENTS_NEEDED = {5: (400, 20), 4: (100, 8), 3: (20, 1)}
_TAIL = 0.005  # the share of the values at each end that count as the value at its edge
# About how far a small sample's extremes lie beyond `shared_range`, as shares of its width.
_BEYOND = (1 / 6, 1 / 3)
_SKEWED = 1.0
_FEWEST_VALUES = 6  # different ones, for a curve


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """A `Design`. Each column starts as one of an `Encoding`. A number is then clipped, and may be logged and bent."""

    sources: Array
    levels: Array
    fill: Array
    limits: Array  # columns × (lowest, highest)
    shift: Array  # the column is log(value + shift), unless this is NaN
    knots: Array  # columns × (its own knot, the last but one, the last), on the logged scale; NaN if it is not bent

    @classmethod
    def of(
        cls, schema: Schema, training: Rows, encoding: Encoding, n_knots: int, patients: Array | None = None
    ) -> "SplineBasis":
        """With fewer than three knots, every effect is straight.

        A model that may be shared gives its rows' `patients`, so that no limit is an extreme patient's value.
        """
        assert encoding.fill is not None
        columns = []
        for source, level, fill in zip(encoding.sources, encoding.levels, encoding.fill, strict=True):
            values = training[:, source]
            is_number = level == VALUE and not schema.is_category[source]
            is_used = ~np.isnan(values) & is_number
            terms = _terms(values[is_used], n_knots, None if patients is None else patients[is_used])
            columns += [(source, level, fill, *term) for term in terms]
        sources, levels, fills, limits, shifts, knots = map(np.array, zip(*columns, strict=True))
        return cls(sources, levels, fills, limits, shifts, knots)

    @property
    def is_bent(self) -> Array:
        return ~np.isnan(self.knots[:, 0])

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.sources, self.levels, self.fill)

    def transform(self, rows: Rows) -> Array:
        table = np.clip(self.encoding.transform(rows), *self.limits.T)
        is_logged = ~np.isnan(self.shift)
        table[:, is_logged] = np.log(table[:, is_logged] + self.shift[is_logged])
        table[:, self.is_bent] = restricted_cubic(table[:, self.is_bent], *self.knots[self.is_bent].T)
        return table


def knots_allowed(y: Array, n_numbers: int) -> int:
    """The number of knots that the events allow. For classes, the rows outside the commonest count; for a quantity, all."""
    if y.dtype == FOLLOW_UP:
        n_events = int((y["status"] == EVENT).sum())
    else:
        n_events = len(y) if y.dtype.kind == "f" else len(y) - int(np.bincount(y).max())
    return next(
        (
            count
            for count, (total, each) in _EVENTS_NEEDED.items()
            if n_events >= max(total, each * n_numbers)
        ),
        0,
    )


def restricted_cubic(x: Array, knot: Array, last_but_one: Array, last: Array) -> Array:
    """One term of a spline that is straight before its first knot and after its last."""

    def cube(start: Array) -> Array:
        beyond = np.maximum(x - start, 0)
        return beyond * beyond * beyond

    share = (last - knot) / (last - last_but_one)
    return cube(knot) - share * cube(last_but_one) + (share - 1) * cube(last)


def _terms(
    known: Array, n_knots: int, patients: Array | None
) -> list[tuple[tuple[float, float], float, tuple[float, ...]]]:
    """The limits, shift and knots of each of one column's terms."""
    straight = (np.nan,) * 3
    if len(np.unique(known)) < _FEWEST_VALUES:
        return [((-np.inf, np.inf), np.nan, straight)]
    low, high = _rounded(np.quantile(known, [_TAIL, 1 - _TAIL]), known.std())
    if patients is not None:
        least, most = shared_range(known, patients, FEWEST_SHOWN)
        below, above = rounded_range(known, patients, FEWEST_SHOWN, _BEYOND)
        low, high = low if low >= least else below, high if high <= most else above
    if not low < high:  # nearly all values are one
        return [((-np.inf, np.inf), np.nan, straight)]
    limits, shift, values = (low, high), np.nan, np.clip(known, low, high)
    terms = [(limits, shift, straight)]
    if n_knots >= 3 and low >= 0 and skew(values) > _SKEWED:
        # A laboratory value usually acts by ratios. Its plain value stays too, in case it does not.
        shift = 0.0 if low > 0 else float(f"{np.quantile(values[values > 0], 0.1):.2g}")
        terms.append((limits, shift, straight))
        values = np.log(values + shift)
    knots = _knots(values, n_knots)
    return terms + [(limits, shift, (knot, knots[-2], knots[-1])) for knot in knots[:-2]]


def _knots(values: Array, n_knots: int) -> Array:
    """Knots at Harrell's quantiles. If ties leave under three, the quantiles of the distinct values are used."""
    for among in (values, np.unique(values)) if n_knots >= 3 else ():
        if len(knots := np.unique(_rounded(np.quantile(among, _KNOT_QUANTILES[n_knots]), values.std()))) >= 3:
            return knots
    return values[:0]


def _rounded(values: Array, spread: float) -> Array:
    """To three significant digits, or to more where the spread needs them, so that an equation can print them."""
    finest = 1 - np.floor(np.log10(spread))
    return np.array(
        [round(value, int(max(finest, 2 - np.floor(np.log10(abs(value) or 1))))) for value in values.tolist()]
    )
