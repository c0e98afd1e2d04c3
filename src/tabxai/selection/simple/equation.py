"""A logistic or Cox equation in the user's units. It is rounded as it is printed, so it can be worked by hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.links import Link
from tabxai.core.rounding import roundest
from tabxai.core.schema import Schema
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.models.linear import LinearRisk
from tabxai.selection.simple.terms import Bend, bent, standardised

_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Equation:
    schema: Schema
    encoding: Encoding  # the terms before any is bent
    bends: Mapping[int, Bend]
    penalty: float  # on the standardised terms
    basis: SplineBasis  # the terms that the coefficients belong to
    model: LinearRisk
    steps: Array  # per term, a round step of about one SD, or a doubling, for its odds or hazard ratio
    pooled: Array  # the features whose rare levels count as the commonest one
    ratio_name: str

    @classmethod
    def of(
        cls,
        schema: Schema,
        X: Rows,
        encoding: Encoding,
        bends: Mapping[int, Bend],
        penalty: float,
        solve: Callable[[float, Array], Array],
        link: Link = "logistic",
        ratio_name: str = "odds_ratio",
    ) -> "Equation":
        """`solve` gives the intercept and the coefficients of the standardised terms, under a penalty."""
        basis = bent(encoding, bends)
        design = basis.transform(X)
        scaled, centre, spread = standardised(design)
        fit = solve(penalty, scaled)
        coefficients = np.array([float(f"{value:.{_DIGITS}g}") for value in fit[1:] / spread])
        is_number = ~schema.is_category[basis.sources] & ~np.isin(design, (0, 1)).all(axis=0)
        # The pieces of a spline share one step, which fits into the narrowest of them.
        widths = np.minimum(
            standardised(encoding.transform(X))[2][np.searchsorted(encoding.sources, basis.sources)],
            [np.diff(bends.get(at, Bend()).edges).min() / 1.5 for at in basis.sources.tolist()],
        )
        steps = np.where(is_number, roundest(0.6 * widths, 1.5 * widths), 1)
        steps = np.where((design % 1 == 0).all(axis=0), np.ceil(steps), steps)  # nobody has half a grade
        return cls(
            schema,
            encoding,
            bends,
            penalty,
            basis,
            LinearRisk(coefficients, round(float(fit[0] - centre @ coefficients), _DIGITS), link),
            np.where(np.isnan(basis.shift), steps, np.log(2)),
            np.array(list(encoding.pooled_levels(schema, X)), dtype=np.intp),
            ratio_name,
        )

    @property
    def features(self) -> Array:
        return np.unique(self.encoding.sources)

    def risks(self, rows: Rows) -> Array:
        return self.model.predict_proba(self.basis.transform(rows))[:, 1]

    def margins(self, rows: Rows) -> Array:
        return self.basis.transform(rows) @ self.model.coef_ + self.model.intercept_

    def effect(self, at: int, values: Array) -> Array:
        """What one feature adds to the sum at each of these values."""
        rows, is_term = np.zeros((len(values), len(self.schema))), self.basis.sources == at
        rows[:, at] = values
        return self.basis.transform(rows)[:, is_term] @ self.model.coef_[is_term]

    def fill(self, at: int) -> float:
        """What stands for a missing value of a feature that has no term for it."""
        return float(self.basis.fill[self.basis.sources == at][0])

    def levels(self, at: int) -> Array:
        """A category's codes that have an effect of their own. The last is NaN if being missing has one."""
        term_levels = self.basis.levels[self.basis.sources == at]
        codes = (
            [0.0, 1.0] if VALUE in term_levels else sorted([self.fill(at), *term_levels[term_levels >= 0]])
        )
        return np.array([*codes, np.nan] if IS_MISSING in term_levels else codes)

    def places(self, at: int, codes: Array) -> Array:
        """The position of each code in `levels`. One that is not there counts as the commonest."""
        levels = np.nan_to_num(self.levels(at), nan=-1)
        matches = np.nan_to_num(codes, nan=-1)[:, None] == levels
        return np.where(matches.any(axis=1), matches.argmax(axis=1), np.argmax(levels == self.fill(at)))

    def level_name(self, at: int, code: float) -> str:
        column = self.schema.columns[at]
        return "an empty cell" if np.isnan(code) and "missing" in column.categories else column.show(code)

    def to_frame(self) -> pd.DataFrame:
        """A term with a `level` is 1 for that category and 0 otherwise. The others are the feature's value.

        That is first held between `at_least` and `at_most`. With a `log_shift`, the term is log(value + log_shift).
        """
        lines = [("intercept", "", "", self.model.intercept_, np.nan, np.nan, "", False, *[np.nan] * 3)]
        basis = self.basis
        limits = np.where(np.isinf(basis.limits), np.nan, basis.limits)
        for term, (at, level) in enumerate(zip(basis.sources, basis.levels, strict=True)):
            column, coefficient, step = self.schema.columns[at], self.model.coef_[term], self.steps[term]
            if column.kind == "number":
                name, filled = "", significant(self.fill(at), 12)
            else:
                name = self.level_name(at, {VALUE: 1, IS_MISSING: np.nan}.get(level, level))
                filled = self.level_name(at, np.nan if np.isnan(self.levels(at)[-1]) else self.fill(at))
            shape = *limits[term], basis.shift[term]
            ratio = np.exp(coefficient * step)
            lines.append(
                (column.name, name, column.unit, coefficient, step, ratio, filled, at in self.pooled, *shape)
            )
        columns = ["feature", "level", "unit", "coefficient", "step", self.ratio_name, "if_missing", "pooled"]
        return pd.DataFrame(lines, columns=[*columns, "at_least", "at_most", "log_shift"])
