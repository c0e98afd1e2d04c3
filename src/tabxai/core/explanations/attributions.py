"""A number per row and feature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.explanations.base import Explanation, Line

_FEATURES_DESCRIBED = 10


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Attributions(Explanation):
    """How much each feature adds to each row's output.

    Attributes
    ----------
    values : rows × features
    base : per row, the value to which the attributions add; None where the method has none
    unit : "probability", "log-odds", "target" (regression), "mask" or whatever the method states
    reconstruction : rows × classes, the model's outputs as the explanation gives them, or None
    """

    kind = "attributions"

    values: Array
    unit: str
    base: Array | None = None
    reconstruction: Array | None = None
    terms: tuple[str, ...] = ()  # the names of the columns of `values`, if these are not the features
    term_members: tuple[tuple[int, ...], ...] = ()  # per term, the positions of its features
    conditions: Array | None = None  # rows × features: the bin that a weight is about (LIME)
    cap: int | None = None  # the most features that the method ever names, if fewer than there are

    @property
    def feature_axis(self) -> FeatureAxis:
        if not self.terms:
            return super().feature_axis
        return FeatureAxis(self.terms, self.term_members or ((),) * len(self.terms))

    @property
    def features(self) -> tuple[str, ...]:
        return self.terms or self.schema.names

    def to_frame(self, *, index: bool = False) -> pd.DataFrame:
        """With `index`, the lines have the labels of the rows that went in, and can be joined to them."""
        return self._labelled(pd.DataFrame(self.values, columns=list(self.features)), index)

    @property
    def _mixing(self) -> str:
        if len(np.unique(self.class_index)) < 2:
            return ""
        return "The rows are explained for different classes, so a mean over them mixes classes."

    def describe(self, row: int) -> list[Line]:
        return self._lines(row, self._leading(row))

    def _leading(self, row: int) -> list[int]:
        largest = np.argsort(-np.abs(self.values[row]), kind="stable")[:_FEATURES_DESCRIBED]
        return [int(at) for at in largest if self.values[row, at] != 0]

    def _lines(self, row: int, positions: list[int]) -> list[Line]:
        return [Line(self._subject(row, at), float(self.values[row, at])) for at in positions]

    def _subject(self, row: int, position: int) -> str:
        if self.terms:
            return self.terms[position]
        column = self.schema.columns[position]
        return f"{column.title} = {column.show(self.rows[row, position])}"
