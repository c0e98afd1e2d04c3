"""Applying a model of some columns to a data set that has more."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.schema import Schema
from tabxai.models.glass_box import sample_for
from tabxai.models.model import Model
from tabxai.models.trees.path import TreePath


@dataclass(frozen=True, eq=False)
class Selection:
    """From rows of the data set to rows of the model."""

    positions: Array  # for each of the model's columns
    # By the model's column, its code for each of the data's.
    codes: Mapping[int, Array] = field(default_factory=dict)

    def __call__(self, rows: Rows) -> Rows:
        selected = rows.take(self.positions, axis=1)
        for at, codes in self.codes.items():
            selected[:, at] = np.append(codes, np.nan)[np.nan_to_num(selected[:, at], nan=-1).astype(np.intp)]
        return selected


@dataclass(frozen=True, eq=False)
class _After:
    selection: Selection
    function: Callable[[Rows], Any]

    def __call__(self, rows: Rows) -> Any:
        return self.function(self.selection(rows))


@dataclass(frozen=True, eq=False)
class _DesignAfter:
    selection: Selection
    design: Design

    @property
    def sources(self) -> Array:
        return self.selection.positions[self.design.sources]

    def transform(self, rows: Rows) -> Array:
        return self.design.transform(self.selection(rows))


def widened_model(model: Model, selection: Selection, schema: Schema, rows: Rows) -> Model:
    trees, linear = model.trees, model.linear
    return replace(
        model,
        schema=schema,
        predict_own=_After(selection, model.predict_own),
        inputs=model.inputs and _After(selection, model.inputs),
        design=model.design and _DesignAfter(selection, model.design),
        trees=trees and TreePath(trees.forest, _DesignAfter(selection, trees.design)),
        linear=linear and replace(linear, design=_DesignAfter(selection, linear.design), centre=None),
        sample=sample_for(model.family, rows),
    )
