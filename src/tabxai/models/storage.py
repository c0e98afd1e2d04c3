"""Storing trees, linear models and equations as plain data, so that loading them runs no code."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.archive import as_tuples
from tabxai.core.forest import Forest
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.models.equation.binding import equation_model
from tabxai.models.equation.equation import Equation
from tabxai.models.equation.file import from_toml, to_toml
from tabxai.models.learners.encoding import Encoding
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.models.recalibration import Recalibrated, recalibrated
from tabxai.models.trees.path import TreePath

_PARTS: dict[str, Any] = {"encoding": Encoding, "splines": SplineBasis, "forest": Forest, "linear": Linear}


def can_store(model: Model) -> bool:
    if isinstance(model.estimator, Model):
        return can_store(model.estimator)
    if isinstance(model.estimator, Equation):
        return True
    return isinstance(model.design, Encoding | SplineBasis) and (
        model.trees is not None or model.linear is not None
    )


def flatten_model(model: Model, training: Rows, prefix: str) -> tuple[dict[str, Any], dict[str, Array]]:
    if isinstance(model.estimator, Equation):
        linear = model.linear and _centred(model.linear, training)
        return {"equation": to_toml(model.estimator)}, {f"{prefix}/centre": linear.centre} if linear else {}
    if isinstance(outer := model.predict_own, Recalibrated):
        inner, inner_arrays = flatten_model(model.estimator, training, prefix)
        return {"recalibration": [outer.intercept, outer.slope, outer.floor], "model": inner}, inner_arrays
    parts: dict[str, Any] = {"splines" if isinstance(model.design, SplineBasis) else "encoding": model.design}
    if model.trees is not None:
        parts["forest"] = model.trees.forest
    elif model.linear is not None:
        parts["linear"] = _centred(model.linear, training)
    facts: dict[str, Any] = {name: {} for name in parts}
    arrays = {}
    for name, part in parts.items():
        for key, value in (
            (entry.name, getattr(part, entry.name)) for entry in fields(part) if entry.name != "design"
        ):
            if isinstance(value, np.ndarray):
                arrays[f"{prefix}/{name}/{key}"] = value
            else:
                facts[name][key] = value
    return facts, arrays


def _centred(linear: Linear, training: Rows) -> Any:
    return replace(linear, centre=linear.design.transform(training).mean(axis=0))


def restore_model(
    facts: dict[str, Any], arrays: dict[str, Array], prefix: str, schema: Schema, task: Task
) -> Model:
    def part(name: str, **more: Any) -> Any:
        start = f"{prefix}/{name}/"
        part_arrays = {
            key.removeprefix(start): value for key, value in arrays.items() if key.startswith(start)
        }
        return _PARTS[name](
            **{key: as_tuples(value) for key, value in facts[name].items()}, **part_arrays, **more
        )

    if "equation" in facts:
        return equation_model(from_toml(facts["equation"]), schema, task, arrays.get(f"{prefix}/centre"))
    if "recalibration" in facts:
        return recalibrated(
            restore_model(facts["model"], arrays, prefix, schema, task), *facts["recalibration"]
        )
    design = part("splines" if "splines" in facts else "encoding")
    if "forest" in facts:
        trees = TreePath(part("forest"), design)
        return Model(name="", schema=schema, task=task, predict_own=trees.predict, design=design, trees=trees)
    return linear_model(part("linear", design=design), schema, task)


def linear_model(linear: Linear, schema: Schema, task: Task) -> Model:
    return Model(
        name="", schema=schema, task=task, predict_own=linear.predict, design=linear.design, linear=linear
    )
