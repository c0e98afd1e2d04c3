"""Networks and statsmodels results behind the interface of an estimator: `predict` takes a table."""

import copy
import inspect
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.containers import as_frame, as_pandas
from tabxai.core.errors import InputError
from tabxai.models.libraries import is_a


def with_predict(model: Any) -> Any:
    """Wrap a network or a statsmodels result; return any other model unchanged."""
    packages = _packages_of(model)
    if _is_statsmodels(owner := getattr(model, "__self__", model)):  # also its `predict` as a function
        _refuse_offsets(owner.model)
    if _is_statsmodels(model):
        return StatsmodelsCox(model) if is_a(model.model, "PHReg") else Statsmodels(model)
    if hasattr(model, "predict_proba") or isinstance(model, type):
        return model
    if hasattr(model, "predict"):
        return KerasStyle(model) if "keras" in packages or hasattr(model, "layers") else model
    return TorchModule.of(model) if "torch" in packages and is_a(model, "Module") else model


def _is_statsmodels(model: Any) -> bool:
    return "statsmodels" in _packages_of(model) and hasattr(model, "params") and hasattr(model, "model")


def _refuse_offsets(model: Any) -> None:
    """Refuse a model with an offset or exposure: statsmodels would predict new rows as if it had none."""
    if used := [name for name in ("exposure", "offset") if np.any(getattr(model, name, None))]:
        arguments = ", ".join(f"{name}=rows[{name.upper()}_COLUMN]" for name in used)
        remedy = (
            "Give a function of the risk by the horizon in its place."
            if is_a(model, "PHReg")
            else "Keep that column among the features, and give this function as the model: "
            f"lambda rows: result.predict(rows[COLUMNS], {arguments})."
        )
        keywords = " and ".join(f"{name}=" for name in used)
        raise InputError(f"The model was fitted with {keywords}, which its predictions need too. {remedy}")


def _packages_of(model: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


@dataclass(frozen=True, eq=False)
class TorchModule:
    module: Any

    @classmethod
    def of(cls, module: Any) -> "TorchModule":
        """Wrap the module in eval mode. One in training mode is copied first, so that the user's stays as it is."""
        is_training = any(part.training for part in module.modules())
        return cls(copy.deepcopy(module).eval() if is_training else module)

    def predict(self, table: Any) -> Any:
        import torch

        like = next(
            (weights for weights in self.module.parameters() if weights.is_floating_point()), torch.zeros(1)
        )
        with torch.no_grad():
            return self.module(
                torch.tensor(as_frame(table).to_numpy(np.float64), dtype=like.dtype, device=like.device)
            )


@dataclass(frozen=True, eq=False)
class KerasStyle:
    network: Any

    def predict(self, table: Any) -> Any:
        is_loud = "verbose" in inspect.signature(self.network.predict).parameters
        rows = as_frame(table).to_numpy() if "keras" in _packages_of(self.network) else table
        return self.network.predict(rows, **({"verbose": 0} if is_loud else {}))


class Statsmodels:
    """A statsmodels result. Its constant column is no feature, so `predict` inserts it."""

    def __init__(self, results: Any) -> None:
        self._results, model = results, results.model
        self.classifies = is_a(model, "BinaryModel", "MultinomialModel", "OrderedModel") or (
            None if is_a(getattr(model, "family", None), "Binomial") else False
        )
        self._formula = str(getattr(model, "formula", None) or "").partition("~")[2]
        self._names = [str(name) for name in pd.DataFrame(model.data.orig_exog).columns]
        self._constant = None if self._formula else model.data.const_idx
        if self._constant is not None and (model.exog[:, self._constant] != 1).any():
            self._constant = None
        if self._formula:
            named = {
                name: rf"(?<![\w.]){re.escape(str(name))}(?![\w.(])" for name in model.data.frame.columns
            }
            self.feature_names_in_ = [name for name, word in named.items() if re.search(word, self._formula)]
            self.is_categorical_ = [
                bool(re.search(rf"C\({named[name]}", self._formula)) for name in self.feature_names_in_
            ]
        elif isinstance(model.data.orig_exog, pd.DataFrame):
            self.feature_names_in_ = [name for at, name in enumerate(self._names) if at != self._constant]

    def predict(self, table: Any) -> Any:
        if self._formula:
            return self._predict(as_pandas(table))
        exog = as_frame(table).to_numpy(np.float64)
        if self._constant is not None and exog.shape[1] < len(self._names):
            exog = np.insert(exog, self._constant, 1.0, axis=1)
        return self._predict(exog)

    def as_its_owner(self, table: Any) -> Any:
        """Predict as the user would, without inserting the constant. The table must hold it, if the model has one."""
        has_all = (
            not self._formula and isinstance(table, pd.DataFrame) and set(self._names) <= set(table.columns)
        )
        return self._predict(table[self._names] if has_all else as_pandas(table))

    def _predict(self, exog: Any) -> Any:
        return np.asarray(self._results.predict(exog))


class StatsmodelsCox(Statsmodels):
    """`PHReg`, whose `predict` here gives the log hazard ratio."""

    def __init__(self, results: Any) -> None:
        super().__init__(results)
        model = results.model
        if (model.strata is not None and len(np.unique(model.strata)) > 1) or np.any(model.entry):
            raise InputError(
                "The PHReg model was fitted with strata= or entry=, so one baseline hazard does not give its risks. "
                "Give a function of the risk by the horizon in its place."
            )
        self.coef_ = np.asarray(results.params)

    def _predict(self, exog: Any) -> Any:
        return np.asarray(self._results.predict(exog=exog, pred_type="lhr").predicted_values)
