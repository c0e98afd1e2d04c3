"""The small model as a scikit-learn classifier."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import as_pandas, has_names
from tabxai.core.errors import InputError, TabxaiWarning, check_whole
from tabxai.core.schema import Schema
from tabxai.selection.sample import Sample, check_magnitudes, sample_of
from tabxai.selection.simple.learner import NOTHING_FOUND
from tabxai.selection.simple.points import Points
from tabxai.selection.simple.search import MOST_FEATURES, SimpleSearch

_ONLY_FORCED = (
    "No set of features predicted clearly better than a constant, so the model has only the forced ones."
)


class SimpleModel(ClassifierMixin, BaseEstimator):
    """A logistic model of a few features, with a score of whole points. It needs no settings.

    OFEE chooses the features, and cross-validation the shrinkage. A number enters straight, or as a logarithm or a
    short spline where cross-validation clearly prefers that. It takes text and missing cells. The target must
    have two classes, and the risk is that of the second in sorted order.

    Parameters
    ----------
    max_features : int, default 8
        The most features, forced ones included.
    force : list of str or int, optional
        Names or positions of features that are always kept.
    random_state : int, RandomState or None, default 0
        The seed of the folds.

    Attributes
    ----------
    equation_ : DataFrame
        The intercept and each term's `coefficient`, its `odds_ratio` for one `step`, and what counts `if_missing`.
        A level of fewer than ten patients has no term and counts as the commonest one; `pooled` marks such features.
        A number is held between `at_least` and `at_most`, and with a `log_shift` its term is log(value + log_shift).
    bands_ : DataFrame
        Each feature's bands and their `points`. A patient is in one band of each feature.
    points_ : DataFrame
        The same score as conditions whose `points` add up.
    risk_table_ : DataFrame
        The `risk` of each total of `points`.
    classes_ : ndarray of shape (2,)

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = SimpleModel(max_features=3).fit(X, y)
    >>> int(model.get_support().sum()), bool(model.score(X, y) > 0.95)
    (3, True)
    """

    def __init__(
        self, *, max_features: int = MOST_FEATURES, force: Any = None, random_state: Any = 0
    ) -> None:
        self.max_features = max_features
        self.force = force
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the features and fit the equation and the points.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The training rows.
        y : array of shape (rows,)
            The outcome, with two classes.
        groups : array of shape (rows,), optional
            Rows with the same value stay on one side of every split.

        Returns
        -------
        SimpleModel
        """
        check_whole("max_features", self.max_features, low=1)
        X = self._checked(X, reset=True)
        y = y if y is None else column_or_1d(y, warn=True)
        coded = sample_of(X, y, groups)
        if type_of_target(y, raise_unknown=True) != "binary":
            raise InputError(
                f"Only binary classification is supported, and the target is {type_of_target(y)}. Make it two classes."
            )
        if isinstance(X, pd.DataFrame):  # a declared level that no row has would get the reference's risk
            X = X.apply(
                lambda column: column.cat.remove_unused_categories() if column.dtype == "category" else column
            )
        self.classes_, self._schema = np.unique(y), Schema.of(X)
        rows, y = self._schema.encode(X), (y == self.classes_[1]).astype(np.intp)
        sample = Sample(rows, y, self._schema.names, self._schema.is_category, coded.groups)
        search = SimpleSearch(self._schema, sample, self.max_features, self.force, self.random_state)
        self._points = Points.fit(search.chosen(self.max_features), rows, coded.groups)
        self.equation_ = self._points.equation.to_frame()
        self.points_, self.risk_table_ = self._points.to_frame(), self._points.risk_table()
        self.bands_ = self._points.bands_frame()
        for note in search.notes(self._points.equation):
            warnings.warn(note, TabxaiWarning, stacklevel=2)
        if not search.has_evidence(self.max_features) or not self.get_support().any():
            warnings.warn(
                _ONLY_FORCED if self.get_support().any() else NOTHING_FOUND, TabxaiWarning, stacklevel=2
            )
        return self

    def get_support(self, indices: bool = False) -> Array:
        """Which features the model uses.

        Parameters
        ----------
        indices : bool, default False
            Whether to give their positions in place of a mask.

        Returns
        -------
        ndarray
        """
        check_is_fitted(self)
        features = self._points.equation.features
        return features if indices else np.isin(np.arange(len(self._schema)), features)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of both classes, by the equation.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows, with the columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows, 2)
        """
        rows = self._rows(X)
        risks = self._points.equation.risks(rows)
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Any) -> Array:
        """The likelier class.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows, with the columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows,)
        """
        is_second = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[is_second.astype(int)]

    def predict_points(self, X: Any) -> Array:
        """Each row's total of points. `risk_table_` gives its risk.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows, with the columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows,)
        """
        rows = self._rows(X)
        return self._points.totals(rows)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if not has_names(X):
            X = check_array(
                X, dtype=None if self._holds_text(X) else "numeric", ensure_all_finite="allow-nan"
            )
        validate_data(self, X := as_pandas(X), skip_check_array=True, reset=reset)
        return X

    @staticmethod
    def _holds_text(X: Any) -> bool:
        return getattr(X, "dtype", None) == np.dtype(object) and any(isinstance(cell, str) for cell in X.flat)

    def _rows(self, X: Any) -> Rows:
        """Encode only the columns that the model uses, so that a new category in another does no harm."""
        used, X = self.get_support(indices=True), self._checked(X, reset=False)
        rows = np.zeros((len(X), len(self._schema)))
        if len(used):
            rows[:, used] = self._schema.take(used).encode(
                np.asarray(X)[:, used] if not has_names(X) else X.iloc[:, used]
            )
        check_magnitudes(rows, self._schema.names)
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
