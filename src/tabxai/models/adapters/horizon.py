"""How a survival model's answers become the risk by a horizon."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.core.links import Link, through
from tabxai.models.adapters.labelled import in_order_of
from tabxai.models.boosters import booster_outputs, objective_of
from tabxai.models.libraries import is_a, library_of
from tabxai.models.linear import LinearRisk
from tabxai.models.trees import catboost, survival, xgboost


@dataclass(frozen=True)
class AtHorizon:
    """With a `link`, the risk is the inverse link of `slope` × margin + `offset`. Otherwise it is 1 − S(horizon)."""

    horizon: float
    link: Link | None = None
    slope: float = 1.0
    offset: float = 0.0

    def outputs(self, final: Any, table: Any) -> Array:
        if self.link is not None:
            return through(self.link, self.slope * margins(final, table)[:, None] + self.offset)
        surviving = _surviving(final, table, self.horizon)
        return np.column_stack([surviving, 1 - surviving])

    def forest(self, final: Any) -> Forest:
        convert = {"xgboost": xgboost.convert, "catboost": catboost.convert}.get(library_of(final))
        if not (convert or hasattr(final, "estimators_") or hasattr(final, "tree_")):
            raise NotApplicableError("it has none")
        if self.link is None:
            return survival.at_horizon(final, self.horizon)
        trees = (convert or survival.boosted)(final)
        return replace(
            trees, value=self.slope * trees.value, base=self.slope * trees.base + self.offset, link=self.link
        )

    def linear(self, final: Any) -> LinearRisk | None:
        if self.link is None:
            return None
        if is_a(final, "CoxnetSurvivalAnalysis"):  # it predicts with the last penalty of its path
            return LinearRisk(final.coef_[:, -1], self.offset - final.offset_[-1], self.link)
        is_linear = np.ndim(getattr(final, "coef_", 0)) == 1
        return LinearRisk(self.slope * np.asarray(final.coef_), self.offset, self.link) if is_linear else None


def margins(final: Any, table: Any) -> Array:
    """The log hazard ratio, or for an accelerated failure time model the log time."""
    if library_of(final) == "xgboost":
        return np.log(np.asarray(booster_outputs(final, objective_of(final), table), dtype=np.float64))
    if library_of(final) == "catboost":
        return np.asarray(final.predict(table, prediction_type="RawFormulaVal"), dtype=np.float64)
    return np.asarray(in_order_of(table, final.predict(table)), dtype=np.float64)


def _surviving(final: Any, table: Any, horizon: float) -> Array:
    if (
        hasattr(final, "unique_times_")
        and "return_array" in inspect.signature(final.predict_survival_function).parameters
    ):
        times, curves = final.unique_times_, final.predict_survival_function(table, return_array=True)
    elif isinstance(curves := final.predict_survival_function(table), pd.DataFrame):  # a column for each row
        times, curves = curves.index.to_numpy(), in_order_of(table, curves.T).to_numpy()
    else:
        return np.array([curve(horizon) for curve in curves], dtype=np.float64)
    at = np.searchsorted(times, horizon, side="right") - 1
    return np.array(curves[:, at], dtype=np.float64) if at >= 0 else np.ones(len(curves))
