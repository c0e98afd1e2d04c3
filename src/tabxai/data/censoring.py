"""A data set whose follow-up carries each patient's chance of not being censored, from which all weights come."""

from dataclasses import replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Column, Schema
from tabxai.data.dataset import Dataset
from tabxai.stats.censoring import with_chances
from tabxai.tasks import Survival


def with_censoring_model(data: Dataset, *cohorts: Array) -> Dataset:
    """The rows of each of `cohorts` get a model of their own. By default all rows are one."""
    if not isinstance(data.task, Survival):
        return data
    y, (schema, X) = data.y.copy(), censoring_columns(data)
    for rows in cohorts or [slice(None)]:
        y[rows] = with_chances(X[rows], schema.is_category, y[rows], data.task.horizon)
    return replace(data, y=y)


def censoring_columns(data: Dataset) -> tuple[Schema, Rows]:
    """The features, and any sites, which often follow their patients for different times."""
    if data.sites is None:
        return data.schema, data.X
    column = Column(str(data.site_column), "category", tuple(data.site_names))
    return Schema((*data.schema.columns, column)), np.column_stack([data.X, data.sites])
