"""Explanations as the `shap` package holds them."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import import_extra
from tabxai.core.explanations.base import Explanation


def shap_explanation(found: Explanation, values: Array, base: Array | None, **more: Any) -> Any:
    """`data` holds numbers and codes, by which shap colours its dots, and `display_data` the categories' names."""
    shap = import_extra("shap", extra="reference", purpose="to_shap")
    data, shown = np.full(values.shape[:2], np.nan), np.full(values.shape[:2], "", dtype=object)
    columns = list(map(found._column_of, range(values.shape[1])))
    for position, at in enumerate(columns):
        if at is not None:  # groups and terms have no values
            data[:, position] = shown[:, position] = found.rows[:, at]
            if found.schema.is_category[at]:
                shown[:, position] = list(map(found.schema.columns[at].show, found.rows[:, at]))
    cells = {"data": data} | (
        {"display_data": shown} if None in columns or found.schema.is_category.any() else {}
    )
    return shap.Explanation(
        values.copy(), base_values=base, feature_names=list(found.features), **cells, **more
    )
