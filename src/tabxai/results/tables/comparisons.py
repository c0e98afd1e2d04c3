"""Paired differences: between explainers, and with and without feature selection."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from tabxai.results.analysis import Analysis
from tabxai.results.grouping import grouped
from tabxai.results.records import DifferenceRow, ScoreKey, SelectedRow, SelectionRow
from tabxai.results.scores import MetricScores
from tabxai.stats.intervals import holm
from tabxai.study.validation.predictions import Predictions

_ROUNDING = 1e-9  # relative to the scores: smaller gaps are rounding between two exact methods


def difference_rows(analysis: Analysis) -> Iterator[DifferenceRow]:
    """Like with like: one data set, model, metric, setting, unit and kind of explanation, on the same rows.

    `verdicts.winner` fills in `better`.
    """
    alike: dict[tuple[ScoreKey, str, str], list[MetricScores]] = {}
    for scores in analysis.scored:
        if not scores.key.versus:
            alike.setdefault((scores.key._replace(explainer=""), scores.unit, scores.kind), []).append(scores)
    rows = [
        row
        for group in alike.values()
        for first, second in combinations(group, 2)
        if not first.experiment.explainer.is_control and (row := _difference(first, second))
    ]
    adjusted: dict[ScoreKey, float] = {}
    for family in grouped(rows, "dataset", "model").values():
        adjusted.update(
            zip((row.key for row in family), holm(np.array([row.p for row in family])), strict=True)
        )
    return (replace(row, p_holm=adjusted[row.key]) for row in rows)


def _difference(first: MetricScores, second: MetricScores) -> DifferenceRow | None:
    if (tested := first.difference_from(second, _ROUNDING)) is None:
        return None
    key, count = (
        first.key._replace(versus=second.key.explainer),
        first.sample.count(first.values - second.values),
    )
    return DifferenceRow(*key, first.unit, count, *tested[0], tested[1])


def selected_rows(analysis: Analysis) -> Iterator[SelectedRow]:
    for cohort in (cohort for cohort in analysis.cohorts if cohort.selected_from):
        counts = Counter(name for split in cohort.splits for name in split.schema.names)
        for name in cohort.dataset.schema.names:
            yield SelectedRow(cohort.selected_from, name, counts[name] / len(cohort.splits))


def selection_rows(analysis: Analysis) -> Iterator[SelectionRow]:
    by_key = {scores.key: scores for scores in analysis.scored}
    for cohort in (cohort for cohort in analysis.cohorts if cohort.selected_from):
        for model in analysis.study.config.models:
            before, after = (
                analysis.predictions[name, model] for name in (cohort.selected_from, cohort.name)
            )
            if isinstance(before, Predictions) and isinstance(after, Predictions):
                yield from _on_performance(cohort.selected_from, model, before, after)
        for key, scores in by_key.items():
            if key.dataset == cohort.selected_from and (
                other := by_key.get(key._replace(dataset=cohort.name))
            ):
                yield from _on_metric(scores, other)


def _on_performance(
    dataset: str, model: str, before: Predictions, after: Predictions
) -> Iterator[SelectionRow]:
    for name in before.values:
        yield SelectionRow(
            dataset,
            model,
            "",
            "",
            name,
            "",
            before.n_described,
            before.reported(name),
            after.reported(name),
            *after.gain_over(before, name),
        )


def _on_metric(before: MetricScores, after: MetricScores) -> Iterator[SelectionRow]:
    if (tested := after.difference_from(before)) is not None:
        gains = after.values - before.values
        means = (side.values[np.isfinite(gains)].mean() for side in (before, after))
        yield SelectionRow(*before.key, before.sample.count(gains), next(means), next(means), *tested[0])
