"""Attributions for every class at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import check_choice
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.explanations.for_shap import shap_explanation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AttributionsByClass(Explanation):
    """What `explain(X, classes="all")` gives. `of(label)` gives one class's `Attributions`.

    Attributes
    ----------
    values : ndarray of shape (rows, features, classes)
        The classes are in the order of `labels`.
    base : ndarray of shape (rows, classes), or None
    unit : str
    """

    kind = "attributions by class"

    parts: tuple[Attributions, ...]

    @classmethod
    def _of(cls, parts: Sequence[Attributions], predicted: Array) -> "AttributionsByClass":
        shared = {
            name: getattr(parts[0], name)
            for name in ("schema", "rows", "labels", "method", "note", "row_labels")
        }
        return cls(**shared, class_index=predicted, parts=tuple(parts))

    @property
    def values(self) -> Array:
        return np.stack([part.values for part in self.parts], axis=2)

    @property
    def base(self) -> Array | None:
        bases = [part.base for part in self.parts if part.base is not None]
        return np.column_stack(bases) if bases else None

    @property
    def unit(self) -> str:
        return self.parts[0].unit

    @property
    def features(self) -> tuple[str, ...]:
        return self.parts[0].features

    @property
    def terms(self) -> tuple[str, ...]:
        return self.parts[0].terms

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def of(self, label: Any) -> Attributions:
        """The attributions for one class.

        Parameters
        ----------
        label : label
            One of the model's classes.

        Returns
        -------
        Attributions
        """
        check_choice("class", label, self.labels)
        return self.parts[self.labels.index(label)]

    def grouped(self, groups: Mapping[str, Sequence[str]]) -> "AttributionsByClass":
        """As `Attributions.grouped`, for each class.

        Parameters
        ----------
        groups : mapping of str to sequence of str
            Each group's name, and its features.

        Returns
        -------
        AttributionsByClass
        """
        return replace(self, parts=tuple(part.grouped(groups) for part in self.parts))

    def to_frame(self, *, index: bool = True) -> pd.DataFrame:
        """A line for each row, and a column for each class and feature.

        Parameters
        ----------
        index : bool, default True
            Whether the lines get the labels of the rows that went in, so that they can be joined to them.

        Returns
        -------
        DataFrame
        """
        return pd.concat([part.to_frame(index=index) for part in self.parts], axis=1, keys=self.labels)

    def describe(self, row: int) -> list[Line]:
        """For the row's predicted class."""
        return self.parts[self.class_index[row]].describe(row)

    def plot(self, kind: str = "bar", *, ax: Any = None, top: int = 10) -> "Figure":
        """Draw each feature's mean size, stacked by class.

        Parameters
        ----------
        kind : {"bar"}
            The only kind for all classes at once.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default the figure is new.
        top : int, default 10
            How many features to name.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from tabxai.core.explanations.plots import of_classes

        return of_classes(self, self.values, self.unit, kind, ax, top)

    def to_shap(self) -> Any:
        """The same values as a `shap.Explanation`."""
        return shap_explanation(self, self.values, self.base, output_names=list(map(str, self.labels)))

    def _take(self, positions: Array | slice) -> "AttributionsByClass":
        return self._of([part._take(positions) for part in self.parts], self.class_index[positions])
