"""One model's test predictions over all splits of a data set, measured with intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Task
from tabxai.scoring.status import Problem
from tabxai.stats.intervals import bootstrap_interval, mean_interval, resample_counts
from tabxai.study.fitting import Fit, Workshop
from tabxai.study.parts import Cohort, Part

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
        cls, cohort: Cohort, parts: tuple[Part, ...], model: str, workshop: Workshop
    ) -> "Predictions | Problem":
        fits = []
        for part in parts:
            fit = workshop.fit(part, model)
            if isinstance(fit, Problem):
                return fit
            fits.append(fit)
        return cls(
            fits[0].task,
            tuple(fits),
            np.concatenate(
                [fit.outcomes(part, part.split.test) for fit, part in zip(fits, parts, strict=True)]
            ),
            np.concatenate([fit.test_outputs for fit in fits]),
            np.concatenate([fit.task.decide(fit.test_outputs) for fit in fits]),
            np.concatenate([cohort.clusters[part.split.test] for part in parts]),
            len(np.unique(np.concatenate([part.split.test for part in parts]))),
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
    def estimates(self) -> dict[str, tuple[float, float, float]]:
        """Each measure with the two ends of its interval."""
        shares = self.task.proportions(self.y, self.predicted)
        found = {}
        for name, value in self.values.items():
            if name in shares:
                found[name] = (value, *mean_interval(shares[name], self.clusters, binary=True))
            else:
                found[name] = (value, *bootstrap_interval(value, self.resampled[name]))
        for name, (value, error) in self.task.calibration(self.y, self.outputs, self.clusters).items():
            found[name] = (value, value - 1.96 * error, value + 1.96 * error)
        return found

    def _measures(self, weights: Array) -> dict[str, Array]:
        return self.task.measures(self.y, self.outputs, self.predicted, weights)


# By data set and model.
AllPredictions = dict[tuple[str, str], Predictions | Problem]
