"""Adding each patient's probability of remaining uncensored to the follow-up. Censoring weights come from it."""

from dataclasses import replace

from tabxai.core.arrays import Array
from tabxai.data.dataset import Dataset
from tabxai.stats.censoring import with_chances
from tabxai.tasks import Survival


def with_censoring_model(data: Dataset, *cohorts: Array) -> Dataset:
    """Fit a separate censoring model to the rows of each cohort. By default all rows are one cohort."""
    if not isinstance(data.task, Survival):
        return data
    y = data.y.copy()
    if data.sites is not None:  # learners see only the follow-up records, so the site goes in them
        y["site"] = data.sites
    for rows in cohorts or [slice(None)]:
        y[rows] = with_chances(data.X[rows], data.schema.is_category, y[rows], data.task.horizon)
    return replace(data, y=y)
