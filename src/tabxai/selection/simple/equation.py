"""A logistic equation in the user's units. Its numbers are rounded as they are printed, so it can be worked by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.rounding import roundest
from tabxai.core.schema import Column, Schema
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.linear import LinearRisk
from tabxai.stats.regression import penalised_fit, with_intercept

_DIGITS = 4
_FEWEST_MISSING = 10  # rows of a category, from which on being missing is a level of its own


@dataclass(frozen=True, eq=False)
class Equation:
    schema: Schema
    encoding: Encoding
    model: LinearRisk
    steps: Array  # per term, a round step of about one SD, for its odds ratio

    @classmethod
    def fit(
        cls,
        schema: Schema,
        X: Rows,
        y: Array,
        weights: Array,
        features: Array,
        penalty: float,
        fewest: int = 0,
    ) -> "Equation":
        """The penalty is on standardised terms. A level of under `fewest` rows counts as the commonest one."""
        terms = [
            (at, *term) for at in np.sort(features) for term in _terms(schema.columns[at], X[:, at], fewest)
        ]
        sources, levels, fill = np.array(terms, dtype=np.float64).reshape(-1, 3).T
        encoding = Encoding(sources.astype(np.intp), levels.astype(np.intp), fill)
        design = encoding.transform(X)
        centre, spread = design.mean(axis=0), np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
        fit = penalised_fit(with_intercept((design - centre) / spread), y, weights, penalty, is_logistic=True)
        coefficients = np.array([float(f"{value:.{_DIGITS}g}") for value in fit[1:] / spread])
        is_number = ~schema.is_category[encoding.sources] & ~np.isin(design, (0, 1)).all(axis=0)
        steps = np.where(is_number, roundest(0.6 * spread, 1.5 * spread), 1)
        return cls(
            schema,
            encoding,
            LinearRisk(coefficients, round(float(fit[0] - centre @ coefficients), _DIGITS)),
            steps,
        )

    @property
    def features(self) -> Array:
        return np.unique(self.encoding.sources)

    def risks(self, rows: Rows) -> Array:
        return self.model.predict_proba(self.encoding.transform(rows))[:, 1]

    def to_frame(self) -> pd.DataFrame:
        """A term with a `level` is 1 for that category and 0 otherwise. The others are the feature's value."""
        lines = [("intercept", "", "", self.model.intercept_, np.nan, np.nan, "")]
        assert self.encoding.fill is not None
        for term, (at, level) in enumerate(zip(self.encoding.sources, self.encoding.levels, strict=True)):
            column, coefficient, step = self.schema.columns[at], self.model.coef_[term], self.steps[term]
            own = self.encoding.levels[self.encoding.sources == at]
            if level == VALUE and column.kind == "number":
                name, filled = "", f"{self.encoding.fill[term]:.12g}"
            else:
                empty = "an empty cell" if "missing" in column.categories else "missing"
                name = empty if level == IS_MISSING else column.show(1 if level == VALUE else level)
                filled = empty if IS_MISSING in own else column.show(self.encoding.fill[term])
            lines.append(
                (column.name, name, column.unit, coefficient, step, np.exp(coefficient * step), filled)
            )
        return pd.DataFrame(
            lines, columns=["feature", "level", "unit", "coefficient", "step", "odds_ratio", "if_missing"]
        )


def _terms(column: Column, values: Array, fewest: int) -> list[tuple[int, float]]:
    """Each term's level, and what stands for a missing value. The commonest category is the reference."""
    known = values[~np.isnan(values)]
    if not len(known):
        return []
    if column.kind == "number":
        return [(VALUE, float(f"{np.median(known):.6g}"))]
    levels, counts = np.unique(known.astype(int), return_counts=True)
    usual = levels[counts.argmax()]
    others = levels[(levels != usual) & (counts >= fewest)]
    if len(values) - len(known) >= max(_FEWEST_MISSING, fewest):
        return [(level, usual) for level in (*others, IS_MISSING)]
    if len(column.categories) == 2 and counts.min() >= fewest:
        return [(VALUE, usual)]
    return [(level, usual) for level in others]
