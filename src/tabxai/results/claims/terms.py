"""Each feature as the columns of the regression that tests it."""

import re
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Column, Schema
from tabxai.models.learners.encoding import VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis

FEWEST_OF_LEVEL = 10  # rarer levels of a category are tested as one, and never named

_NUMERALS = ("0", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
_STAGE = re.compile(rf"(.*[ _])?({'|'.join(_NUMERALS)})[A-Ca-c]?")


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of one feature. Each has a mean of 0 among the recorded values, and is 0 for a missing one."""

    column: Column
    known: Array  # the recorded values
    levels: Array  # the levels with an indicator: all but the commonest, with NaN for the rare ones
    basis: SplineBasis | None
    mean: Array
    mixes: Array  # turns the plain columns into the terms: first the straight ones, and then the curved ones
    n_straight: int

    @classmethod
    def of(cls, column: Column, values: Array, n_knots: int) -> "Terms":
        known = values[~np.isnan(values)]
        distinct, counts = np.unique(known, return_counts=True)
        if len(distinct) < 2:
            return cls(column, known, known[:0], None, known[:0], np.empty((0, 0)), 0)
        if column.kind == "category" or len(distinct) == 2:
            is_other = np.arange(len(counts)) != counts.argmax()
            levels = distinct[is_other & (counts >= FEWEST_OF_LEVEL)]
            levels = np.append(levels, [np.nan] * int(len(levels) < is_other.sum()))
            plain = cls(column, known, levels, None, levels, np.eye(len(levels)), len(levels))
            return cls(column, known, levels, None, plain._plain(known).mean(0), plain.mixes, len(levels))
        encoding = Encoding(np.array([0]), np.array([VALUE]), np.zeros(1))
        basis = SplineBasis.of(Schema((column,)), known[:, None], encoding, n_knots)
        n_powers = min(len(distinct), n_knots) - 1 if len(basis.sources) == 1 else 1
        plain = cls(column, known, np.arange(2, n_powers + 1), basis, known[:0], np.empty((0, 0)), 1)
        table = plain._plain(known)
        mixes = _orthonormal(table - table.mean(axis=0))
        return cls(column, known, plain.levels, basis, table.mean(axis=0), mixes, 1)

    def at(self, values: Array) -> Array:
        terms = np.zeros((len(values), self.mixes.shape[1]))
        if terms.size:
            is_known = ~np.isnan(values)
            terms[is_known] = (self._plain(values[is_known]) - self.mean) @ self.mixes
        return terms

    def trend(self) -> Array | None:
        """If the levels are stages such as I to IV, the mix of their terms that rises evenly with the stage."""
        stages = [_STAGE.fullmatch(str(label)) for label in self.column.categories]
        if self.n_straight < 2 or not all(stages) or len({stage[1] for stage in stages if stage}) > 1:
            return None
        ranks = np.array([_NUMERALS.index(stage[2]) for stage in stages if stage])[self.known.astype(np.intp)]
        if not np.ptp(ranks):
            return None
        return np.linalg.lstsq(self.at(self.known), (ranks - ranks.mean()) / ranks.std())[0]

    def tails(self, values: Array) -> Array:
        """What clipping cut off, as one column or none. Without it, a correlated feature could stand in for the extremes."""
        if self.basis is None or not np.isfinite(self.basis.limits[0]).all():
            return np.empty((len(values), 0))
        limits = self.basis.limits[0]
        beyond = np.nan_to_num(values - np.clip(values, *limits)) / np.clip(self.known, *limits).std()
        return beyond[:, None] / max(1, np.abs(beyond).max() / 10)

    def _plain(self, values: Array) -> Array:
        if self.basis is None:
            indicators = values[:, None] == self.levels
            distinct, counts = np.unique(self.known, return_counts=True)
            if np.isnan(self.levels[-1]):
                indicators[:, -1] = ~indicators.any(axis=1) & (values != distinct[counts.argmax()])
            return indicators.astype(np.float64)
        table = self.basis.transform(values[:, None])
        if len(self.basis.shift) > 1 and not np.isnan(self.basis.shift[1]):
            table[:, [0, 1]] = table[:, [1, 0]]  # a skewed value is taken as straight on the log scale
        # A number with too few values for a spline is bent by its powers.
        powers = ((values[:, None] - self.known.mean()) / self.known.std()) ** self.levels
        return np.column_stack([table, powers])


def terms_of(schema: Schema, X: Rows, n_knots: int) -> list[Terms]:
    return [Terms.of(column, X[:, position], n_knots) for position, column in enumerate(schema.columns)]


def _orthonormal(table: Array) -> Array:
    """The mixes of these columns, in their order, that are uncorrelated and have an SD of 1."""
    scales = np.maximum(table.std(axis=0), 1e-300)
    is_new = np.abs(np.diag(np.linalg.qr(table / scales, "r"))) > 1e-4 * np.sqrt(len(table))
    triangle = np.linalg.qr((table / scales)[:, is_new], "r") / np.sqrt(len(table))
    mixes = np.zeros((len(scales), is_new.sum()))
    mixes[is_new] = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
    return mixes / scales[:, None]
