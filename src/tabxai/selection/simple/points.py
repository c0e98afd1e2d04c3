"""A score of whole points that stands in for an equation: a few bands for each feature, of which one is picked."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.links import OF_TWO_CLASSES
from tabxai.selection.simple.equation import Equation
from tabxai.selection.simple.steps import whole_steps
from tabxai.selection.simple.terms import FEWEST_FOR_A_TERM

BAND_COLUMNS = ["feature", "band", "above", "up_to", "level", "unit", "points", "if_missing"]


@dataclass(frozen=True, eq=False)
class Bands:
    """One feature's bands. A category has a band for each of `Equation.levels`."""

    cuts: Array  # a number is in band b if cuts[b - 1] < value <= cuts[b]
    points: Array  # per band; the lowest is 0
    values: tuple[
        float, ...
        # the value of each leading band that holds only one: a count's 0, or both values of a binary number
    ] = ()


@dataclass(frozen=True, eq=False)
class Points:
    equation: Equation
    bands: dict[int, Bands]  # by feature
    table: Array  # the risk of each total from 0, to three significant digits

    @classmethod
    def fit(
        cls, equation: Equation, X: Rows, groups: Array | None = None, fewest: int = FEWEST_FOR_A_TERM
    ) -> "Points":
        """Each outer band has at least `fewest` patients."""
        steps, bands = whole_steps(equation, X, groups, fewest), {}
        for at in sorted({step.feature for step in steps}):
            gains = {step.value: points for step, points in sorted(steps.items()) if step.feature == at}
            if equation.schema.is_category[at]:
                cuts, points = [], [gains.get(place, 0) for place in range(len(equation.levels(at)))]
            else:
                cuts, points = list(gains), np.cumsum([0, *gains.values()]).tolist()
            values = np.unique(X[~np.isnan(X[:, at]), at]).tolist()
            single = values if len(values) == 2 else [0.0] * (values[:1] == cuts[:1] == [0])
            bands[at] = Bands(np.array(cuts), np.array(points) - min(points), tuple(single))
        totals = cls(equation, bands, np.empty(0)).totals(X)
        table = _risks_of_totals(equation, X, totals, sum(scale.points.max() for scale in bands.values()))
        return cls(equation, bands, np.array([float(f"{risk:.3g}") for risk in table]))

    def totals(self, rows: Rows) -> Array:
        totals = np.zeros(len(rows), dtype=np.int64)
        for at, bands in self.bands.items():
            totals += bands.points[self._picked(at, rows[:, at])]
        return totals

    def risks(self, rows: Rows) -> Array:
        return self.table[self.totals(rows)]

    def bands_frame(self) -> pd.DataFrame:
        """A patient gets the points of one line for each feature. `if_missing` marks the line of a missing value."""
        equation, lines = self.equation, []
        for feature, bands in self.bands.items():
            column, feature_lines = equation.schema.columns[feature], list[tuple[Any, ...]]()
            if column.kind == "category":
                for code in equation.levels(feature):
                    name = equation.level_name(feature, code)
                    has_rare = feature in equation.pooled and code == equation.fill(feature)
                    feature_lines.append(
                        (f"{name}, or a level not listed" if has_rare else name, np.nan, np.nan, name)
                    )
            else:
                for place, ends in enumerate(pairwise([np.nan, *bands.cuts, np.nan])):
                    name = (
                        significant(bands.values[place], 12)
                        if place < len(bands.values)
                        else band_words(*ends)
                    )
                    feature_lines.append((name, *ends, ""))
            (missing,) = self._picked(feature, np.array([np.nan]))
            lines += [
                (column.name, *line, column.unit, bands.points[place], place == missing)
                for place, line in enumerate(feature_lines)
            ]
        return pd.DataFrame(lines, columns=BAND_COLUMNS)

    def to_frame(self) -> pd.DataFrame:
        """The same score as conditions that add up. A missing value is first filled in as for the equation."""
        equation, lines = self.equation, []
        for feature, bands in self.bands.items():
            column, points, lowest = equation.schema.columns[feature], bands.points, bands.points.argmin()
            if column.kind == "category":
                # Rare levels must get the commonest level's points, so those points go on an "is not" condition.
                names = [equation.level_name(feature, code) for code in equation.levels(feature)]
                usual = points[equation.levels(feature) == equation.fill(feature)][0]
                conditions = [("!=", names[lowest], usual)]
                conditions += [
                    ("==", name, points[place] - usual) for place, name in enumerate(names) if place != lowest
                ]
            else:
                conditions = [
                    ("<=", significant(cut, 12), -rise)
                    if place < lowest
                    else (">", significant(cut, 12), rise)
                    for place, (cut, rise) in enumerate(zip(bands.cuts, np.diff(points), strict=True))
                ]
            lines += [
                (column.name, relation, value, column.unit, gain)
                for relation, value, gain in conditions
                if gain
            ]
        return pd.DataFrame(lines, columns=["feature", "relation", "value", "unit", "points"])

    def risk_table(self) -> pd.DataFrame:
        return pd.DataFrame({"points": range(len(self.table)), "risk": self.table})

    def _picked(self, at: int, values: Array) -> Array:
        if self.equation.schema.is_category[at]:
            return self.equation.places(at, values)
        return np.searchsorted(
            self.bands[at].cuts, np.where(np.isnan(values), self.equation.fill(at), values)
        )


def band_words(above: float, up_to: float) -> str:
    """An open end is NaN."""
    if np.isnan(above):
        return f"{significant(up_to, 12)} or less"
    return f"over {significant(above, 12)}" + ("" if np.isnan(up_to) else f", up to {significant(up_to, 12)}")


def _risks_of_totals(equation: Equation, X: Rows, totals: Array, most: int) -> Array:
    """A line through the equation's link, closest in log loss to its risks for the patients of each total."""
    risks, link, spread = equation.risks(X), OF_TWO_CLASSES[equation.model.link], totals.std()
    if not spread:
        return np.full(most + 1, risks.mean())
    scaled, margins = (np.arange(most + 1) - totals.mean()) / spread, equation.margins(X)
    events, others = (np.bincount(totals, shares, most + 1) / len(X) for shares in (risks, 1 - risks))

    def loss(line: Array) -> float:
        fitted = link(line[0] + line[1] * scaled).clip(1e-12, 1 - 1e-12)
        return float(-events @ np.log(fitted) - others @ np.log1p(-fitted))

    start = np.polynomial.polynomial.polyfit(
        scaled[totals], margins, 1, w=np.sqrt(risks * (1 - risks) + 1e-9)
    )
    line = minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-5, "fatol": 1e-10}).x
    return link(line[0] + line[1] * scaled)
