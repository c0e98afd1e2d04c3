"""What differs between model libraries, found without importing any that the user has not."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

_LIBRARIES = ("xgboost", "lightgbm", "catboost", "interpret", "pytorch_tabnet")


def library_of(estimator: Any) -> str:
    """One of `_LIBRARIES`, also for a subclass; otherwise empty."""
    packages = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next((name for name in _LIBRARIES if name in packages), "")


def is_a(estimator: Any, *class_names: str) -> bool:
    return any(kind.__name__ in class_names for kind in type(estimator).__mro__)


def holds_lightgbm(estimator: Any) -> bool:
    """Whether it is a LightGBM model, or a calibrated, voting, stacking or other wrapper of one."""
    parts = (
        estimator.get_params().values()
        if hasattr(estimator, "get_params") and not library_of(estimator)
        else ()
    )
    return any(library_of(part) == "lightgbm" for part in (estimator, *parts))


def is_raw_booster(estimator: Any) -> bool:
    """A booster without its scikit-learn wrapper, which does not say whether it classifies."""
    library = library_of(estimator)
    if library == "catboost":
        return not is_a(estimator, "CatBoostClassifier", "CatBoostRegressor")
    return library in ("xgboost", "lightgbm") and is_a(estimator, "Booster")


def is_function(estimator: Any) -> bool:
    return callable(estimator) and not any(hasattr(estimator, name) for name in ("predict", "predict_proba"))


def family_of(estimator: Any) -> str:
    """The name of the explanation that the estimator has of its own, if any."""
    library = library_of(estimator)
    if library == "interpret" and hasattr(estimator, "eval_terms"):
        return "ebm"
    return "tabnet" if library == "pytorch_tabnet" else ""


def booster_of(estimator: Any) -> Any:
    """The XGBoost or LightGBM booster itself."""
    if is_raw_booster(estimator):
        return estimator
    return estimator.get_booster() if library_of(estimator) == "xgboost" else estimator.booster_


def feature_names(estimator: Any) -> list[str] | None:
    """The columns that it was fitted on; None if it had none, or made names up."""
    library = library_of(estimator)
    names: Sequence[Any] | None
    if library == "xgboost":
        names, pattern = booster_of(estimator).feature_names, "{}"
    elif library == "lightgbm":
        names, pattern = booster_of(estimator).feature_name(), "Column_{}"
    elif library == "catboost":
        names, pattern = estimator.feature_names_, "{}"
    else:
        names, pattern = getattr(estimator, "feature_names_in_", None), "feature_{:04}"
    if names is None or all(name == pattern.format(at) for at, name in enumerate(names)):
        return None
    return [str(name) for name in names]


def feature_count(estimator: Any) -> int | None:
    library = library_of(estimator)
    if library == "xgboost":
        return booster_of(estimator).num_features()
    if library == "lightgbm":
        return booster_of(estimator).num_feature()
    if library == "catboost":
        return len(estimator.feature_names_)
    return getattr(estimator, "input_dim" if library == "pytorch_tabnet" else "n_features_in_", None)


def classes_of(estimator: Any) -> tuple[Any, ...] | None:
    classes = getattr(estimator, "classes_", None)
    return None if classes is None or len(classes) == 0 else tuple(np.asarray(classes).tolist())


def gain_by_column(estimator: Any) -> Any:
    """How much the splits on each column lowered the training loss, on any scale; None without trees."""
    library = library_of(estimator)
    if library == "xgboost":
        booster = booster_of(estimator)
        if xgboost_configuration(booster)["gradient_booster"]["name"] == "gblinear":
            return None
        gains = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{at}" for at in range(booster.num_features())]
        return np.array([gains.get(name, 0.0) for name in names])
    if library == "lightgbm":
        return booster_of(estimator).feature_importance("gain")
    try:
        # CatBoost and TabNet keep other measures under this name.
        return None if library else estimator.feature_importances_
    except Exception:  # a survival forest, for one, raises NotImplementedError
        return None


def xgboost_configuration(booster: Any) -> dict[str, Any]:
    return json.loads(booster.save_config())["learner"]
