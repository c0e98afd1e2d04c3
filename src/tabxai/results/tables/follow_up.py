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
    """Cumulative incidence by third of predicted risk, on an even grid, since the curve's steps would be
    patients' times.
    """
    for (dataset, model), predictions in analysis.predictions.items():
        if (
            isinstance(predictions, Predictions)
            and isinstance(predictions.task, Survival)
            and model in {*analysis.choice.focal, *analysis.choice.recommended.values()}
        ):
            is_first = (predictions.repeats == 0) & survival.is_followable(predictions.y)  # each row once
            y, risks = predictions.y[is_first], predictions.outputs[is_first, 1]
            thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
            for third in np.unique(thirds):
                for time in np.linspace(0, predictions.task.horizon, _STEPS + 1):
                    in_third = y[thirds == third]
                    at_risk = (in_third["time"] >= time).sum()
                    yield IncidenceRow(
                        dataset,
                        model,
                        _GROUPS[third],
                        time,
                        survival.incidence(in_third, predictions.task.horizon, time) if at_risk else np.nan,
                        at_risk,
                    )
