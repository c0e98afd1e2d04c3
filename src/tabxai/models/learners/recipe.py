"""A user's estimator or pipeline as a recipe: only clones of it are trained."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.schema import Column, Schema
from tabxai.core.task import Task
from tabxai.models.adapters.adapt import adapt
from tabxai.models.model import Model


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
    estimator, schema = clone(recipe), _as_read(schema)
    settings: dict[str, Any] = {}
    present, codes = np.unique(y, return_inverse=True) if task.has_classes else (np.empty(0, np.intp), y)
    code_of = {str(task.classes[at]): code for code, at in enumerate(present)}
    for key, value in estimator.get_params().items():
        parameter = key.rpartition("__")[2]
        if parameter == "random_state" and (reseed or not isinstance(value, int)):
            settings[key] = seed % 2**31
        elif parameter == "class_weight" and isinstance(value, dict) and set(map(str, value)) <= set(code_of):
            settings[key] = {code_of[str(label)]: weight for label, weight in value.items()}
    try:
        estimator.set_params(**settings).fit(schema.decode(X), codes)
    except Exception as error:
        raise InputError(
            f"Training {name!r} raised {type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}. "
            "It gets the features as a DataFrame, so its pipeline must encode text and take missing cells."
        ) from error
    if len(present) < len(task.classes):
        raise InputError(
            f"The training rows of {name!r} lack a class. Pool the rare classes, or leave them out."
        )
    model = adapt(estimator, schema, X, name=name, task=task.changed(classes=tuple(range(len(task.classes)))))
    return replace(model, task=model.task.changed(classes=task.classes))


def _as_read(schema: Schema) -> Schema:
    """Text as text and codes as numbers, as a pipeline expects them. A fitted model's columns know their types."""

    def typed(column: Column) -> Column:
        if column.kind == "number" or column.dtype is not None:
            return column
        is_text = any(isinstance(label, str) for label in column.categories)
        return replace(column, dtype=pd.api.types.pandas_dtype("str" if is_text else "float64"))

    return replace(schema, columns=tuple(map(typed, schema.columns)))
