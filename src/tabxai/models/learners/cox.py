"""Cox's model, as the risk by the horizon."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import Fitted, Job, Learner
from tabxai.models.learners.budget import strongest_columns
from tabxai.models.learners.encoding import FILLED, Encoding
from tabxai.models.linear import LinearRisk
from tabxai.stats.survival import CENSORED, COMPETING, EVENT, baseline_hazard, cox_coefficients

_PENALTY = 1.0
_MOST_COLUMNS = 500
_INTERVALS = 24


@dataclass(frozen=True, eq=False)
class CumulativeIncidence:
    """From a model for each cause. Within each interval of time, the causes keep their ratio."""

    coefficients: Array  # columns × causes
    steps: Array  # intervals × causes: the rise of the baseline hazard

    def predict_proba(self, table: Array) -> Array:
        ours, theirs = np.exp(np.clip(table @ self.coefficients, -50, 50)).T
        risks, free = np.zeros(len(table)), np.ones(len(table))
        for own, other in self.steps:
            hazard = own * ours + other * theirs
            ending = -free * np.expm1(-hazard)
            risks, free = risks + ending * own * ours / np.maximum(hazard, 1e-300), free - ending
        return np.column_stack([1 - risks, risks]).clip(0, 1)


def _fit(job: Job) -> Fitted:
    assert job.follow_up is not None
    keep, notes = strongest_columns(job, _MOST_COLUMNS)
    encoding = Encoding.of(job.schema, job.X, impute=True, keep=keep).scaled(job.schema, job.X)
    table, times, status = encoding.transform(job.X), job.follow_up["time"], job.follow_up["status"]
    is_early = (times <= job.horizon) & (status != CENSORED)
    ends = np.append(np.quantile(times[is_early], np.arange(1, _INTERVALS) / _INTERVALS), job.horizon)
    causes = [status == cause for cause in (EVENT, COMPETING) if (is_early & (status == cause)).any()]
    fits = [cox_coefficients(table, times, events, _PENALTY) for events in causes]
    baselines = np.column_stack(
        [
            baseline_hazard(times, events, np.exp(table @ own), ends)
            for events, own in zip(causes, fits, strict=True)
        ]
    )
    model = (
        LinearRisk(fits[0], float(np.log(baselines[-1, 0])), "hazard")
        if len(causes) == 1
        else CumulativeIncidence(np.column_stack(fits), np.diff(baselines, axis=0, prepend=0))
    )
    return Fitted(estimator=model, design=encoding, block=BLOCK, notes=encoding.notes + notes)


COX = Learner(
    title="Cox regression",
    fit=_fit,
    takes_times=True,
    describe=lambda _: (
        f"a model for each kind of event, with an L2 penalty of 1 on standardised numbers and Breslow's baseline; {FILLED}"
    ),
    citations=(
        "Cox DR. Regression models and life-tables. Journal of the Royal Statistical Society B 1972;34(2):187–202.",
    ),
    is_baseline=True,
)
