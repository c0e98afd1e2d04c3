"""A logistic or Cox equation in the user's units. It is rounded as it is printed, so it can be worked by hand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.links import Link
from tabxai.core.patients import patients_by_level, patients_of
from tabxai.core.rounding import roundest
from tabxai.core.schema import Column, Schema
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.linear import LinearRisk
from tabxai.stats.regression import penalised_fit, with_intercept

_DIGITS = 4
FEWEST_FOR_A_TERM = 10  # patients


@dataclass(frozen=True, eq=False)
class Equation:
    schema: Schema
    encoding: Encoding
    model: LinearRisk
    steps: Array  # per term, a round step of about one SD, for its odds or hazard ratio
    pooled: Array  # per term, whether rare levels of its feature count as the commonest one

    @classmethod
    def fit(
        cls,
        schema: Schema,
        X: Rows,
        y: Array,
        weights: Array,
        features: Array,
        penalty: float,
        fewest: int = FEWEST_FOR_A_TERM,
        groups: Array | None = None,
    ) -> "Equation":
        """A logistic one. The penalty is on standardised terms."""
        return cls.of(
            schema,
            X,
            terms_of(schema, X, features, fewest, groups),
            lambda design: penalised_fit(with_intercept(design), y, weights, penalty, is_logistic=True),
            "logistic",
        )

    @classmethod
    def of(
        cls, schema: Schema, X: Rows, encoding: Encoding, solve: Callable[[Array], Array], link: Link
    ) -> "Equation":
        """`solve` gives the intercept and the coefficients of the standardised terms."""
        design = encoding.transform(X)
        scaled, centre, spread = standardised(design)
        fit = solve(scaled)
        coefficients = np.array([float(f"{value:.{_DIGITS}g}") for value in fit[1:] / spread])
        is_number = ~schema.is_category[encoding.sources] & ~np.isin(design, (0, 1)).all(axis=0)
        steps = np.where(is_number, roundest(0.6 * spread, 1.5 * spread), 1)
        return cls(
            schema,
            encoding,
            LinearRisk(coefficients, round(float(fit[0] - centre @ coefficients), _DIGITS), link),
            steps,
            np.isin(encoding.sources, list(encoding.pooled_levels(schema, X))),
        )

    @property
    def features(self) -> Array:
        return np.unique(self.encoding.sources)

    def risks(self, rows: Rows) -> Array:
        return self.model.predict_proba(self.encoding.transform(rows))[:, 1]

    def to_frame(self) -> pd.DataFrame:
        """A term with a `level` is 1 for that category and 0 otherwise. The others are the feature's value."""
        lines = [("intercept", "", "", self.model.intercept_, np.nan, np.nan, "", False)]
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
            ratio = np.exp(coefficient * step)
            lines.append(
                (column.name, name, column.unit, coefficient, step, ratio, filled, self.pooled[term])
            )
        ratio_name = "hazard_ratio" if self.model.link == "hazard" else "odds_ratio"
        return pd.DataFrame(
            lines,
            columns=["feature", "level", "unit", "coefficient", "step", ratio_name, "if_missing", "pooled"],
        )


def terms_of(schema: Schema, X: Rows, features: Iterable[int], fewest: int, groups: Array | None) -> Encoding:
    """A level of under `fewest` patients counts as the commonest one."""
    patients = patients_of(groups, len(X))
    terms = [
        (at, *term)
        for at in sorted(features)
        for term in _terms(schema.columns[at], X[:, at], patients, fewest)
    ]
    sources, levels, fill = np.array(terms, dtype=np.float64).reshape(-1, 3).T
    return Encoding(sources.astype(np.intp), levels.astype(np.intp), fill)


def standardised(design: Array) -> tuple[Array, Array, Array]:
    """The columns with a mean of 0 and an SD of 1, and the means and SDs that they had."""
    centre, spread = design.mean(axis=0), np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
    return (design - centre) / spread, centre, spread


def _terms(column: Column, values: Array, patients: Array, fewest: int) -> list[tuple[int, float]]:
    """Each term's level, and what stands for a missing value. The commonest category is the reference."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return []
    levels, codes, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    if column.kind == "number":
        # A number in which only a few patients differ from all the others is a rare level by another name.
        differing = np.unique(patients[is_known][codes != counts.argmax()])
        return [(VALUE, float(f"{np.median(values[is_known]):.6g}"))] if len(differing) >= fewest else []
    is_common = patients_by_level(codes, patients[is_known], len(levels)) >= fewest
    if not is_common.any():
        return []
    usual = levels[(counts * is_common).argmax()]
    others = levels[is_common & (levels != usual)].astype(int)
    if len(np.unique(patients[~is_known])) >= fewest:
        return [(level, usual) for level in (*others, IS_MISSING)]
    if len(column.categories) == 2 and len(others):
        return [(VALUE, usual)]
    return [(level, usual) for level in others]
