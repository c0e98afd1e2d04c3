"""For each row, a changed row to which the model gives another class."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.gower import differs
from tabxai.core.schema import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROUNDING = 6e-8  # relative: single precision's 36.599998 is printed as 36.6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Counterfactuals(Explanation):
    """What would have to differ in each row for the model to answer otherwise.

    It describes the model. It is not what would happen to a patient, and it is no medical advice.

    Attributes
    ----------
    values : ndarray of shape (rows, features)
        The changed rows, encoded. A row is NaN throughout if none was found.
    new_class_index : ndarray of shape (rows,)
        The position in `labels` of each changed row's class, or −1 if none was found.
    """

    kind = "counterfactuals"

    values: Rows
    new_class_index: Array

    @property
    def found(self) -> Array:
        """Per row, whether it has a counterfactual."""
        return self.new_class_index >= 0

    @property
    def changed(self) -> Array:
        """rows × features: whether the counterfactual changes the cell."""
        return differs(self.rows, self.values) & self.found[:, None]

    @property
    def _n_changed(self) -> Array:
        """Per row, the number of features that change. A test's summaries are one."""
        return np.count_nonzero(self.schema.summed(self.changed), axis=1)

    def to_frame(self, *, index: bool = True) -> pd.DataFrame:
        """A line for each row: its class, whether a counterfactual was found, its new class and its changes.

        Parameters
        ----------
        index : bool, default True
            Whether the lines get the labels of the rows that went in, so that they can be joined to them.

        Returns
        -------
        DataFrame
        """
        frame = pd.DataFrame(
            {
                "class": self.classes,
                "found": self.found,
                "new_class": np.array([*self.labels, None], dtype=object)[self.new_class_index],
                "n_changed": pd.Series(self._n_changed, dtype="Int64").where(self.found),
                "changes": [" AND ".join(self._changes(row)) or "not found" for row in range(len(self))],
            }
        )
        return self._labelled(frame, index)

    def to_rows(self, *, index: bool = True) -> pd.DataFrame:
        """The changed rows as the model takes them. Rows with no counterfactual are absent.

        Parameters
        ----------
        index : bool, default True
            Whether the index holds the rows' labels in place of their positions.

        Returns
        -------
        DataFrame
        """
        positions = np.flatnonzero(self.found)
        return self._labelled(
            self.schema.decode(self.values[positions]).set_axis(positions), index, positions
        )

    def describe(self, row: int) -> list[Line]:
        before = self.labels[self.class_index[row]]
        if self.new_class_index[row] < 0:
            return [Line(f"Counterfactual not found: no change that was tried moves the model from {before}")]
        lines = [f"{'AND' if at else 'IF'} {change}" for at, change in enumerate(self._changes(row))]
        lines.append(f"THEN the model would say {self.labels[self.new_class_index[row]]} instead of {before}")
        return [Line(text) for text in lines]

    def plot(self, *, ax: Any = None) -> "Figure":
        """Draw one row's changes, as in `counterfactuals[0].plot()`.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default the figure is new.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from tabxai.core.explanations.plots import in_lines
        from tabxai.plotting.statements import changes

        name, moves = self._only_row("A counterfactual's plot"), self._moves(0)
        title = (
            f"{name}: the model would say {self.labels[self.new_class_index[0]]} if"
            if self.found[0]
            else f"{name}: no counterfactual was found"
        )
        note = f"This describes the model, and is no medical advice. {self.note}"
        return in_lines(partial(changes, moves=moves, note=note), ax, len(moves) + 1, title)

    def _changes(self, row: int) -> list[str]:
        return [f"{title} were {after} instead of {before}" for title, before, after, _ in self._moves(row)]

    def _moves(self, row: int) -> list[tuple[str, str, str, float]]:
        if self.new_class_index[row] < 0:
            return []
        old, new, columns = self.rows[row], self.values[row], self.schema.columns
        return [_move(columns[at], old[at], new[at]) for at in np.flatnonzero(differs(old, new))]


def _move(column: Column, old: float, new: float) -> tuple[str, str, str, float]:
    before, after = column.show(old), column.show(new)
    if column.kind == "number" and not np.isnan(new):
        # A counterfactual lies just past the boundary, so rounding it for print could undo it.
        for digits in range(6, 18):
            after = significant(new, digits)
            if abs(float(after) - new) <= _ROUNDING * abs(new) and after != significant(old, digits):
                break
        after = f"{after} {column.unit}".rstrip()
        before = before if np.isnan(old) else f"{significant(old, digits)} {column.unit}".rstrip()
    return column.title, before, after, new - old if column.kind == "number" else 0.0
