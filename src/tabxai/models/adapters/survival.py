"""A user's model for a time-to-event outcome: a survival model, or a classifier of the risk by the horizon."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.links import Link
from tabxai.core.schema import Schema
from tabxai.core.wording import time_words
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.foreign import StatsmodelsCox
from tabxai.models.adapters.horizon import AtHorizon, margins
from tabxai.models.adapters.pipeline import take_apart
from tabxai.models.boosters import COX_LOSSES, objective_of
from tabxai.models.libraries import booster_of, is_a, xgboost_configuration
from tabxai.models.model import Model
from tabxai.models.predictor import probe_rows
from tabxai.stats.survival import COMPETING, EVENT, baseline_hazard
from tabxai.tasks import Binary, Survival, task_for

_AFT_LINKS: dict[str, Link] = {"normal": "probit", "logistic": "logistic", "extreme": "hazard"}
NO_COMPETING = (
    "The model knows no competing events, so its risk is 1 − S, which is too high where they occur."
)


def is_survival_model(final: Any) -> bool:
    is_aft = objective_of(final) == "survival:aft"
    return is_aft or _gives_only_ratios(final) or hasattr(final, "predict_survival_function")


def _gives_only_ratios(final: Any) -> bool:
    """Whether it is a Cox model without a baseline hazard."""
    return (
        objective_of(final) in COX_LOSSES
        or isinstance(final, StatsmodelsCox)
        or (is_a(final, "CoxnetSurvivalAnalysis") and not final.fit_baseline_model)
    )


def structured(y: Array) -> Array:
    """As scikit-survival takes outcomes. A competing event counts as censored."""
    return np.array(
        list(zip(y["status"] == EVENT, y["time"], strict=True)), dtype=[("event", bool), ("time", float)]
    )


def adapt_at_horizon(
    estimator: Any, schema: Schema, background: Rows, y: Array | None, task: Survival, *, name: str = "model"
) -> Model:
    final, plain, horizon = take_apart(estimator).final, task_for((0, 1)), task.horizon
    needs_baseline = _gives_only_ratios(final)
    if horizon > (last := np.inf if needs_baseline else np.max(getattr(final, "unique_times_", np.inf))):
        raise InputError(
            f"The model knows no time after {time_words(last, task.unit)}, and the horizon is {task.horizon_words}. "
            "Give an earlier one."
        )
    if not is_survival_model(final):
        model = adapt(estimator, schema, background, name=name, task=plain)
        notes = (*model.notes, f"The model's probability was taken for the risk by {task.horizon_words}.")
    else:
        has_curves = hasattr(final, "predict_survival_function") and not needs_baseline
        first = AtHorizon(horizon, None if has_curves else "hazard")
        model = adapt(estimator, schema, background, name=name, task=plain, at_horizon=first)
        if has_curves:
            reading = _if_proportional(model, background, first)
        else:
            reading = (
                _by_breslow(model, background, y, horizon) if needs_baseline else _of_aft(final, horizon)
            )
        if reading != first:
            model = adapt(estimator, schema, background, name=name, task=plain, at_horizon=reading)
        notes = (
            (*model.notes, NO_COMPETING)
            if y is not None and (y["status"] == COMPETING).any()
            else model.notes
        )
    assert isinstance(model.task, Binary)
    with_threshold = task.changed(threshold=model.task.threshold, ties_positive=model.task.ties_positive)
    return replace(
        model, task=with_threshold, notes=tuple(note for note in notes if "name its classes" not in note)
    )


def _margins(model: Model, rows: Rows) -> Array:
    assert model.inputs is not None
    return margins(model.estimator, model.inputs(rows))


def _of_aft(final: Any, horizon: float) -> AtHorizon:
    settings = xgboost_configuration(booster_of(final))["objective"]["aft_loss_param"]
    scale = float(settings["aft_loss_distribution_scale"])
    return AtHorizon(
        horizon, _AFT_LINKS[settings["aft_loss_distribution"]], -1 / scale, np.log(horizon) / scale
    )


def _by_breslow(model: Model, background: Rows, y: Array | None, horizon: float) -> AtHorizon:
    if y is None:
        raise InputError(
            "The Cox model gives only hazard ratios, and a risk needs the training rows' outcomes. Give fit y=."
        )
    hazard = baseline_hazard(
        y["time"], y["status"] == EVENT, np.exp(_margins(model, background)), np.array([horizon])
    )[0]
    return AtHorizon(horizon, "hazard", 1.0, float(np.log(max(hazard, 1e-300))))


def _if_proportional(model: Model, background: Rows, reading: AtHorizon) -> AtHorizon:
    """If the hazards prove proportional, use the margin plus a constant. That is far quicker, and makes SHAP exact."""
    probe = probe_rows(background)
    surviving = model.predict_own(probe)[:, 0]
    is_clear = (surviving > 1e-6) & (surviving < 1 - 1e-6)
    with suppress(Exception):  # it may have no `predict`
        offsets = np.log(-np.log(surviving[is_clear])) - _margins(model, probe)[is_clear]
        if len(offsets) > 2 and np.ptp(offsets) < 1e-8:
            return replace(reading, link="hazard", offset=float(np.median(offsets)))
    return reading
