"""A model with its classes in another order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.forest import Forest
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.tasks import Binary


@dataclass(frozen=True, eq=False)
class _Reordered:
    predict: Callable[[Rows], Array]
    order: list[int]

    def __call__(self, rows: Rows) -> Array:
        return self.predict(rows).take(self.order, axis=1)


def in_order(model: Model, classes: tuple[Any, ...]) -> Model:
    """Put the model's outputs in the order of `classes`. Its decisions and explanations do not change."""
    task = model.task
    order = [task.classes.index(label) for label in classes]
    if order == sorted(order):
        return model
    positive = {"positive": order.index(task.positive)} if isinstance(task, Binary) else {}
    return replace(
        model,
        task=task.changed(classes=classes, **positive),
        predict_own=_Reordered(model.predict_own, order),
        trees=model.trees and replace(model.trees, forest=_forest(model.trees.forest, order)),
        linear=model.linear and _linear(model.linear, order),
        groups=tuple((at,) for at in order),
    )


def _forest(forest: Forest, order: list[int]) -> Forest:
    if forest.link == "logistic":
        return replace(forest, value=-forest.value, base=-forest.base)
    if forest.value.shape[1] == len(order):
        return replace(forest, value=forest.value.take(order, axis=1), base=forest.base[order])
    first_output = np.argsort(order)[forest.first_output].astype(np.int32)  # each tree is for one class
    return replace(forest, first_output=first_output, base=forest.base[order])


def _linear(linear: Linear, order: list[int]) -> Linear:
    if linear.link == "logistic":
        return replace(linear, weights=-linear.weights, intercept=-linear.intercept)
    intercept = np.broadcast_to(linear.intercept, len(order))[order]
    return replace(linear, weights=linear.weights.take(order, axis=1), intercept=intercept)
