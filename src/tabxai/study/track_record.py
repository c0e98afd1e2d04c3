"""The observed outcomes of tested patients at each level of predicted risk. It is kept with a stored model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.patients import patients_of
from tabxai.core.rounding import roundest
from tabxai.core.task import Task
from tabxai.stats.intervals import share_interval
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Regression

_QUANTILES = np.array([0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
_FEWEST_IN_A_GROUP = 30  # patients
WITHIN = 0.9  # the share of a quantity's errors that `TrackRecord.error` covers


class RiskGroup(NamedTuple):
    output: int
    above: float
    up_to: float
    patients: int
    predicted: float
    observed: float
    low: float  # this and the next are the ends of the observed risk's 95% interval
    high: float


@dataclass(frozen=True)
class TrackRecord:
    groups: tuple[RiskGroup, ...] = ()
    # for a quantity, the absolute error that a share `WITHIN` of the patients stay under
    error: float | None = None

    @classmethod
    def of(
        cls, task: Task, outcomes: Array, predicted: Array, weights: Array, patients: Array, fewest: int
    ) -> "TrackRecord":
        """`outcomes` and `predicted` are rows × the task's `reported_outputs`, and `weights` undo censoring.

        An outcome that fewer than `fewest` patients had, or were spared, gets no groups.
        """
        if isinstance(task, Regression):
            return cls(error=float(f"{np.quantile(np.abs(outcomes - predicted), WITHIN):.2g}"))
        is_known, groups = weights > 0, []
        for output, has, risks in zip(task.reported_outputs, outcomes.T == 1, predicted.T, strict=True):
            if min(len(np.unique(patients[is_known & side])) for side in (has, ~has)) < fewest:
                continue
            edges = _edges(risks[is_known], patients[is_known], max(fewest, _FEWEST_IN_A_GROUP))
            for above, up_to in pairwise(edges):
                in_group = ((risks > above) | (above == 0)) & (risks <= up_to)
                group_weights, observed = (
                    weights[in_group],
                    float(np.average(has[in_group], weights=weights[in_group])),
                )
                # A patient's rows count as one, and unequal weights are worth fewer patients.
                totals = np.bincount(np.unique(patients[in_group], return_inverse=True)[1], group_weights)
                ends = share_interval(observed, 0.0, totals.sum() ** 2 / (totals @ totals))
                figures = (round(float(figure), 4) for figure in (risks[in_group].mean(), observed, *ends))
                groups.append(RiskGroup(output, above, up_to, len(totals), *figures))
        return cls(tuple(groups))

    @classmethod
    def of_predictions(cls, tested: Predictions, groups: Array | None, fewest: int) -> "TrackRecord":
        """`groups` are those of the data set's rows."""
        task, patients = (
            tested.task,
            tested.positions if groups is None else patients_of(groups, len(groups))[tested.positions],
        )
        outputs, weights = tested.outputs[:, task.reported_outputs], task.weighted(tested.y).weights
        return cls.of(task, task.targets(tested.y), outputs, weights, patients, fewest)

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "TrackRecord":
        return cls(tuple(RiskGroup(*group) for group in facts["groups"]), facts["error"])

    def group_of(self, output: int, risk: float) -> RiskGroup | None:
        return next((group for group in self.groups if group.output == output and risk <= group.up_to), None)


def _edges(risks: Array, patients: Array, fewest: int) -> list[float]:
    """Round cut points with at least `fewest` patients between them, set from the top, where they matter most."""
    edges = [1.0]
    for edge in np.unique(roundest(*np.quantile(risks, [_QUANTILES - 0.01, _QUANTILES + 0.01])).round(3))[
        ::-1
    ].tolist():
        sides = (risks > edge) & (risks <= edges[0]), risks <= edge
        if edge > 0 and min(len(np.unique(patients[side])) for side in sides) >= fewest:
            edges.insert(0, edge)
    return [0.0, *edges] if len(np.unique(patients)) >= fewest else []
