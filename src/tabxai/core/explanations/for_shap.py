"""Explanations as the `shap` package holds them."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import import_extra
from tabxai.core.explanations.base import Explanation


def shap_explanation(found: Explanation, values: Array, base: Array | None, **more: Any) -> Any:
    """`data` holds numbers and codes, by which shap colours its dots, and `display_data` the categories' names."""
    found._refuse_mixing("A shap.Explanation")
    shap = import_extra("shap", extra="reference", purpose="to_shap")
    columns = [found._column_of(position) for position in range(values.shape[1])]
    data = np.full(values.shape[:2], np.nan)
    for position, at in enumerate(columns):
        if at is not None:  # groups and terms have no values
            data[:, position] = found.rows[:, at]
    cells = {"data": data}
    if None in columns or found.schema.is_category.any():
        cells["display_data"] = shown = data.astype(object)
        for position, at in enumerate(columns):
            if at is None:
                shown[:, position] = ""
            elif found.schema.is_category[at]:
                shown[:, position] = list(map(found.schema.columns[at].show, data[:, position]))
    return shap.Explanation(
        values.copy(), base_values=base, feature_names=list(found.features), **cells, **more
    )
