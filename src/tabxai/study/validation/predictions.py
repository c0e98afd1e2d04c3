"""One model's test predictions over all splits of a data set, measured with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Task
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.stats.intervals import (
    Estimate,
    bootstrap_interval,
    few_groups_factor,
    mean_interval,
    resample_counts,
)
from tabxai.stats.model_intervals import bootstrap_variance, noise_share, widened
from tabxai.stats.performance import has_pairs_within
from tabxai.stats.survival import is_followable
from tabxai.study.config.resolve import Study
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.split import DataSplit, FitKey
from tabxai.tasks import Binary, Survival
from tabxai.tasks.measures import MEASURES

_CELLS_PER_BLOCK = 1_000_000
_MANY_ROWS = 5000


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    task: Task
    y: Array
    outputs: Array
    predicted: Array  # each by its own split's threshold
    clusters: Array
    splits: Array  # per row, the number of the split that tested it
    positions: Array = field(default_factory=lambda: np.empty(0, np.intp))  # per row, in the data set
    repeats: Array = field(default_factory=lambda: np.empty(0, np.intp))
    n_rows: int  # each counted once, however many repeats test it
    n_features: int
    fits: tuple[Fit, ...] = ()
    optimism: Mapping[str, float] = field(
        default_factory=dict
    )  # by measure, from having been chosen on these rows
    corrected: bool = True  # as `Profile.corrected_statistics`

    @classmethod
    def of(
        cls,
        study: Study,
        splits: tuple[DataSplit, ...],
        model: str,
        fits: Mapping[FitKey, Fit | Problem],
    ) -> "Predictions | Problem":
        split_fits = all_or_problem(fits[split.fit_key(model)] for split in splits)
        if isinstance(split_fits, Problem):
            return split_fits
        return replace(
            cls.of_outputs(splits, [fit.test_outputs for fit in split_fits]),
            task=split_fits[0].task,
            y=np.concatenate(
                [fit.outcomes(split, split.test) for fit, split in zip(split_fits, splits, strict=True)]
            ),
            predicted=np.concatenate([fit.task.decide(fit.test_outputs) for fit in split_fits]),
            fits=tuple(split_fits),
            corrected=study.profile.corrected_statistics,
        )

    @classmethod
    def of_outputs(cls, splits: Sequence[DataSplit], by_split: Sequence[Array]) -> "Predictions":
        """Join the splits' outputs, which must have the data's order of the classes."""
        data, outputs = splits[0].dataset, np.concatenate(by_split)
        tested, sizes = (
            np.concatenate([split.test for split in splits]),
            [len(split.test) for split in splits],
        )
        return cls(
            task=data.task,
            y=data.y[tested],
            outputs=outputs,
            predicted=data.task.decide(outputs),
            clusters=tested if data.groups is None else data.groups[tested],
            splits=np.repeat(np.arange(len(splits)), sizes),
            positions=tested,
            repeats=np.repeat([split.repeat for split in splits], sizes),
            n_rows=len(np.unique(tested)),
            n_features=len(data.schema),
        )

    def with_outputs(self, by_split: Sequence[Array]) -> "Predictions":
        """The same rows with another model's outputs."""
        outputs = np.concatenate(by_split)
        return replace(self, outputs=outputs, predicted=self.task.decide(outputs))

    def among(self, rows: Array, n_rows: int, clusters: Array) -> "Predictions":
        arrays = {
            name: getattr(self, name)[rows] for name in ("y", "outputs", "predicted", "positions", "repeats")
        }
        splits = np.unique(self.splits[rows], return_inverse=True)[1]
        return replace(self, **arrays, splits=splits, clusters=clusters, n_rows=n_rows, optimism={})

    @property
    def is_described(self) -> Array:
        """Whether each row counts in the measures, which leave out those that could not be followed to the horizon."""
        return is_followable(self.y) if isinstance(self.task, Survival) else np.ones(len(self.y), dtype=bool)

    @property
    def n_described(self) -> int:
        return (
            len(np.unique(self.positions[self.is_described])) if not self.is_described.all() else self.n_rows
        )

    @property
    def compares_within_splits(self) -> bool:
        """Whether the AUROC compares only rows of one split."""
        if not (self._overlaps and self.task.classes):
            return False
        return all(has_pairs_within(has > 0, self.splits) for has in self.task.targets(self.y).T)

    @property
    def thresholds(self) -> list[float]:
        """Each split's decision threshold, if the outcome has two classes."""
        return [fit.task.threshold for fit in self.fits if isinstance(fit.task, Binary)]

    @property
    def threshold(self) -> float:
        return float(np.median(self.thresholds)) if self.thresholds else np.nan

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: float(column[0]) for name, column in self._measures(np.ones((1, len(self.y)))).items()}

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
        task, values = self.task, self.values
        if self.corrected:
            ends = task.intervals(self.y, self.outputs, self.clusters, values, self.resampled)
        else:
            ends = {name: bootstrap_interval(value, self.resampled[name]) for name, value in values.items()}
        for name, shares in task.proportions(self.y, self.predicted).items():
            ends[name] = mean_interval(shares, self.clusters, binary=True)
        estimates = {name: Estimate(value, *ends[name]) for name, value in values.items()}
        fitted = task.calibration(
            self.y, self.outputs, self.clusters, self._overlapping_splits, corrected=self.corrected
        )
        for name, (value, error) in fitted.items():
            estimates[name] = Estimate(value, value - 1.96 * error, value + 1.96 * error)
        return {name: self._widened(name, estimate) for name, estimate in estimates.items()}

    def gain_over(self, other: "Predictions", name: str) -> Estimate:
        """The paired difference in one measure from another model on the same rows."""
        # A slow learner has only the first repeat.
        ours, theirs = (
            (self, other) if len(self.y) == len(other.y) else (self._first_repeat, other._first_repeat)
        )
        reported = self.reported(name) - other.reported(name)
        plain = ours._plain_gain(theirs, name)
        return (
            plain if plain.value == reported else Estimate(*(end + reported - plain.value for end in plain))
        )

    def reported(self, name: str) -> float:
        """A measure's value, less any optimism from the model's having been chosen on these rows."""
        return self.values[name] - self.optimism.get(name, 0)

    def _plain_gain(self, other: "Predictions", name: str) -> Estimate:
        gain = self.values[name] - other.values[name]
        estimate = Estimate(gain, *bootstrap_interval(gain, self.resampled[name] - other.resampled[name]))
        if not self.corrected:
            return estimate
        # What two models share cancels, so their difference is mostly what each learnt by chance.
        few = few_groups_factor(len(np.unique(self.clusters)))
        estimate = widened(estimate, few * (np.sqrt(2) if self._overlaps else 1))
        if name != self.task.discrimination.name:
            return estimate
        # One more patient of the rarest outcome can move it this far, which no resample shows.
        step = 1 / max(1, self._fewest_patients)
        return Estimate(
            gain, float(np.fmin(estimate.low, gain - step)), float(np.fmax(estimate.high, gain + step))
        )

    @cached_property
    def _first_repeat(self) -> "Predictions":
        rows = np.flatnonzero(self.repeats == 0)
        return self if len(rows) == len(self.y) else self.among(rows, self.n_rows, self.clusters[rows])

    @property
    def _overlaps(self) -> bool:
        return self.corrected and bool(self.splits.any())

    @property
    def _overlapping_splits(self) -> Array | None:
        return self.splits if self._overlaps else None

    @property
    def _fewest_patients(self) -> int:
        outcomes = list(self.task.outcome_groups(self.y).values()) or [np.ones(len(self.y), dtype=bool)]
        return min((len(np.unique(self.clusters[has])) for has in outcomes if has.any()), default=0)

    @cached_property
    def _noise_share(self) -> float:
        measure = self.task.discrimination
        error = np.sqrt(bootstrap_variance(self.resampled[measure.name]))
        lead = (self.values[measure.name] - measure.chance) / max(error, 1e-12)
        return noise_share(lead, self.n_features)

    def _widened(self, name: str, estimate: Estimate) -> Estimate:
        measure, estimate = MEASURES[name], Estimate(*(end - self.optimism.get(name, 0) for end in estimate))
        if self._overlaps and measure.overlap:
            estimate = widened(estimate, np.sqrt(1 + measure.overlap * self._noise_share))
        ends = np.clip([estimate.low, estimate.high], measure.low, measure.high)
        return Estimate(estimate.value, *map(float, ends)) if self.corrected else estimate

    def _measures(self, weights: Array) -> dict[str, Array]:
        return self.task.measures(self.y, self.outputs, self.predicted, weights, self._overlapping_splits)


# By data set and model.
AllPredictions = dict[tuple[str, str], Predictions | Problem]
