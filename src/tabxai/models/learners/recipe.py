"""A user's estimator or pipeline as a recipe: only clones of it are trained."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import check_scoring
from sklearn.utils.validation import has_fit_parameter

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.schema import Column, Schema
from tabxai.core.task import Task
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.survival import adapt_at_horizon, structured
from tabxai.models.boosters import COX_LOSSES
from tabxai.models.learners.base import muted
from tabxai.models.libraries import is_a, library_of
from tabxai.models.model import Model
from tabxai.models.processes import in_threads
from tabxai.models.reordering import in_order
from tabxai.stats.survival import EVENT, FOLLOW_UP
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
    """Train a clone of the recipe. A seed that the user set is kept, unless `reseed` asks for a new one."""
    estimator, schema, follow_up, (_, y, weights) = clone(recipe), _as_read(schema), y, task.weighted(y)
    estimator.set_params(
        **{
            key: seed % 2**31
            for key, value in _parameters(estimator, "random_state").items()
            if reseed or not isinstance(value, int)
        }
    )
    if isinstance(task, Survival) and (times := _times_for(estimator, follow_up)) is not None:
        _fit(name, estimator, schema.decode(X), times)
        return adapt_at_horizon(estimator, schema, X, follow_up, task, name=name)
    if isinstance(task, Classification) and len(np.unique(y[weights > 0])) < len(task.classes):
        raise InputError(
            f"The training rows of {name!r} lack a class. Pool the rare classes, or leave them out."
        )
    if isinstance(task, Survival):
        is_known = weights > 0
        weighting = weight_keyword(name, estimator, weights[is_known])
        _fit(name, _for_codes(estimator, task), schema.decode(X[is_known]), y[is_known], **weighting)
        return adapt_at_horizon(estimator, schema, X, follow_up, task, name=name)
    if isinstance(task, Classification):
        return _train_classifier(name, estimator, schema, X, y, task)
    return adapt(_fit(name, estimator, schema.decode(X), y), schema, X, name=name, task=task)


def _train_classifier(name: str, estimator: Any, schema: Schema, X: Rows, y: Array, task: Task) -> Model:
    """Train on the user's labels, which its settings may name, or on the codes 0, 1, … if only those work."""
    labels, codes = np.array(task.classes)[y], tuple(range(len(task.classes)))
    attempts = [False, True] if task.classes != codes else [False]
    if any(
        not _can_score(scoring, labels) and _can_score(scoring, y)
        for scoring in _parameters(estimator, "scoring").values()
    ):
        attempts = [True]
    errors = []
    for as_codes in attempts:
        copy = _for_codes(clone(estimator), task) if as_codes else clone(estimator)
        try:
            _fit(name, copy, schema.decode(X), y if as_codes else labels)
        except InputError as error:
            errors.append(error)
            continue
        if not as_codes:
            return in_order(adapt(copy, schema, X, name=name, task=task), task.classes)
        model = adapt(copy, schema, X, name=name, task=task.changed(classes=codes))
        pairs = ", ".join(f"{code} = {str(label)!r}" for code, label in enumerate(task.classes))
        note = f"It does not work with the target's labels, so it was trained on their codes: {pairs}."
        return replace(model, task=model.task.changed(classes=task.classes), notes=(*model.notes, note))
    raise errors[-1]  # of XGBoost, the first would say only that it takes no labels


def _fit(name: str, estimator: Any, table: pd.DataFrame, target: Array, **weighting: Array) -> Any:
    try:
        with in_threads():
            estimator.fit(table, target, **weighting)
    except Exception as error:
        raise InputError(
            f"Training {name!r} raised {type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}. "
            "It gets the features as a DataFrame, so its pipeline must encode text and take missing cells."
        ) from error
    parts = (estimator, *estimator.get_params().values())
    if any(is_a(part, "BaseSearchCV") and np.isnan(getattr(part, "best_score_", 0)) for part in parts):
        raise InputError(
            f"The search in {name!r} could score none of its candidates, so it would just take the first. "
            "Check its scoring and pos_label against the target; error_score='raise' shows the cause."
        )
    return estimator


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, also those of the estimators inside."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}


def _can_score(scoring: Any, target: Array) -> bool:
    """Whether the scorer works on this target. A search would hide the error of one such as "f1", which needs a class 1."""
    nothing = np.zeros((len(target), 1))
    dummy = DummyClassifier().fit(nothing, target)
    try:
        with muted(""):
            check_scoring(dummy, scoring)(dummy, nothing, target)
    except Exception:
        return False
    return True


def _for_codes(estimator: Any, task: Task) -> Any:
    """Key its class weights by the codes of the classes."""
    code_of = {str(label): code for code, label in enumerate(task.classes)}
    return estimator.set_params(
        **{
            key: {code_of[str(label)]: weight for label, weight in weights.items()}
            for key, weights in _parameters(estimator, "class_weight").items()
            if isinstance(weights, dict) and set(map(str, weights)) <= set(code_of)
        }
    )


def takes_times(recipe: Any) -> bool:
    return _times_for(recipe, np.empty(0, FOLLOW_UP)) is not None


def _times_for(estimator: Any, follow_up: Array) -> Array | None:
    """The outcomes as the survival model inside a pipeline or search takes them. None if it holds none."""
    if hasattr(estimator, "steps"):
        return _times_for(estimator.steps[-1][1], follow_up)
    if is_a(estimator, "BaseSearchCV", "_ScoreOverrideMixin"):
        return _times_for(estimator.estimator, follow_up)
    if _loss_of(estimator) in COX_LOSSES:  # a censored time is negative, also a time of 0
        return np.where(follow_up["status"] == EVENT, 1, -1) * np.maximum(follow_up["time"], 1e-30)
    return structured(follow_up) if hasattr(estimator, "predict_survival_function") else None


def _loss_of(estimator: Any) -> str:
    """What an unfitted booster is set to minimise."""
    settings = estimator.get_params() if library_of(estimator) else {}
    return str(settings.get("objective") or settings.get("loss_function") or "")


def weight_keyword(name: str, estimator: Any, weights: Array | None) -> dict[str, Array]:
    """How to hand the weights to `fit`, also that of a pipeline."""
    if weights is None:
        return {}
    prefix, last = (
        (f"{estimator.steps[-1][0]}__", estimator[-1]) if hasattr(estimator, "steps") else ("", estimator)
    )
    if not has_fit_parameter(last, "sample_weight") or _loss_of(last).lower().startswith("survival"):
        raise NotApplicableError(
            f"{name} is no classifier that takes sample_weight, which censored outcomes need."
        )
    return {f"{prefix}sample_weight": weights / weights.mean()}


def _as_read(schema: Schema) -> Schema:
    """The schema with a file's dtypes, text as text and codes as numbers, for columns that have none yet."""

    def typed(column: Column) -> Column:
        if column.kind == "number" or column.dtype is not None:
            return column
        is_text = any(isinstance(label, str) for label in column.categories)
        return replace(column, dtype=pd.api.types.pandas_dtype("str" if is_text else "float64"))

    return replace(schema, columns=tuple(map(typed, schema.columns)))
