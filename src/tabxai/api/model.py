"""`FittedModel`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, TabxaiWarning
from tabxai.core.explanations.attributions import Attributions
from tabxai.data.intake import NewRows
from tabxai.study.keeping import KeptModel
from tabxai.tasks import Classification, Regression


class FittedModel:
    """What `Results.model` gives. Its methods take a DataFrame or a file with your own columns, and need no outcome."""

    _kept: KeptModel

    @classmethod
    def _of(cls, kept: KeptModel) -> "FittedModel":
        model = cls()
        model._kept = kept
        return model

    @property
    def classes_(self) -> Array:
        """The classes, in the order of the columns of `predict_proba`."""
        if isinstance(self._kept.model.task, Regression):
            raise AttributeError("A model of a quantity has no classes.")
        return np.array(self._kept.model.task.classes, dtype=object)

    @property
    def feature_names_in_(self) -> Array:
        """The columns that it needs."""
        return np.array(self._kept.intake.needed, dtype=object)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each class.

        Parameters
        ----------
        X : DataFrame, str or path
            The new rows, or their file.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        if isinstance(self._kept.model.task, Regression):
            raise InputError("The model predicts a quantity, which has no probabilities. Use predict.")
        return self._kept.model.predict_own(self._read(X).rows)

    def predict(self, X: Any) -> Array:
        """Each row's class at the run's decision threshold, or its predicted quantity.

        Parameters
        ----------
        X : DataFrame, str or path
            The new rows, or their file.

        Returns
        -------
        ndarray of shape (rows,)
        """
        task = self._kept.model.task
        predictions = task.predictions(self._kept.model.predict_own(self._read(X).rows))
        return np.array(task.classes)[predictions] if isinstance(task, Classification) else predictions

    def explain(self, X: Any) -> Attributions:
        """Each row's SHAP values.

        Parameters
        ----------
        X : DataFrame, str or path
            The new rows, or their file.

        Returns
        -------
        Attributions
        """
        new, model = self._read(X), self._kept.model
        attributions = self._kept.explain(new.rows, model.task.explained_classes(model.predict(new.rows)))
        return attributions._of_rows(new.table.frame.index if new.table.index is None else new.table.index)

    def over_time(
        self, X: Any, *, measurements: Any = None, landmark: Any = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """For a model of repeated measurements, each patient's predictions and why they changed.

        Parameters
        ----------
        X : DataFrame, str or path
            The new patients' visits, or with `measurements` a row for each patient.
        measurements : DataFrame, str or path, optional
            Their repeated measurements.
        landmark : number or list of numbers, optional
            Some of the model's landmarks. The default is all.

        Returns
        -------
        predictions, changes : DataFrame
            The tables that `tabxai explain` writes.
        """
        from tabxai.data.repeated.new_patients import read_histories
        from tabxai.results.changes import OverTime

        if self._kept.intake.timeline is None:
            raise InputError(
                "The model was not trained on repeated measurements. Use predict or predict_proba."
            )
        histories = read_histories(self._kept.intake, X, {"measurements": measurements, "landmark": landmark})
        if histories.notes:
            warnings.warn("\n".join(histories.notes), TabxaiWarning, stacklevel=2)
        course = OverTime(dict.fromkeys(histories.by_landmark, self._kept), histories)
        return course.table, course.changes

    def __repr__(self) -> str:
        return f"<FittedModel: {self._kept.title} of {self._kept.target}>"

    def _read(self, X: Any) -> NewRows:
        if self._kept.intake.timeline is not None:
            raise InputError(
                "The model predicts from repeated measurements, at each landmark. Use over_time."
            )
        new = self._kept.intake.read(X, {})
        doubts = [
            f"Row {row}: {doubt}" for row, doubt in enumerate(self._kept.intake.warnings(new.rows)) if doubt
        ]
        more = [f"So it is with {len(doubts) - 3:,} more rows."] if doubts[3:] else []
        if notes := [*new.notes, *doubts[:3], *more]:
            warnings.warn("\n".join(notes), TabxaiWarning, stacklevel=3)
        return new
