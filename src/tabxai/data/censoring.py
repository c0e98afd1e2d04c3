"""A data set whose follow-up carries each patient's chance of not being censored, from which all weights come."""

from dataclasses import replace

from tabxai.core.arrays import Array
from tabxai.data.dataset import Dataset
from tabxai.stats.censoring import with_chances
from tabxai.tasks import Survival


def with_censoring_model(data: Dataset, *cohorts: Array) -> Dataset:
    """The rows of each of `cohorts` get a model of their own. By default all rows are one."""
    if not isinstance(data.task, Survival):
        return data
    y = data.y.copy()
    if data.sites is not None:  # the records take it along to the learners, which never see the table
        y["site"] = data.sites
    for rows in cohorts or [slice(None)]:
        y[rows] = with_chances(data.X[rows], data.schema.is_category, y[rows], data.task.horizon)
    return replace(data, y=y)
