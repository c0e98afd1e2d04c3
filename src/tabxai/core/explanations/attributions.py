"""A number per row and feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.explanations.for_shap import shap_explanation
from tabxai.core.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEATURES_DESCRIBED = 10


def terms_for(schema: Schema) -> dict[str, Any]:
    """The `terms` and `term_members` of attributions with one value per repeated test; empty without such tests."""
    return {"terms": schema.features.names, "term_members": schema.members} if schema.has_tests else {}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Attributions(Explanation):
    """How much each feature adds to each row's output.

    Attributes
    ----------
    values : ndarray of shape (rows, features)
        The attributions.
    base : ndarray of shape (rows,), or None
        The value to which each row's attributions add, if the method has one.
    unit : str
        "probability", "log-odds", "target" for regression, "mask", or whatever the method states.
    reconstruction : ndarray of shape (rows, classes), or None
        The model's outputs as the explanation gives them.
    method : str
        The method that was used.
    note : str
        What was assumed or swapped.
    """

    kind = "attributions"
    _is_averaged = True

    values: Array
    unit: str
    base: Array | None = None
    reconstruction: Array | None = None
    terms: tuple[str, ...] = ()  # the names of the columns of `values`, if these are not the features
    term_members: tuple[tuple[int, ...], ...] = ()  # per term, the positions of its features
    conditions: Array | None = None  # rows × features: the bin that a weight is about (LIME)
    of_summaries: Array | None = None  # rows × columns: the values before each test's were added up
    cap: int | None = None  # the most features that the method ever names, if fewer than there are

    @property
    def feature_axis(self) -> FeatureAxis:
        if not self.terms:
            return super().feature_axis
        return FeatureAxis(self.terms, self.term_members or ((),) * len(self.terms))

    @property
    def features(self) -> tuple[str, ...]:
        return self.terms or self.schema.names

    def opened(self) -> "Attributions":
        """With repeated measurements, the attribution of each summary in place of that of its test."""
        if self.of_summaries is None and self.terms and self.schema.has_tests:
            raise InputError(f"{self.method} gives no attribution of single summaries here.")
        if self.of_summaries is None:
            return self
        return replace(self, values=self.of_summaries, of_summaries=None, terms=(), term_members=())

    def _by_feature(self) -> "Attributions":
        """Each test gets the sum of its summaries' attributions."""
        schema = self.schema
        if self.terms or not schema.has_tests:
            return self
        summed = schema.summed(self.values)
        return replace(self, values=summed, of_summaries=self.values, conditions=None, **terms_for(schema))

    @property
    def _is_by_feature(self) -> bool:
        """Whether `values` has a column for each feature, and not for groups or an EBM's terms."""
        return self.features == self.schema.features.names

    def _column_of(self, position: int, rows: int | slice = slice(None)) -> int | None:
        """The column that represents a feature. For a test it is the summary with the largest attributions, or the first."""
        if not (self.terms and self._is_by_feature):
            return super()._column_of(position)
        members = list(self.schema.members[position])
        if self.of_summaries is None:
            return members[0]
        return members[np.abs(np.atleast_2d(self.of_summaries[rows])[:, members]).sum(axis=0).argmax()]

    def _subject(self, row: int, position: int) -> str:
        column_index = self._column_of(position, row)
        if column_index is None or not (column := self.schema.columns[column_index]).test:
            return super()._subject(row, position)
        title, value = self.schema.features.columns[position].title, self.rows[row, column_index]
        return (
            f"{title} = missing" if np.isnan(value) else f"{title} ({column.summary} = {column.show(value)})"
        )

    def to_frame(self, *, index: bool = True) -> pd.DataFrame:
        """A line for each row, and a column for each feature.

        If the rows are explained for different classes, the first column is `explained_class`. Group by it to take means.

        Parameters
        ----------
        index : bool, default True
            Whether the lines get the labels of the rows that went in, so that they can be joined to them.

        Returns
        -------
        DataFrame
        """
        frame = pd.DataFrame(self.values, columns=list(self.features))
        # pandas refuses the mean of a categorical, so none is taken over all rows by mistake.
        if self._mixing:
            frame.insert(0, "explained_class", pd.Categorical.from_codes(self.class_index, list(self.labels)))
        return self._labelled(frame, index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def grouped(self, groups: Mapping[str, Sequence[str]]) -> "Attributions":
        """Sum the attributions over groups of features. A feature that is in no group stays as it is.

        Parameters
        ----------
        groups : mapping of str to sequence of str
            Each group's name, and its features. A feature may be in one group only.
        """
        members = {
            name: [features] if isinstance(features, str) else list(features)
            for name, features in groups.items()
        }
        named = pd.Index([feature for features in members.values() for feature in features])
        for feature in named:
            check_choice("feature", feature, self.features)
        alone = {feature: [feature] for feature in self.features if feature not in named}
        if twice := [*named[named.duplicated()], *(name for name in members if name in alone)]:
            raise InputError(
                f"{listed(twice)} would stand twice. Put each feature in one group, under a new name."
            )
        places = {
            name: [self.features.index(feature) for feature in features]
            for name, features in (members | alone).items()
        }
        columns = self.feature_axis.members
        return replace(
            self,
            values=np.column_stack([self.values[:, positions].sum(axis=1) for positions in places.values()]),
            terms=tuple(map(str, places)),
            term_members=tuple(
                tuple(column for at in positions for column in columns[at]) for positions in places.values()
            ),
            conditions=None,
            of_summaries=None,
            cap=None,
        )

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: Any = None,
        top: int = 10,
        feature: str | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw the attributions, and return the matplotlib figure. Each explained class gets a panel of its own.

        Parameters
        ----------
        kind : {"beeswarm", "bar", "waterfall", "dependence", "interaction"}, optional
            By default a waterfall for one row, and otherwise a beeswarm. An interaction plot is a dependence plot
            that is coloured by a second feature.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default the figure is new, and pyplot does not know of it.
        top : int, default 10
            How many features to name.
        feature, by : str, optional
            The feature of a dependence plot, and the one that colours it. By default the leading feature, and for an
            interaction plot the one that seems to change its effect most.
        """
        from tabxai.core.explanations.plots import for_each_class, of_attributions

        kind = kind or ("waterfall" if len(self) == 1 else "beeswarm")
        if kind == "waterfall":
            self._only_row("A waterfall")
        return for_each_class(
            self,
            lambda rows, ax: of_attributions(
                rows, rows.values, rows.base, rows.unit, kind, ax, top, feature, by
            ),
            ax,
        )

    def to_shap(self) -> Any:
        """The same values as a `shap.Explanation`, which `shap.plots` accepts. It needs the `shap` package."""
        return shap_explanation(self, self.values, self.base)

    def describe(self, row: int) -> list[Line]:
        return self._lines(row, self._leading(row))

    def _leading(self, row: int) -> list[int]:
        largest = np.argsort(-np.abs(self.values[row]), kind="stable")[:_FEATURES_DESCRIBED]
        return [int(at) for at in largest if self.values[row, at] != 0]

    def _lines(self, row: int, positions: list[int]) -> list[Line]:
        return [Line(self._subject(row, at), float(self.values[row, at])) for at in positions]
