"""The tables of a time-to-event outcome."""

from collections.abc import Iterator

import numpy as np

from tabxai.data.resampling import AllRows
from tabxai.results.analysis import Analysis
from tabxai.results.records import FollowUpRow, IncidenceRow
from tabxai.stats import survival
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Survival

_GROUPS = ("low", "middle", "high")
_STEPS = 40


def follow_up_rows(analysis: Analysis) -> Iterator[FollowUpRow]:
    for cohort in analysis.cohorts:
        data = cohort.dataset
        if not isinstance(data.task, Survival):
            continue
        horizon, samples = data.task.horizon, {"all": data.y}
        if len(cohort.splits) == 1 and not isinstance(cohort.design, AllRows):
            samples |= {
                "development": data.y[cohort.splits[0].train],
                "validation": data.y[cohort.splits[0].test],
            }
        for name, y in samples.items():
            censored, events, competing = np.bincount(
                y["status"][~survival.is_followed(y, horizon)], minlength=3
            )
            figures = survival.median_follow_up(y), survival.plain_incidence(y, horizon)
            yield FollowUpRow(cohort.name, name, len(y), events, competing, censored, *figures)


def incidence_rows(analysis: Analysis) -> Iterator[IncidenceRow]:
    """On an even grid, since the steps of the curves would be single patients' times."""
    for (dataset, model), found in analysis.predictions.items():
        if (
            isinstance(found, Predictions)
            and isinstance(found.task, Survival)
            and model in {*analysis.choice.focal, *analysis.choice.recommended.values()}
        ):
            is_first = (found.repeats == 0) & survival.is_followable(found.y)  # each row once
            y, risks = found.y[is_first], found.outputs[is_first, 1]
            thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
            for at in np.unique(thirds):
                for time in np.linspace(0, found.task.horizon, _STEPS + 1):
                    own = y[thirds == at]
                    at_risk = (own["time"] >= time).sum()
                    yield IncidenceRow(
                        dataset,
                        model,
                        _GROUPS[at],
                        time,
                        survival.incidence(own, found.task.horizon, time) if at_risk else np.nan,
                        at_risk,
                    )
