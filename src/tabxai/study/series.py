"""Each row of the summary with the per-row scores behind it, pooled over a data set's splits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.metrics.base import Metric
from tabxai.scoring.applicability import Traits, applicable
from tabxai.scoring.chunks import Chunk, metrics_for, score_alone, score_pair, score_under
from tabxai.scoring.scene import Scene
from tabxai.scoring.scores import Score, Scores, join
from tabxai.scoring.status import NOT_APPLICABLE, Problem
from tabxai.study.cells import Cell, plan_pairs
from tabxai.study.explaining import Outcome
from tabxai.study.parts import Cohort, Part
from tabxai.study.settings import Settings


class SeriesKey(NamedTuple):
    dataset: str
    model: str
    explainer: str
    versus: str
    metric: str
    setting: str


@dataclass(frozen=True, eq=False)
class Sample:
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
class Series:
    key: SeriesKey
    cell: Cell
    metric: Metric
    sample: Sample
    result: Score | Problem
    kind: str = ""  # of the explanation
    unit: str = ""
    method: str = ""
    cap: int | None = None  # the most features that the explainer may name
    by_construction: bool = False
    other: Cell | None = None
    under_noise: dict[str, Score] = field(default_factory=dict)

    @cached_property
    def values(self) -> Array:
        """One per row of the sample, NaN where it is undefined."""
        assert isinstance(self.result, Score)
        return row_values(self.result)

    @property
    def share_at_cap(self) -> float:
        """Of a count of features, the share of rows in which it is only the explainer's setting."""
        if self.cap is None or self.key.metric != "simplicity":
            return 0.0
        return float((self.values[np.isfinite(self.values)] >= self.cap).mean())

    @property
    def is_scored(self) -> bool:
        return isinstance(self.result, Score) and not np.isnan(self.values).all()


def row_values(score: Score) -> Array:
    if score.values.ndim == 1:
        return score.values
    return ratio(np.nansum(score.values, axis=1), np.isfinite(score.values).sum(axis=1))


def collect_series(settings: Settings, cohort: Cohort, cells: list[Cell], outcome: Outcome) -> list[Series]:
    collector = _Collector(settings, cohort, outcome)
    found = [series for cell in cells for series in collector.alone(cell)]
    found += [series for pair in plan_pairs(cells) for series in collector.paired(*pair)]
    paired = {(series.cell, series.key.metric) for series in found}
    paired |= {
        (cell, series.key.metric) for series in found if series.other for cell in (series.cell, series.other)
    }
    found += [
        series
        for cell in cells
        for series in collector.unpaired(cell)
        if (cell, series.key.metric) not in paired
    ]
    # A metric that applies to no explainer of the run is noise in the table, unless it was asked for.
    applied = {series.key.metric for series in found if not _is_inapplicable(series.result)}
    is_wanted = {
        metric.name: "metrics" in settings.named or metric.name in applied for metric in settings.metrics
    }
    cell_order, metric_order = ({item: at for at, item in enumerate(items)} for items in (cells, is_wanted))
    kept = [series for series in found if is_wanted[series.key.metric] or not applied]
    return sorted(kept, key=lambda series: (cell_order[series.cell], metric_order[series.key.metric]))


def _is_inapplicable(result: Any) -> bool:
    return isinstance(result, Problem) and result.status == NOT_APPLICABLE


class _Collector:
    def __init__(self, settings: Settings, cohort: Cohort, outcome: Outcome) -> None:
        self._settings, self._cohort, self._outcome = settings, cohort, outcome
        self._parts = [part for part in cohort.parts if len(part.explained)]
        self._samples: dict[str, Sample] = {}

    def alone(self, cell: Cell) -> Iterator[Series]:
        wholes = self._wholes(cell)
        if isinstance(wholes, Problem):
            for expected in self._expected(cell, paired=False):
                yield self._series(cell, None, expected, wholes)
            return
        scenes = self._scenes(cell)
        scored = [score_alone(scene, whole) for scene, whole in zip(scenes, wholes, strict=True)]
        sweep = {
            noise: [score_under(scene, whole, noise) for scene, whole in zip(scenes, wholes, strict=True)]
            for noise in (scenes[0].noisy if self._settings.noise_sweep else ())
        }
        for name, metric in metrics_for(scenes[0], wholes[0].traits).items():
            if isinstance(metric, Problem):
                first = next(entry for entry in self._settings.metrics if entry.name == name)
                yield self._series(cell, None, first, metric, wholes[0])
            elif name in scored[0]:
                under = {
                    noise: join([part[name] for part in parts])
                    for noise, parts in sweep.items()
                    if name in parts[0]
                }
                yield from self._by_setting(
                    cell, None, metric, join([part[name] for part in scored]), wholes[0], under
                )

    def paired(self, cell: Cell, other: Cell) -> Iterator[Series]:
        ours, theirs = self._wholes(cell), self._wholes(other)
        if isinstance(ours, Problem) or isinstance(theirs, Problem):
            problem = next(side for side in (ours, theirs) if isinstance(side, Problem))
            for expected in self._expected(cell, paired=True):
                if expected in self._expected(other, paired=True):
                    yield self._series(cell, other, expected, problem)
            return
        scenes = self._scenes(cell)
        scored = [score_pair(*sides) for sides in zip(scenes, ours, theirs, strict=True)]
        for name, metric in metrics_for(scenes[0], ours[0].traits).items():
            if isinstance(metric, Metric) and name in scored[0]:
                yield from self._by_setting(
                    cell, other, metric, join([part[name] for part in scored]), ours[0], {}
                )

    def unpaired(self, cell: Cell) -> Iterator[Series]:
        """The rows that a cell gets for metrics of pairs if it has no partner."""
        problem = Problem(
            NOT_APPLICABLE, "It needs a second explainer that gives the same, and the run has none."
        )
        return (self._series(cell, None, metric, problem) for metric in self._expected(cell, paired=True))

    def _by_setting(
        self,
        cell: Cell,
        other: Cell | None,
        metric: Metric,
        scores: Scores,
        whole: Chunk,
        under: dict[str, Scores],
    ) -> Iterator[Series]:
        if isinstance(scores, Problem):
            yield self._series(cell, other, metric, scores, whole)
            return
        for setting, score in scores.items():
            series = self._series(cell, other, metric, score, whole, setting)
            series.under_noise.update(
                {noise: found[setting] for noise, found in under.items() if not isinstance(found, Problem)}
            )
            yield series

    def _series(
        self,
        cell: Cell,
        other: Cell | None,
        metric: Metric,
        result: Score | Problem,
        whole: Chunk | None = None,
        setting: str = "",
    ) -> Series:
        settings = [cell.entrant.setting, other.entrant.setting if other else "", setting]
        versus = other.entrant.name if other else ""
        key = SeriesKey(
            self._cohort.name,
            cell.model,
            cell.entrant.name,
            versus,
            metric.name,
            ", ".join(filter(None, settings)),
        )
        if whole is None or isinstance(result, Problem):
            return Series(key, cell, metric, self._sample(cell), result, other=other)
        explanation = whole.passes["original"]
        unit = metric.unit.replace("{unit}", getattr(explanation, "unit", ""))
        return Series(
            key,
            cell,
            metric,
            self._sample(cell),
            result,
            kind=explanation.kind,
            unit="share of the range" if setting == "norm=range" else unit,
            method=explanation.method,
            cap=getattr(explanation, "cap", None),
            by_construction=whole.traits.cannot_fail(metric),
            other=other,
        )

    def _expected(self, cell: Cell, *, paired: bool) -> list[Metric]:
        """The metrics that a cell would have got, had it run."""
        data = self._cohort.dataset
        traits = Traits.of(cell.entrant.explainer(self._parts[0].X_test))
        found = applicable(
            self._settings.metrics,
            traits,
            has_classes=bool(data.task.classes),
            has_truth=data.truth is not None,
        )
        return [
            metric
            for metric in found.values()
            if isinstance(metric, Metric) and ("other" in metric.needs) == paired
        ]

    def _wholes(self, cell: Cell) -> list[Chunk] | Problem:
        """A mean over only the splits that worked would look right and be wrong, so one failure fails the cell."""
        wholes = [self._outcome.wholes[part, cell] for part in self._parts]
        chunks = [whole for whole in wholes if isinstance(whole, Chunk)]
        return (
            chunks
            if len(chunks) == len(wholes)
            else next(whole for whole in wholes if isinstance(whole, Problem))
        )

    def _scenes(self, cell: Cell) -> list[Scene]:
        return [self._outcome.scenes[part, cell.model] for part in self._parts]

    def _sample(self, cell: Cell) -> Sample:
        if cell.model not in self._samples:
            sizes = [len(part.explained) for part in self._parts]
            self._samples[cell.model] = Sample(
                self._cohort,
                np.concatenate([part.positions for part in self._parts]),
                np.repeat([part.split.repeat for part in self._parts], sizes),
                np.repeat([part.split.fold for part in self._parts], sizes),
                np.concatenate([self._predicted(part, cell.model) for part in self._parts]),
            )
        return self._samples[cell.model]

    def _predicted(self, part: Part, model: str) -> Array:
        scene = self._outcome.scenes.get((part, model))
        if scene is None or not scene.task.classes:
            return np.full(len(part.explained), "", dtype=object)
        labels = np.array([str(label) for label in scene.task.classes], dtype=object)
        return labels[scene.task.decide(scene.held_out_outputs[part.explained])]
