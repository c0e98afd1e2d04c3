"""The per-row scores behind one row of the summary, pooled over a data set's splits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.metrics.base import Metric
from tabxai.results.records import ScoreKey
from tabxai.scoring.scores import Score
from tabxai.scoring.status import Problem
from tabxai.stats.intervals import Estimate, mean_interval, paired_p_value, share_interval
from tabxai.stats.jackknife import jackknife_error, jackknife_test
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import Experiment


@dataclass(frozen=True, eq=False)
class ExplainedRows:
    """The explained rows of one data set and model. A row appears once in each repeat."""

    cohort: Cohort
    positions: Array
    repeat: Array
    fold: Array
    predicted: Array  # the model's label as text; empty for regression
    pools: Array | None  # None where draws are not keyed by patient

    @cached_property
    def clusters(self) -> Array:
        return self.cohort.clusters[self.positions]

    @cached_property
    def n_rows(self) -> int:
        return len(np.unique(self.positions))

    def count(self, values: Array, among: Array | slice = slice(None)) -> int:
        """How many distinct rows have a value, over all repeats."""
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
    shares_draws: bool = False  # the rows of a pool share random draws, so they are not independent
    other: Experiment | None = None
    under_noise: dict[str, Score] = field(default_factory=dict)

    @cached_property
    def values(self) -> Array:
        """One per row of the sample, NaN where it is undefined."""
        assert isinstance(self.result, Score)
        return row_values(self.result)

    @property
    def left_out(self) -> Array | None:
        return self.result.left_out if isinstance(self.result, Score) else None

    def interval(self, values: Array, among: Array | slice = slice(None)) -> tuple[float, float]:
        """The 95% interval of the mean of per-row values, over the rows in `among`."""
        rows, values = self.sample, values[among]
        if self.left_out is not None and rows.pools is not None:
            defined = np.isfinite(values)
            if not defined.any():
                return np.nan, np.nan
            error = jackknife_error(self.left_out[among][defined], rows.pools[among][defined])
            # If the jackknife finds no spread, the number of rules serves as the sample size.
            n_rules = len(np.unique(rows.clusters[among][defined]))
            return share_interval(values[defined].mean(), error**2, np.inf if error > 1e-9 else n_rules)
        pools = rows.pools[among] if self.shares_draws and rows.pools is not None else None
        is_share = self.metric.binary and not self.by_construction
        return mean_interval(values, rows.clusters[among], binary=is_share, pools=pools)

    def difference_from(self, other: "MetricScores", rounding: float = 0.0) -> tuple[Estimate, float] | None:
        """The mean paired difference with its interval, and its p-value.

        Gaps within `rounding` of the scores' size count as 0.
        """
        gaps, rows = self.values - other.values, self.sample
        both = np.isfinite(gaps)
        if not both.any():
            return None
        gaps = gaps[both]
        gaps[np.abs(gaps) <= rounding * np.abs(self.values[both]).max()] = 0
        if self.left_out is not None and other.left_out is not None and rows.pools is not None:
            error = jackknife_error((self.left_out - other.left_out)[both], rows.pools[both])
            low, high, p = jackknife_test(gaps.mean(), error)
            return Estimate(gaps.mean(), low, high), p
        is_pooled = self.shares_draws or other.shares_draws
        units = (rows.pools if is_pooled and rows.pools is not None else rows.clusters)[both]
        return Estimate(gaps.mean(), *mean_interval(gaps, units)), paired_p_value(gaps, units)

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
    """For simplicity, the share of rows whose count of features reaches the explainer's cap; otherwise 0."""
    defined = values[np.isfinite(values)]
    return (
        float((defined >= cap).mean()) if cap is not None and metric == "simplicity" and len(defined) else 0.0
    )
