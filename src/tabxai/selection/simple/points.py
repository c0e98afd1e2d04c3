"""A score of whole points that stands in for an equation.

Its conditions are chosen to imitate the equation's log-odds, which are far less noisy than the outcomes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from tabxai.core.arrays import Array, Rows
from tabxai.explainers.bins import Bins
from tabxai.selection.simple.equation import Equation
from tabxai.stats.performance import log_odds
from tabxai.stats.regression import penalised_fit, with_intercept

_MOST_CONDITIONS, _MOST_POINTS = 16, 9
_WORTHWHILE = 0.004  # of the variance of the log-odds: what one more condition must explain
_COARSER = 0.005  # of the same: what smaller numbers of points may cost


class Condition(NamedTuple):
    term: int  # of the equation
    cut: float
    is_above: bool
    points: int


@dataclass(frozen=True, eq=False)
class Points:
    equation: Equation
    conditions: tuple[Condition, ...]
    table: Array  # the risk of each total from 0, to three significant digits

    @classmethod
    def fit(cls, equation: Equation, X: Rows, weights: Array) -> "Points":
        design, risks = equation.encoding.transform(X), equation.risks(X)
        cuts = _cuts(equation, design)
        holds = (
            np.array([design[:, term] > cut for term, cut in cuts], dtype=np.float64)
            .reshape(len(cuts), len(X))
            .T
        )
        # Rows whose risk is near 0 or 1 count less, as in the likelihood.
        emphasis = weights * np.sqrt(risks * (1 - risks) + 1e-9)
        centred = np.column_stack([holds, log_odds(risks)])
        centred = (centred - np.average(centred, 0, emphasis)) * np.sqrt(emphasis)[:, None]
        products = centred.T @ centred
        chosen = _chosen(products)
        whole = _rounded(products[np.ix_([*chosen, -1], [*chosen, -1])]) if chosen else np.empty(0)
        conditions = tuple(
            sorted(
                Condition(*cuts[at], bool(points > 0), abs(int(points)))
                for at, points in zip(chosen, whole, strict=True)
                if points
            )
        )
        totals = cls(equation, conditions, np.empty(0)).totals(X)
        line = penalised_fit(with_intercept(totals), risks, weights, 1e-6, is_logistic=True)
        table = expit(line[0] + line[1] * np.arange(sum(condition.points for condition in conditions) + 1))
        return cls(equation, conditions, np.array([float(f"{risk:.3g}") for risk in table]))

    def totals(self, rows: Rows) -> Array:
        design, totals = self.equation.encoding.transform(rows), np.zeros(len(rows), dtype=np.int64)
        for term, cut, is_above, points in self.conditions:
            totals += points * ((design[:, term] > cut) == is_above)
        return totals

    def risks(self, rows: Rows) -> Array:
        return self.table[self.totals(rows)]

    def to_frame(self) -> pd.DataFrame:
        """A patient gets the points of every line that holds. A missing value is first filled in as for the equation."""
        terms, lines = self.equation.to_frame()[1:].to_dict("records"), []
        for term, cut, is_above, points in self.conditions:
            level, relations = terms[term]["level"], ("!=", "==") if terms[term]["level"] else ("<=", ">")
            lines.append(
                (
                    terms[term]["feature"],
                    relations[is_above],
                    level or f"{cut:.12g}",
                    terms[term]["unit"],
                    points,
                )
            )
        return pd.DataFrame(lines, columns=["feature", "relation", "value", "unit", "points"])

    def risk_table(self) -> pd.DataFrame:
        return pd.DataFrame({"points": range(len(self.table)), "risk": self.table})


def _cuts(equation: Equation, design: Array) -> list[tuple[int, float]]:
    schema = equation.schema.take(equation.encoding.sources)
    bins = Bins.fine(schema, design, tails=False)
    return [
        (term, float(cut))
        for term, is_level in enumerate(schema.is_category)
        for cut in ([0.5] if is_level else bins.edges(term))
    ]


def _gains(products: Array, chosen: list[int]) -> Array:
    """How much of the last column's sum of squares each other column explains beyond the chosen ones."""
    rest = products - products[:, chosen] @ np.linalg.solve(
        products[np.ix_(chosen, chosen)], products[chosen]
    )
    own = np.diag(rest)[:-1]
    return np.where(own > 1e-6 * np.diag(products)[:-1], rest[:-1, -1] ** 2 / np.maximum(own, 1e-300), 0)


def _chosen(products: Array) -> list[int]:
    """Forward selection. After each step, every earlier condition may give way to a better one."""
    chosen: list[int] = []
    while len(chosen) < min(_MOST_CONDITIONS, len(products) - 1):
        gains = _gains(products, chosen)
        if not gains.max() > _WORTHWHILE * products[-1, -1] + 1e-12:
            break
        chosen.append(int(gains.argmax()))
        for _ in chosen:
            chosen = [*chosen[1:], int(_gains(products, chosen[1:]).argmax())]
    return chosen


def _rounded(products: Array) -> Array:
    """The smallest whole numbers that do about as well as the best."""
    exact = np.linalg.solve(products[:-1, :-1], products[:-1, -1])
    tried = np.round(np.arange(1, _MOST_POINTS + 0.5, 0.25)[:, None] * exact / np.abs(exact).max())
    explained = (tried @ products[:-1, -1]) ** 2 / np.einsum("ti,ij,tj->t", tried, products[:-1, :-1], tried)
    return tried[np.argmax(explained >= explained.max() - _COARSER * products[-1, -1])]
