"""The fast path of a tree model: found by the estimator's class, and proved before it is used."""

import importlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design, Folding
from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.forest import Forest
from tabxai.core.memo import Memo
from tabxai.models.trees.layout import Layout
from tabxai.models.trees.probes import probes

# (package, a base class of the estimator): the converter's module. Names, so that no library is imported.
_CONVERTERS = {
    ("sklearn", "BaseDecisionTree"): "sklearn",
    ("sklearn", "ForestClassifier"): "sklearn",
    ("sklearn", "ForestRegressor"): "sklearn",
    ("sklearn", "BaseGradientBoosting"): "sklearn",
    ("sklearn", "BaseHistGradientBoosting"): "histogram",
    ("xgboost", "XGBModel"): "xgboost",
    ("xgboost", "Booster"): "xgboost",
    ("lightgbm", "LGBMModel"): "lightgbm",
    ("lightgbm", "Booster"): "lightgbm",
    ("catboost", "CatBoost"): "catboost",
}


@dataclass(frozen=True, eq=False)
class TreePath:
    """A forest behind column-wise preprocessing."""

    forest: Forest
    design: Design
    _memo: Memo = field(default_factory=Memo, init=False, repr=False)

    @property
    def layout(self) -> Layout:
        return self._memo.get("layout", lambda: Layout(self.forest))

    def inputs(self, rows: Rows) -> Array:
        """The columns that the trees split on, with NaN for whatever they take as missing."""
        # The layout for which the kernels are compiled.
        inputs = np.require(self.design.transform(rows), np.float64, ("C", "W"))
        if self.forest.also_missing is not None:
            low, high = self.forest.also_missing
            inputs = np.where((inputs >= low) & (inputs <= high), np.nan, inputs)
        if not self.forest.takes_missing and np.isnan(inputs).any():
            column = self.design.sources[np.isnan(inputs).any(axis=0)][0]
            raise InputError(
                f"Feature number {column + 1} has a missing value, which this model does not take. "
                "Fill it in, or put an imputer in the model's pipeline."
            )
        return inputs

    def predict(self, rows: Rows) -> Array:
        """rows × outputs."""
        if (folded := self._memo.get("folded", self._folded)) is not None:
            return self.forest.outputs(folded.margins(np.require(rows, np.float64, ("C", "W"))))
        return self.forest.outputs(self.layout.margins(self.inputs(rows)))

    def _folded(self) -> Layout | None:
        forest = self.design.folded_into(self.forest) if isinstance(self.design, Folding) else None
        return None if forest is None else Layout(forest)


def tree_path(
    estimator: Any,
    design: Design,
    predict_own: Callable[[Rows], Array],
    probe_rows: Rows,
    convert: Callable[[Any], Forest] | None = None,
) -> TreePath | str:
    """The estimator's fast path, or a sentence that says why it has none.

    The path must give what `predict_own` gives: on `probe_rows`, on mixtures of them, on rows that lie on
    either side of thresholds and, if the model takes them, on rows with missing cells.
    """
    name = type(estimator).__name__
    converter = _converter(estimator)
    if converter is None and convert is None:
        return f"{name} is not a tree model that tabxai can read."
    try:
        forest = (convert or importlib.import_module(f"{__package__}.{converter}").convert)(estimator)
    except NotApplicableError as error:
        return f"The trees of {name} cannot be used: {str(error).rstrip('.')}."
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        # Converters read the insides of a library, which another release may arrange differently.
        return f"The trees of {name} cannot be read in this release of its library ({error!r})."
    if forest.feature.max() >= len(design.sources):
        return f"The trees of {name} use more than the {len(design.sources)} columns that they are given."

    try:
        made_up = list(probes(forest, design, probe_rows))
    except (TypeError, ValueError) as error:
        return f"The columns that {name} is given cannot be read as numbers ({str(error).rstrip('.')})."
    cases = _answered(probe_rows, made_up, predict_own)
    if forest.link == "logistic" and cases[0][1].shape[1] == 1:
        forest = replace(forest, link="share")
    readings = [forest]
    if converter == "xgboost" and forest.also_missing is None:
        # A pipeline may hand XGBoost a sparse matrix, whose zeros it takes as missing.
        readings.append(replace(forest, also_missing=(0.0, 0.0)))
    faults = []
    for reading in readings:
        path = TreePath(reading, design)
        faults.append(_fault(path, cases))
        if not faults[-1]:
            return path
    return f"The trees read from {name} do not give its own predictions: {faults[0]}."


def _converter(estimator: Any) -> str | None:
    kinds = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(estimator).__mro__)
    return next((_CONVERTERS[kind] for kind in kinds if kind in _CONVERTERS), None)


def _answered(
    real: Rows, made_up: list[Rows], predict_own: Callable[[Rows], Array]
) -> list[tuple[Rows, Array]]:
    """Pairs of probe rows and the model's outputs for them. Batches of made-up rows that it refuses are left out."""
    with suppress(Exception):
        rows = np.concatenate([real, *made_up])
        return [(rows, predict_own(rows))]
    cases = [(real, predict_own(real))]
    for rows in made_up:
        with suppress(Exception):
            cases.append((rows, predict_own(rows)))
    return cases


def _fault(path: TreePath, cases: list[tuple[Rows, Array]]) -> str:
    for rows, expected in cases:
        try:
            ours = path.predict(rows)
        except ValueError as error:
            return f"they refuse rows that it takes ({str(error).rstrip('.')})"
        if ours.shape != expected.shape:
            return f"they give {ours.shape[1]} outputs, and it gives {expected.shape[1]}"
        gap = np.abs(ours - expected).max()
        if not gap <= path.forest.tolerance * np.abs(expected).max():
            return f"they differ by up to {gap:.3g}"
    return ""
