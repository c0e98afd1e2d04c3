"""What every kind of explanation shares."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from html import escape
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.errors import InputError, listed
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.schema import Schema

E = TypeVar("E", bound="Explanation")

MIXING = "The rows are explained for different classes, so a mean over them mixes classes."

_ROWS_DISPLAYED = 5


class Line(NamedTuple):
    """One statement about one row. A weight, if it has one, is drawn as a bar."""

    text: str
    weight: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation:
    """A batch of explanations. Every array field has one entry per row; other fields hold for all."""

    kind: ClassVar[str]
    _is_averaged: ClassVar[bool] = False  # whether people take means over its rows

    schema: Schema
    rows: Rows  # the explained rows, encoded
    labels: tuple[Any, ...]  # the model's classes; none for regression
    class_index: Array  # per row, the position in `labels` of the explained class
    method: str
    note: str = ""  # what was assumed or swapped
    row_labels: pd.Index | None = None  # the index of the rows that went in, or else their positions

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        """By position, slice, list of positions or mask. The result is a batch, also of one row."""
        if isinstance(rows, pd.Series) and rows.dtype.kind == "b" and self.row_labels is not None:
            if not rows.index.equals(self.row_labels):
                raise InputError("The mask has other labels than the explained rows. Give mask.loc[X.index].")
            rows = rows.to_numpy(dtype=bool, na_value=False)
        elif isinstance(rows, pd.Series | pd.Index) and rows.dtype.kind != "b":
            raise InputError(
                f"A pandas {type(rows).__name__} may hold labels, positions or a mask. Use .loc for labels, "
                "a list for positions, or .astype(bool) for a mask."
            )
        if isinstance(rows, str | tuple):
            raise InputError(
                f"An explanation is indexed by the positions of its rows; got {rows!r}. Use .loc for their labels, "
                "and .to_frame() for single features."
            )
        taken = self._take(np.atleast_1d(np.arange(len(self))[rows]))
        return taken if taken._mixing else replace(taken, note=taken.note.replace(MIXING, "").strip())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise InputError(f"{type(self).__name__} are not one array of numbers. Use .to_frame().")

    @property
    def loc(self) -> "_ByLabel[Self]":
        """Selects by the labels of the rows that went in, as in pandas: `explanation.loc["P0012"]`."""
        return _ByLabel(self)

    @property
    def feature_axis(self) -> FeatureAxis:
        return FeatureAxis.of(self.schema)

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.names

    @property
    def classes(self) -> Array | None:
        """The explained class of each row; None for regression."""
        return np.array(self.labels, dtype=object)[self.class_index] if self.labels else None

    def describe(self, row: int) -> list[Line]:
        """The explanation of one row in the user's names and units."""
        raise NotImplementedError

    def _only_row(self, what: str) -> str:
        """The name of the one row that a plot is about."""
        if len(self) != 1:
            raise InputError(
                f"{what} shows one row, and there are {len(self):,}. Choose one: explanation[0]."
            )
        return "" if self.row_labels is None else f"Row {self.row_labels[0]}"

    def _of_rows(self, labels: pd.Index) -> Self:
        """Attach the row labels, and the note on mixed classes if it applies."""
        return replace(self, row_labels=labels, note=f"{self.note} {self._mixing}".strip())

    def _labelled(
        self, frame: pd.DataFrame, index: bool, positions: Array | slice = slice(None)
    ) -> pd.DataFrame:
        """Index the frame by the labels of the rows at `positions`."""
        return frame.set_axis(self.row_labels[positions]) if index and self.row_labels is not None else frame

    def _by_class(self) -> dict[Any, Self]:
        """The rows that are explained for each class."""
        return {self.labels[at]: self[self.class_index == at] for at in np.unique(self.class_index)}

    def _refuse_mixing(self, what: str) -> None:
        if self._mixing:
            label = self.labels[self.class_index[0]]
            raise InputError(
                f"{what} is for one class, and these rows are explained for {listed(self._by_class(), 5)}. "
                f"Give explain(X, classes={label!r}), or choose rows: explanation[explanation.classes == {label!r}]."
            )

    @property
    def _mixing(self) -> str:
        """A warning, if a mean over the rows would be about several classes."""
        return MIXING if self._is_averaged and len(np.unique(self.class_index)) > 1 else ""

    def _column_of(self, position: int) -> int | None:
        """The schema position of a feature, group or term that is a single column; otherwise None."""
        if not getattr(self, "terms", ()):
            return position
        axis = self.feature_axis
        members = axis.members[position]
        return (
            members[0]
            if len(members) == 1 and self.schema.names[members[0]] == axis.names[position]
            else None
        )

    def _subject(self, row: int, position: int) -> str:
        column_index = self._column_of(position)
        if column_index is None:
            return self.features[position]
        column = self.schema.columns[column_index]
        return f"{column.title} = {column.show(self.rows[row, column_index])}"

    def _arrays(self) -> dict[str, Array]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _take(self, positions: Array | slice) -> Self:
        taken: dict[str, Any] = {name: values[positions] for name, values in self._arrays().items()}
        return replace(
            self, **taken, row_labels=None if self.row_labels is None else self.row_labels[positions]
        )

    @classmethod
    def _concatenate(cls, batches: Sequence[Self]) -> Self:
        first = batches[0]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(batch, name) for batch in batches]) for name in first._arrays()
        }
        labels = [batch.row_labels for batch in batches if batch.row_labels is not None]
        joined["row_labels"] = labels[0].append(labels[1:]) if len(labels) == len(batches) else None
        # A note may be about rows of some batches only.
        sentences = (sentence for batch in batches for sentence in re.split(r"(?<=\.) (?=[A-Z])", batch.note))
        return replace(first, **joined, note=" ".join(filter(None, dict.fromkeys(sentences))))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} by {self.method}: {len(self)} rows × {len(self.features)} features>"

    def _repr_html_(self) -> str:
        def cell(line: Line) -> str:
            return escape(
                line.text
                if line.weight is None
                else f"{line.text}: {significant(line.weight, 3, signed=True)}"
            )

        classes, labels = self.classes, range(len(self)) if self.row_labels is None else self.row_labels
        body = "".join(
            f"<tr><th>{escape(str(labels[row]))}</th><td>{'' if classes is None else escape(str(classes[row]))}</td>"
            f"<td style='text-align:left'>{'<br>'.join(map(cell, self.describe(row)))}</td></tr>"
            for row in range(min(len(self), _ROWS_DISPLAYED))
        )
        head = "<tr><th>row</th><th>class</th><th style='text-align:left'>explanation</th></tr>"
        caption = escape(f"{repr(self)[1:-1]}. {self.note}")
        return (
            f"<table class='tex2jax_ignore mathjax_ignore'><caption>{caption}</caption>{head}{body}</table>"
        )


@dataclass(frozen=True)
class _ByLabel(Generic[E]):
    explanation: E

    def __getitem__(self, labels: Any) -> E:
        positions = self.explanation._labelled(pd.DataFrame({"at": range(len(self.explanation))}), index=True)
        return self.explanation[np.atleast_1d(positions["at"].loc[labels])]
