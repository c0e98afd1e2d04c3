"""A number per row and pair of features."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import check_whole
from tabxai.core.explanations.base import Explanation, Line
from tabxai.core.explanations.for_shap import shap_explanation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIRS_DESCRIBED = 10
_ROUNDING = 1e-12  # of all effects together


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Interactions(Explanation):
    """SHAP's interaction values.

    Attributes
    ----------
    values : ndarray of shape (rows, features, features)
        A pair's effect is split equally between its two cells, and the diagonal holds the main effects. Summed over
        the last axis, these are the SHAP values.
    base : ndarray of shape (rows,)
    unit : str
    """

    kind = "interactions"
    _is_averaged = True

    values: Array
    base: Array
    unit: str

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def strongest(self, count: int = 10) -> pd.DataFrame:
        """The pairs by their mean absolute effect, with its share of all main effects and pairs.

        If the rows are explained for different classes, each class has its own pairs, under `explained_class`.

        Parameters
        ----------
        count : int
            How many pairs to give.

        Returns
        -------
        DataFrame
        """
        check_whole("count", count, low=1)
        if not self._mixing:
            return self._strongest(count)
        pairs = {label: rows._strongest(count) for label, rows in self._by_class().items()}
        return pd.concat(pairs, names=["explained_class"]).reset_index(0).reset_index(drop=True)

    def _strongest(self, count: int) -> pd.DataFrame:
        sizes = np.abs(self.values).mean(axis=0)
        pairs = self._pairs(sizes, count).rename(columns={"effect": "strength"})
        return pairs.assign(share=pairs["strength"] / sizes.sum())

    def describe(self, row: int) -> list[Line]:
        """The row's strongest pairs."""
        pairs = self._pairs(self.values[row], _PAIRS_DESCRIBED)
        return [Line(f"{pair.feature} × {pair.other}", pair.effect) for pair in pairs.itertuples()]

    def plot(
        self,
        kind: str = "interaction",
        *,
        ax: Any = None,
        top: int = 10,
        feature: str | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw one pair's effect, or the strongest pairs.

        Parameters
        ----------
        kind : {"interaction", "bar"}, default "interaction"
            One pair against the values of a feature, or the sizes of the strongest pairs.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default the figure is new.
        top : int, default 10
            How many pairs the bars show.
        feature, by : str, optional
            The feature on the axis, and the one that colours it. The default is the strongest pair. One feature
            given twice shows its main effect.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from tabxai.core.explanations.plots import for_each_class, of_interactions

        return for_each_class(
            self,
            lambda rows, ax: of_interactions(
                rows, rows.values, rows.unit, rows.strongest, kind, ax, top, feature, by
            ),
            ax,
        )

    def to_shap(self) -> Any:
        """The same values as a `shap.Explanation`."""
        return shap_explanation(self, self.values, self.base)

    def _by_feature(self) -> "Interactions":
        """Each test gets the sum of its summaries' effects, and the value of its first."""
        schema = self.schema
        return replace(
            self,
            schema=schema.features,
            rows=self.rows[:, [members[0] for members in schema.members]],
            values=schema.summed(schema.summed(self.values, 1), 2),
        )

    def _pairs(self, matrix: Array, count: int) -> pd.DataFrame:
        first, second = np.nonzero(np.triu(np.abs(matrix) > _ROUNDING * np.abs(matrix).sum(), 1))
        strongest, names = (
            np.argsort(-np.abs(matrix[first, second]), kind="stable")[:count],
            np.array(self.features),
        )
        first, second = first[strongest], second[strongest]
        return pd.DataFrame(
            {"feature": names[first], "other": names[second], "effect": 2 * matrix[first, second]}
        )
