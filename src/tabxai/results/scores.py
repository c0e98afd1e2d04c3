"""The per-row scores behind one row of the summary, pooled over a data set's splits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.metrics.base import Metric
from tabxai.results.records import ScoreKey
from tabxai.scoring.scores import Score
from tabxai.scoring.status import Problem
from tabxai.study.plan.experiments import Experiment
from tabxai.study.plan.splits import Cohort


@dataclass(frozen=True, eq=False)
class ExplainedRows:
    """The explained rows of one data set and model. A row stands once for each repeat."""

    cohort: Cohort
    positions: Array
    repeat: Array
    fold: Array
    predicted: Array  # the model's label as text; empty for regression

    @cached_property
    def clusters(self) -> Array:
        return self.cohort.clusters[self.positions]

    @cached_property
    def n_rows(self) -> int:
        return len(np.unique(self.positions))

    def count(self, values: Array, among: Array | slice = slice(None)) -> int:
        """How many rows have a value. A row counts once, in however many repeats it stands."""
        return len(np.unique(self.positions[among][np.isfinite(values[among])]))


@dataclass(frozen=True, eq=False)
class MetricScores:
    key: ScoreKey
    experiment: Experiment
    metric: Metric
    sample: ExplainedRows
    result: Score | Problem
    kind: str = ""  # of the explanation
    unit: str = ""
    method: str = ""
    cap: int | None = None  # the most features that the explainer may name
    by_construction: bool = False
    other: Experiment | None = None
    under_noise: dict[str, Score] = field(default_factory=dict)

    @cached_property
    def values(self) -> Array:
        """One per row of the sample, NaN where it is undefined."""
        assert isinstance(self.result, Score)
        return row_values(self.result)

    @property
    def share_at_cap(self) -> float:
        return share_at_cap(self.key.metric, self.values, self.cap)

    @property
    def is_scored(self) -> bool:
        return isinstance(self.result, Score) and not np.isnan(self.values).all()


def row_values(score: Score) -> Array:
    if score.values.ndim == 1:
        return score.values
    return ratio(np.nansum(score.values, axis=1), np.isfinite(score.values).sum(axis=1))


def share_at_cap(metric: str, values: Array, cap: int | None) -> float:
    """Of a count of features, the share of rows in which it is only the explainer's setting."""
    defined = values[np.isfinite(values)]
    return (
        float((defined >= cap).mean()) if cap is not None and metric == "simplicity" and len(defined) else 0.0
    )
