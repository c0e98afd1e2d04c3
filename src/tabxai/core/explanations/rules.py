"""An if-then rule per row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rules(Explanation):
    """For each row, conditions under which the model gives the row's class.

    A condition is `lower < value <= upper`, which a missing value never meets, or "is missing".
    A free feature has infinite bounds. "Is category c" has the bounds c − 1 and c.

    Attributes
    ----------
    precision : ndarray of shape (rows,)
        For the verified search, the precision on fresh samples. Otherwise it is the search's own estimate,
        which can be far too high where columns are correlated.
    coverage : ndarray of shape (rows,)
        The share of the training rows that meet the rule.
    n_covered : ndarray of shape (rows,), or None
        How many training rows that is, if it is known.
    met : ndarray of shape (rows,)
        Whether the search accepted the rule at its threshold.
    cut_short : ndarray of shape (rows,), or None
        Whether a budget stopped the search while the rule could still grow, if it is known.
    """

    kind = "rules"

    lower: Array  # rows × features
    upper: Array  # rows × features
    missing: Array  # bool, rows × features
    n_predicates: Array  # per row, before those on one feature are merged
    precision: Array
    coverage: Array
    met: Array
    threshold: float
    cut_short: Array | None = None
    n_covered: Array | None = None
    n_training: int | Array = 0  # per row, if the rows come from several folds
    verified: bool = False

    @property
    def used(self) -> Array:
        """rows × features: whether the rule has a condition on the feature."""
        return np.isfinite(self.lower) | np.isfinite(self.upper) | self.missing

    @property
    def text(self) -> list[str]:
        """Each rule in words, such as `Polyuria = Yes AND 45 < Age <= 58`."""
        return [" AND ".join(self._conditions(row)) or "always" for row in range(len(self))]

    def to_frame(self, *, index: bool = True) -> pd.DataFrame:
        """A line for each row, with its rule, precision and coverage.

        Parameters
        ----------
        index : bool, default True
            Whether the lines get the labels of the rows that went in, so that they can be joined to them.

        Returns
        -------
        DataFrame
        """
        figures = {"precision": self.precision, "coverage": self.coverage, "met": self.met}
        if self.cut_short is not None:
            figures["cut_short"] = self.cut_short
        if self.verified and self.n_covered is not None:
            figures["n_covered"] = self.n_covered
        return self._labelled(pd.DataFrame({"rule": self.text, "class": self.classes, **figures}), index)

    def describe(self, row: int) -> list[Line]:
        conditions = self._conditions(row) or ["always"]
        lines = [f"{'AND' if at else 'IF'} {condition}" for at, condition in enumerate(conditions)]
        lines.append(f"THEN {self.labels[self.class_index[row]]}")
        lines.append(
            f"({self._precision_name} {percent(self.precision[row])}; it covers {self._covered(row)})"
        )
        if not self.met[row]:
            lines.append(f"(no rule reached a precision of {self.threshold:g})")
        if self.cut_short is not None and self.cut_short[row]:
            lines.append("(the search was cut short by its budget)")
        return [Line(text) for text in lines]

    def plot(self, *, ax: Any = None) -> "Figure":
        """Draw one row's rule with its precision and coverage, as in `rules[0].plot()`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default the figure is new.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from tabxai.core.explanations.plots import in_lines
        from tabxai.plotting.statements import rule

        name, columns = self._only_row("A rule's plot"), self.schema.columns
        conditions = [
            (self._condition(0, at), f"this row: {columns[at].show(self.rows[0, at])}")
            for at in self._features_of(0)
        ]
        verdict = "asked" if self.met[0] else "not shown to reach"
        precision = f"{percent(self.precision[0])}; {verdict} {100 * self.threshold:g}%"
        shares = [
            (self._precision_name, self.precision[0], precision),
            ("coverage", self.coverage[0], self._covered(0)),
        ]
        title = f"{name}: the model says {self.labels[self.class_index[0]]} {'if' if conditions else 'by default'}"
        draw = partial(rule, conditions=conditions, shares=shares, threshold=self.threshold)
        return in_lines(draw, ax, len(conditions) + 1, title)

    @property
    def _precision_name(self) -> str:
        return "precision" if self.verified else "unverified precision"

    @classmethod
    def _concatenate(cls, batches: Sequence[Self]) -> Self:
        sizes = [np.broadcast_to(batch.n_training, len(batch)) for batch in batches]
        joined = super()._concatenate([replace(batch, n_training=0) for batch in batches])
        return replace(
            joined, n_training=np.concatenate(sizes) if np.ptp(np.concatenate(sizes)) else int(sizes[0][0])
        )

    def _covered(self, row: int) -> str:
        if self.n_covered is None:
            return f"{percent(self.coverage[row])} of the training rows"
        return (
            f"{self.n_covered[row]:,} of {np.broadcast_to(self.n_training, len(self))[row]:,} training rows"
        )

    def _counted(self, training: Rows) -> "Rules":
        counts = np.array([self._holds(row, training).sum() for row in range(len(self))])
        return replace(self, n_covered=counts, n_training=len(training))

    def _features_of(self, row: int) -> Array:
        return np.flatnonzero(np.isfinite(self.lower[row]) | np.isfinite(self.upper[row]) | self.missing[row])

    def _allows(self, row: int, feature: int, values: Array) -> Array:
        """Which values meet one rule's condition on one of its features."""
        if self.missing[row, feature]:
            return np.isnan(values)
        return (values > self.lower[row, feature]) & (values <= self.upper[row, feature])

    def _holds(self, row: int, others: Rows) -> Array:
        """Which of the other rows meet one row's rule."""
        holds = np.ones(len(others), dtype=bool)
        for feature in self._features_of(row):
            holds &= self._allows(row, feature, others[:, feature])
        return holds

    def _conditions(self, row: int) -> list[str]:
        return [self._condition(row, feature) for feature in self._features_of(row)]

    def _condition(self, row: int, feature: int) -> str:
        column = self.schema.columns[feature]
        lower, upper = self.lower[row, feature], self.upper[row, feature]
        if self.missing[row, feature]:
            return f"{column.title} is missing"
        if column.kind == "category":
            return f"{column.title} = {column.show(upper)}"
        if np.isinf(upper):
            return f"{column.title} > {_bound(lower)} {column.unit}".rstrip()
        start = f"{_bound(lower)} < " if np.isfinite(lower) else ""
        return f"{start}{column.title} <= {_bound(upper)} {column.unit}".rstrip()


def _bound(value: float) -> str:
    """Six digits, but all of a large number's whole part, which may be a date or a count."""
    return significant(value, 15 if 1e5 <= abs(value) < 1e15 else 6)
