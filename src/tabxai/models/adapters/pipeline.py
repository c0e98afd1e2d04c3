"""A fitted model taken apart: its preprocessing, its last step and its decision threshold."""

import copy
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from tabxai.core.errors import InputError
from tabxai.models.adapters.foreign import with_predict
from tabxai.models.libraries import is_a, is_function, is_raw_booster, library_of


@dataclass(frozen=True)
class Cutoff:
    """The model answers `label` (None: its second class) when that class's score is at least `value`."""

    value: float
    label: Any
    on_margin: bool  # the score is `decision_function`, not a probability

    @property
    def probability(self) -> float:
        return float(expit(self.value)) if self.on_margin else self.value


@dataclass(frozen=True)
class Parts:
    """`final`, applied to what the `steps` give one after another, has the whole model's outputs."""

    steps: tuple[Any, ...]
    final: Any
    cutoff: Cutoff | None = None

    @property
    def first(self) -> Any:
        return self.steps[0] if self.steps else self.final


def take_apart(model: Any) -> Parts:
    """Look through pipelines, searches and the wrappers that leave probabilities as they are."""
    owner = getattr(model, "__self__", None)
    if getattr(model, "__name__", "") == "predict_proba" and hasattr(owner, "classes_"):
        return take_apart(owner)
    if is_a(model, "FrozenEstimator"):
        return take_apart(model.estimator)
    if is_a(model, "_ScoreOverrideMixin") and hasattr(model, "estimator_"):  # scikit-survival's scorers
        return take_apart(model.estimator_)
    if is_a(model, "Pipeline") and hasattr(model, "steps"):
        rest = take_apart(model.steps[-1][1])
        return replace(rest, steps=(*transformers([step for _, step in model.steps[:-1]]), *rest.steps))
    if is_a(model, "FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return _thresholded(model)
    if is_a(model, "BaseSearchCV") and not model.refit:
        raise InputError("The search was run with refit=False, so it holds no model. Give a fitted model.")
    _check_fitted(model := with_predict(model))
    if hasattr(model, "best_estimator_"):
        return take_apart(model.best_estimator_)
    if is_a(model, "CatBoostClassifier") and model.get_probability_threshold() != 0.5:
        return Parts((), model, Cutoff(model.get_probability_threshold(), None, on_margin=False))
    return Parts((), _single_threaded(model))


def transformers(steps: list[Any]) -> list[Any]:
    """The steps that act at prediction time, with nested pipelines laid flat."""
    flat = []
    for step in steps:
        if is_a(step, "FrozenEstimator"):
            flat += transformers([step.estimator])
        elif is_a(step, "Pipeline"):
            flat += transformers([inner for _, inner in step.steps])
        elif step is not None and not isinstance(step, str) and not hasattr(step, "fit_resample"):
            flat.append(step)
    return flat


def _thresholded(model: Any) -> Parts:
    if is_a(model, "TunedThresholdClassifierCV"):
        _check_fitted(model)
        value, label = model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        value, label = model.threshold, model.pos_label
    on_margin = model.response_method == "decision_function"
    if isinstance(value, str):  # "auto"
        value = 0.0 if on_margin else 0.5
    parts = take_apart(getattr(model, "estimator_", model.estimator))
    return replace(parts, cutoff=Cutoff(float(value), label, on_margin))


def _check_fitted(model: Any) -> None:
    kind = type(model).__name__
    if isinstance(model, type):
        raise InputError(f"The model is the class {model.__name__}. Give a fitted instance of it.")
    if is_function(model):
        return
    if not any(hasattr(model, name) for name in ("predict", "predict_proba", "predict_survival_function")):
        raise InputError(
            f"The model must be a fitted estimator, or a function from a DataFrame to probabilities; got {kind}."
        )
    if not _is_fitted(model):
        raise InputError(f"The model ({kind}) is not fitted. Call its fit method first; tabxai never does.")


def _is_fitted(model: Any) -> bool:
    library = library_of(model)
    if library == "catboost":
        return model.is_fitted()
    if library == "pytorch_tabnet":
        return hasattr(model, "network")
    is_users_class = not library and not type(model).__module__.startswith("sklearn.")
    if is_raw_booster(model) or is_users_class or not isinstance(model, BaseEstimator):
        return True  # it need not follow the convention; its first prediction will tell
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _single_threaded(model: Any) -> Any:
    """A copy of a parallel forest that uses one thread. Threads sum the trees in any order, which changes the last bit."""
    if not is_a(model, "BaseForest") or model.n_jobs in (None, 1):
        return model
    twin = copy.copy(model)
    twin.n_jobs = 1
    return twin
