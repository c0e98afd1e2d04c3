"""Explanations as the `shap` package holds them."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import import_extra
from tabxai.core.explanations.base import Explanation


def shap_explanation(found: Explanation, values: Array, base: Array | None, **more: Any) -> Any:
    """`data` holds numbers and codes, by which shap colours its dots, and `display_data` the categories' names."""
    shap = import_extra("shap", extra="reference", purpose="to_shap")
    if found.features != found.schema.names:  # groups and terms have no values
        cells = {"data": np.full(values.shape[:2], np.nan)}
    else:
        cells = {"data": found.rows.copy()}
        if found.schema.is_category.any():
            cells["display_data"] = shown = found.rows.astype(object)
            for at in np.flatnonzero(found.schema.is_category):
                shown[:, at] = list(map(found.schema.columns[at].show, found.rows[:, at]))
    return shap.Explanation(
        values.copy(), base_values=base, feature_names=list(found.features), **cells, **more
    )
