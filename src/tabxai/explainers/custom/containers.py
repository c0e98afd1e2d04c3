"""Attributions in whatever container the user has them, as arrays in the order of the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas
from tabxai.core.errors import InputError, listed
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.task import Task
from tabxai.models.model import Model
from tabxai.tasks import Binary


@dataclass(frozen=True, eq=False)
class Given:
    values: Array  # rows × features × outputs; one output if they are about one class only
    base: Array | None  # rows × outputs
    is_named: bool  # whether the columns were matched by name

    def take(self, positions: Array) -> "Given":
        return Given(
            self.values[positions], None if self.base is None else self.base[positions], self.is_named
        )


def read_given(name: str, given: Any, n_rows: int, model: Model) -> Given:
    """An array, a list of one array per class, a DataFrame, `Attributions` or a `shap.Explanation`."""
    raw, base, columns = _parts(given, model.task)
    values = _numbers(name, raw)
    if values.ndim == 3 and isinstance(raw, list | tuple) and isinstance(raw[0], np.ndarray):
        values = np.moveaxis(values, 0, -1)
    shape, n_features = values.shape, len(model.schema)
    if values.ndim not in (2, 3) or len(values) != n_rows:
        raise InputError(
            f"The explainer {name!r} has attributions of the shape {shape} for {n_rows} rows. "
            f"Give ({n_rows}, {n_features}): one row for each of them, in their order. "
            "Rows with no target do not count."
        )
    values = np.atleast_3d(values)
    if values.shape[2] not in (1, model.task.n_outputs):
        raise InputError(
            f"The explainer {name!r} has attributions for {values.shape[2]} outputs, and the model has "
            f"{model.task.n_outputs}. Give rows × features, or rows × features × classes."
        )
    if columns is not None and _are_made_up(columns) and set(columns) != set(model.schema.names):
        columns = None
    if columns is not None:
        values = values[:, _positions(name, columns, model.schema.names)]
    elif shape[1] != n_features:
        raise InputError(
            f"The explainer {name!r} has {shape[1]} columns of attributions for the {n_features} features "
            f"{listed(model.schema.names)}. Give one for each; add up those of a one-hot group."
        )
    return Given(np.ascontiguousarray(values), _base(name, base, values), columns is not None)


def _parts(given: Any, task: Task) -> tuple[Any, Any, list[str] | None]:
    """The values, the base values and the names of the columns."""
    if isinstance(given := as_pandas(given), pd.DataFrame):
        return given, None, [str(column) for column in given.columns]
    if isinstance(given, Attributions):
        return *_for_the_positive(given, task), list(given.features)
    if hasattr(given, "base_values"):
        names = getattr(given, "feature_names", None)
        return given.values, given.base_values, None if names is None else [str(name) for name in names]
    return given, None, None


def _for_the_positive(given: Attributions, task: Task) -> tuple[Array, Array | None]:
    """Turn our own attributions into those for the positive class, whichever of two classes each row explains."""
    if not isinstance(task, Binary) or given.labels != task.classes:
        return given.values, given.base
    signs = np.where(given.class_index == task.positive, 1.0, -1.0)
    whole = (signs < 0) * float(given.unit == "probability")
    return signs[:, None] * given.values, None if given.base is None else whole + signs * given.base


def _numbers(name: str, raw: Any) -> Array:
    try:
        if isinstance(raw, pd.DataFrame):
            raw = raw.to_numpy(dtype=np.float64, na_value=np.nan)
        values = np.asarray(raw, dtype=np.float64)
    except (TypeError, ValueError):
        values = None
    if values is None or raw is None:
        raise InputError(
            f"The explainer {name!r} gave a {type(raw).__name__} that is not a table of numbers. "
            "Give an array, a DataFrame or a shap.Explanation."
        )
    if np.isinf(values).any():
        raise InputError(
            f"The explainer {name!r} has infinite values. Use NaN for a row that it cannot explain."
        )
    return values


def _are_made_up(columns: list[str]) -> bool:
    patterns = ("{}", "x{}", "Feature {}")
    return any(
        all(name == pattern.format(position) for position, name in enumerate(columns)) for pattern in patterns
    )


def _positions(name: str, columns: list[str], features: tuple[str, ...]) -> Array:
    index = pd.Index(columns)
    faults = {
        "repeat": index[index.duplicated()].unique(),
        "lack": pd.Index(features).difference(index, sort=False),
        "have the unknown columns": index.difference(pd.Index(features), sort=False),
    }
    if complaints := [f"{verb} {listed(names, 5)}" for verb, names in faults.items() if len(names)]:
        raise InputError(
            f"The attributions of {name!r} {' and '.join(complaints)}. Give one column for each feature: "
            "0 for an unused one, and the sum for a one-hot group."
        )
    return index.get_indexer(pd.Index(features))


def _base(name: str, given: Any, values: Array) -> Array | None:
    if given is None or all(entry is None for entry in np.ravel(given)):
        return None
    base, (n_rows, _, n_outputs) = _numbers(name, given), values.shape
    try:
        return np.broadcast_to(base.reshape(-1, n_outputs), (n_rows, n_outputs))
    except ValueError:
        raise InputError(
            f"The explainer {name!r} has base values of the shape {base.shape} for {n_rows} rows and "
            f"{n_outputs} outputs. Give one for each row and output."
        ) from None
