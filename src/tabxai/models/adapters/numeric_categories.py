"""Columns of numbers that a user's model takes as categories, where values between the codes mean nothing."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.models.adapters.native_categories import own_categories
from tabxai.models.adapters.pipeline import Parts, transformers
from tabxai.models.libraries import is_a, is_function


def category_positions(parts: Parts, count: int) -> list[int]:
    """Among the `count` columns that the model was fitted on, those that it takes as categories."""
    if not parts.steps:
        return [] if is_function(parts.final) else own_categories(parts.final)
    first = parts.first
    if not is_a(first, "ColumnTransformer"):
        return list(range(count)) if _encodes(list(parts.steps)) else []
    encoded = (name for name, step, _ in first.transformers_ if _encodes([step]))
    return sorted({at for name in encoded for at in first._transformer_to_input_indices[name]})


def whole_codes(schema: Schema, rows: Rows, positions: list[int]) -> dict[int, Array]:
    """For each of these columns that holds whole numbers, its distinct values."""
    distinct = {
        at: np.unique(rows[~np.isnan(rows[:, at]), at]) for at in positions if not schema.is_category[at]
    }
    return {at: codes for at, codes in distinct.items() if len(codes) and (codes == np.round(codes)).all()}


def nearest_codes(values: Array, codes: Array) -> Array:
    """Move fractions to the nearest code. Whole numbers stay, as a real row may hold a code that training lacked."""
    nearest = codes[np.searchsorted((codes[:-1] + codes[1:]) / 2, values)]
    return np.where(np.isnan(values) | (values == np.round(values)), values, nearest)


def _encodes(steps: list[Any]) -> bool:
    acting = [step for step in transformers(steps) if not is_a(step, "SimpleImputer")]
    return bool(acting) and is_a(acting[0], "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
