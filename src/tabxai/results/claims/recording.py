"""How often and how lately each test was measured, as further columns of the regression that tests the features.

The highest of many values is higher than that of few. Without these columns, a test that is only ordered more often
for the ill would seem to matter by its values.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Column, Schema


def with_recording(
    schema: Schema, X: Rows, recording: Mapping[str, Array]
) -> tuple[Schema, Rows, dict[int, list[int]]]:
    """The wider table, and by feature its new columns. Tests that are always measured together share theirs."""
    places: dict[bytes, int] = {}
    added: list[Array] = []
    of_feature: dict[int, list[int]] = {}
    for feature, name in enumerate(schema.features.names):
        if name in recording:
            counts, ages = recording[name].T
            of_feature[feature] = []
            for values in (np.log(np.where(counts > 0, counts, np.nan)), ages):
                if values.tobytes() not in places:
                    places[values.tobytes()] = len(schema) + len(added)
                    added.append(values)
                of_feature[feature].append(places[values.tobytes()])
    if not added:
        return schema, X, {}
    columns = (Column(f"(recording {at})") for at in range(len(added)))
    return replace(schema, columns=(*schema.columns, *columns)), np.column_stack([X, *added]), of_feature
