"""Explanations as the `shap` package holds them."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import import_extra
from tabxai.core.explanations.base import Explanation


def shap_explanation(explanation: Explanation, values: Array, base: Array | None, **more: Any) -> Any:
    """`data` holds numbers and codes, by which shap colours its dots, and `display_data` the categories' names."""
    explanation._refuse_mixing("A shap.Explanation")
    shap = import_extra("shap", extra="reference", purpose="to_shap")
    columns = [explanation._column_of(position) for position in range(values.shape[1])]
    data = np.full(values.shape[:2], np.nan)
    for position, column in enumerate(columns):
        if column is not None:  # groups and terms have no values
            data[:, position] = explanation.rows[:, column]
    cells = {"data": data}
    if None in columns or explanation.schema.is_category.any():
        cells["display_data"] = shown = data.astype(object)
        for position, column in enumerate(columns):
            if column is None:
                shown[:, position] = ""
            elif explanation.schema.is_category[column]:
                shown[:, position] = list(map(explanation.schema.columns[column].show, data[:, position]))
    return shap.Explanation(
        values.copy(), base_values=base, feature_names=list(explanation.features), **cells, **more
    )
