"""The objectives of XGBoost, LightGBM and CatBoost, and how their outputs follow from them."""

from typing import Any

import pandas as pd
from scipy.special import expit, softmax

from tabxai.models.libraries import booster_of, is_raw_booster, library_of, xgboost_configuration

LOG_LINKED = ("Poisson", "Tweedie")  # CatBoost's losses
COX_LOSSES = ("survival:cox", "Cox")  # of XGBoost and CatBoost
ONE_AGAINST_ALL = ("multiclassova", "MultiClassOneVsAll")


def objective_of(estimator: Any) -> str:
    """The name of the booster's objective; empty for any other estimator."""
    library = library_of(estimator)
    if library == "catboost":
        return str(estimator.get_all_params().get("loss_function", "")).partition(":")[0]
    if library == "lightgbm":
        return str(booster_of(estimator).dump_model(num_iteration=1).get("objective", "")).partition(" ")[0]
    return xgboost_configuration(booster_of(estimator))["objective"]["name"] if library == "xgboost" else ""


def booster_classifies(booster: Any) -> bool | None:
    """Whether a raw booster is a classifier; None if its objective also serves to regress a proportion."""
    if library_of(booster) == "catboost":
        return len(booster.classes_) > 0
    objective = objective_of(booster)
    return (
        None if objective in ("reg:logistic", "cross_entropy") else objective.startswith(("binary", "multi"))
    )


def booster_outputs(booster: Any, objective: str, table: Any) -> Any:
    """Probabilities, or values for regression, from a raw booster or one whose wrapper would give margins."""
    library = library_of(booster)
    if library == "catboost":
        scale = "Exponent" if objective in LOG_LINKED else "RawFormulaVal"
        return booster.predict(table, prediction_type="Probability" if len(booster.classes_) else scale)
    if library != "xgboost":
        return booster.predict(table)
    import xgboost

    options = {"output_margin": objective in ("multi:softmax", "binary:logitraw")}
    if is_raw_booster(booster):
        options["validate_features"] = isinstance(table, pd.DataFrame)
        table = xgboost.DMatrix(table, enable_categorical=True, nthread=1)
    outputs = booster.predict(table, **options)
    if not options["output_margin"]:
        return outputs
    return expit(outputs) if outputs.ndim == 1 else softmax(outputs, axis=1)
