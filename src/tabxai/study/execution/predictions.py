"""One model's test predictions over all splits of a data set, measured with intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Task
from tabxai.scoring.status import Problem
from tabxai.stats.intervals import Estimate, bootstrap_interval, mean_interval, resample_counts
from tabxai.study.execution.training import Fit
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.splits import Cohort, DataSplit

_CELLS_PER_BLOCK = 1_000_000
_MANY_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Predictions:
    task: Task
    fits: tuple[Fit, ...]
    y: Array
    outputs: Array
    predicted: Array  # each by its own split's threshold
    clusters: Array
    n_rows: int  # each counted once, however many repeats test it

    @classmethod
    def of(
        cls, cohort: Cohort, splits: tuple[DataSplit, ...], model: str, fits: Mapping[FitKey, Fit | Problem]
    ) -> "Predictions | Problem":
        own = []
        for split in splits:
            fit = fits[split.fit_key(model)]
            if isinstance(fit, Problem):
                return fit
            own.append(fit)
        return cls(
            own[0].task,
            tuple(own),
            np.concatenate([fit.outcomes(split, split.test) for fit, split in zip(own, splits, strict=True)]),
            np.concatenate([fit.test_outputs for fit in own]),
            np.concatenate([fit.task.decide(fit.test_outputs) for fit in own]),
            np.concatenate([cohort.clusters[split.test] for split in splits]),
            len(np.unique(np.concatenate([split.test for split in splits]))),
        )

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: float(found[0]) for name, found in self._measures(np.ones((1, len(self.y)))).items()}

    @cached_property
    def resampled(self) -> dict[str, Array]:
        """The measures on bootstrap samples of the clusters. All models of a data set meet the same samples."""
        codes = np.unique(self.clusters, return_inverse=True)[1]
        counts = resample_counts(codes.max() + 1, 1000 if len(codes) <= _MANY_ROWS else 200)
        size = max(1, _CELLS_PER_BLOCK // len(codes))
        blocks = [
            self._measures(counts[start : start + size][:, codes]) for start in range(0, len(counts), size)
        ]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Each measure with the two ends of its interval."""
        shares = self.task.proportions(self.y, self.predicted)
        found = {}
        for name, value in self.values.items():
            if name in shares:
                found[name] = Estimate(value, *mean_interval(shares[name], self.clusters, binary=True))
            else:
                found[name] = Estimate(value, *bootstrap_interval(value, self.resampled[name]))
        for name, (value, error) in self.task.calibration(self.y, self.outputs, self.clusters).items():
            found[name] = Estimate(value, value - 1.96 * error, value + 1.96 * error)
        return found

    def _measures(self, weights: Array) -> dict[str, Array]:
        return self.task.measures(self.y, self.outputs, self.predicted, weights)


# By data set and model.
AllPredictions = dict[tuple[str, str], Predictions | Problem]
