"""Cox's model, as the risk by the horizon."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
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
    offsets: Array  # per cause
    steps: Array  # intervals × causes: the rise of the baseline hazard

    def predict_proba(self, table: Array) -> Array:
        ours, theirs = np.exp(np.clip(table @ self.coefficients + self.offsets, -50, 50)).T
        risks, free = np.zeros(len(table)), np.ones(len(table))
        for own, other in self.steps:
            hazard = own * ours + other * theirs
            ending = -free * np.expm1(-hazard)
            risks, free = risks + ending * own * ours / np.maximum(hazard, 1e-300), free - ending
        return np.column_stack([1 - risks, risks]).clip(0, 1)


def causes_of(job: Job) -> list[Array]:
    """For the event, and for any competing event that occurs by the horizon, which rows had it."""
    assert job.follow_up is not None
    times, status = job.follow_up["time"], job.follow_up["status"]
    return [
        status == cause for cause in (EVENT, COMPETING) if ((times <= job.horizon) & (status == cause)).any()
    ]


def cause_specific_model(job: Job, coefficients: list[Array], margins: list[Array], centre: Array) -> Any:
    """The risk by the horizon, from each cause's coefficients and its log hazard ratios against `centre`."""
    assert job.follow_up is not None
    times = job.follow_up["time"]
    is_early = (times <= job.horizon) & (job.follow_up["status"] != CENSORED)
    ends = np.append(np.quantile(times[is_early], np.arange(1, _INTERVALS) / _INTERVALS), job.horizon)
    baselines = np.column_stack(
        [
            baseline_hazard(times, events, np.exp(own), ends)
            for events, own in zip(causes_of(job), margins, strict=True)
        ]
    )
    offsets = -np.array(coefficients) @ centre
    if len(coefficients) == 1:
        return LinearRisk(coefficients[0], float(np.log(baselines[-1, 0]) + offsets[0]), "hazard")
    return CumulativeIncidence(np.column_stack(coefficients), offsets, np.diff(baselines, axis=0, prepend=0))


def _fit(job: Job) -> Fitted:
    if job.follow_up is None:
        raise NotApplicableError("cox needs the time to the event. Name its column with --duration.")
    keep, notes = strongest_columns(job, _MOST_COLUMNS)
    encoding = Encoding.of(job.schema, job.X, impute=True, keep=keep).scaled(job.schema, job.X)
    table = encoding.transform(job.X)
    fits = [cox_coefficients(table, job.follow_up["time"], events, _PENALTY) for events in causes_of(job)]
    model = cause_specific_model(job, fits, [table @ own for own in fits], np.zeros(table.shape[1]))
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
