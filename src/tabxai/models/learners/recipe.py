"""A user's estimator or pipeline as a recipe: only clones of it are trained."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.schema import Column, Schema
from tabxai.core.task import Task
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.survival import adapt_at_horizon, structured
from tabxai.models.model import Model
from tabxai.tasks import Classification, Survival


def unfitted(estimator: Any, what: str) -> Any:
    try:
        if not hasattr(estimator, "fit"):
            raise TypeError("it has no fit method")
        return clone(estimator)
    except Exception as error:
        raise InputError(
            f"{what} must be a scikit-learn estimator or pipeline that can be cloned and trained; "
            f"got {type(estimator).__name__} ({str(error).partition(':')[0][:120].rstrip('.')})."
        ) from error


def train_recipe(
    name: str, recipe: Any, schema: Schema, X: Rows, y: Array, task: Task, seed: int, *, reseed: bool
) -> Model:
    """It is trained on the positions of the classes, which every library takes.

    A seed that the user set is kept, unless this is a refit, which must have one of its own.
    """
    estimator, schema, follow_up, (plain, y, weights) = clone(recipe), _as_read(schema), y, task.weighted(y)
    takes_times = isinstance(task, Survival) and hasattr(estimator, "predict_survival_function")
    weighting = weight_keyword(
        name, estimator, weights[weights > 0] if isinstance(task, Survival) and not takes_times else None
    )
    rows = slice(None) if takes_times else weights > 0
    settings: dict[str, Any] = {}
    present, codes = (
        np.unique(y, return_inverse=True) if isinstance(task, Classification) else (np.empty(0, np.intp), y)
    )
    code_of = {str(task.classes[at]): code for code, at in enumerate(present)}
    for key, value in estimator.get_params().items():
        parameter = key.rpartition("__")[2]
        if parameter == "random_state" and (reseed or not isinstance(value, int)):
            settings[key] = seed % 2**31
        elif parameter == "class_weight" and isinstance(value, dict) and set(map(str, value)) <= set(code_of):
            settings[key] = {code_of[str(label)]: weight for label, weight in value.items()}
    try:
        estimator.set_params(**settings).fit(
            schema.decode(X[rows]), structured(follow_up) if takes_times else codes[rows], **weighting
        )
    except Exception as error:
        raise InputError(
            f"Training {name!r} raised {type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}. "
            "It gets the features as a DataFrame, so its pipeline must encode text and take missing cells."
        ) from error
    if len(present) < len(task.classes):
        raise InputError(
            f"The training rows of {name!r} lack a class. Pool the rare classes, or leave them out."
        )
    if isinstance(task, Survival):
        return adapt_at_horizon(estimator, schema, X, follow_up, task, name=name)
    model = adapt(
        estimator, schema, X, name=name, task=plain.changed(classes=tuple(range(len(task.classes))))
    )
    return replace(model, task=model.task.changed(classes=task.classes))


def weight_keyword(name: str, estimator: Any, weights: Array | None) -> dict[str, Array]:
    """How to hand the weights to `fit`, also that of a pipeline."""
    if weights is None:
        return {}
    prefix, last = (
        (f"{estimator.steps[-1][0]}__", estimator[-1]) if hasattr(estimator, "steps") else ("", estimator)
    )
    if not has_fit_parameter(last, "sample_weight") or str(getattr(last, "objective", "")).startswith(
        "survival:"
    ):
        raise NotApplicableError(
            f"{name} is no classifier that takes sample_weight, which censored outcomes need."
        )
    return {f"{prefix}sample_weight": weights / weights.mean()}


def _as_read(schema: Schema) -> Schema:
    """Text as text and codes as numbers, as a pipeline expects them. A fitted model's columns know their types."""

    def typed(column: Column) -> Column:
        if column.kind == "number" or column.dtype is not None:
            return column
        is_text = any(isinstance(label, str) for label in column.categories)
        return replace(column, dtype=pd.api.types.pandas_dtype("str" if is_text else "float64"))

    return replace(schema, columns=tuple(map(typed, schema.columns)))
