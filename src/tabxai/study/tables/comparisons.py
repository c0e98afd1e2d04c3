"""Paired differences: between explainers, and with and without feature selection."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tabxai.stats.intervals import bootstrap_interval, holm, mean_interval, paired_p_value
from tabxai.study.findings import Findings
from tabxai.study.predictions import Predictions
from tabxai.study.series import Series
from tabxai.study.tables.layout import KEY, table

_ROUNDING = 1e-9  # of the scores' size: two exact methods differ by less, and neither is better for it


def differences_table(findings: Findings) -> pd.DataFrame:
    """Like with like: one data set, model, metric, setting, unit and kind of explanation, on the same rows."""
    alike: dict[tuple[Any, ...], list[Series]] = {}
    for series in findings.scored:
        if not series.key.versus:
            alike.setdefault((series.key._replace(explainer=""), series.unit, series.kind), []).append(series)
    pairs = [
        pair
        for group in alike.values()
        for pair in combinations(group, 2)
        if not pair[0].cell.entrant.is_control
    ]
    rows = [row for first, second in pairs for row in _difference(first, second)]
    frame = table(rows, (*KEY, "unit", "n", "difference", "ci_low", "ci_high", "p", "p_holm", "better"))
    for _, family in frame.groupby(["dataset", "model"], sort=False):
        frame.loc[family.index, "p_holm"] = holm(family["p"].to_numpy())
    return frame.assign(better=frame["better"].where(frame["p_holm"] < 0.05, ""))


def _difference(first: Series, second: Series) -> Iterator[tuple[Any, ...]]:
    gaps = first.values - second.values
    both = np.isfinite(gaps)
    if not both.any():
        return
    gaps, clusters = gaps[both], first.sample.clusters[both]
    gaps[np.abs(gaps) <= _ROUNDING * np.abs(first.values[both]).max()] = 0
    ahead = first if (gaps.mean() > 0) == (first.metric.better == "high") else second
    key = first.key._replace(versus=second.key.explainer)
    figures = (
        first.sample.count(first.values - second.values),
        gaps.mean(),
        *mean_interval(gaps, clusters),
        paired_p_value(gaps, clusters),
        np.nan,
    )
    can_win = not ahead.by_construction and not ahead.cell.entrant.is_control
    yield *key, first.unit, *figures, ahead.key.explainer if can_win else ""


def selection_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    chosen, effects = [], []
    by_key = {series.key: series for series in findings.scored}
    for cohort in (cohort for cohort in findings.cohorts if cohort.selected_from):
        counts = Counter(name for part in cohort.parts for name in part.schema.names)
        chosen += [
            (cohort.selected_from, name, counts[name] / len(cohort.parts))
            for name in cohort.dataset.schema.names
        ]
        for model in findings.settings.models:
            before, after = (
                findings.predictions[name, model] for name in (cohort.selected_from, cohort.name)
            )
            if isinstance(before, Predictions) and isinstance(after, Predictions):
                effects += [
                    (cohort.selected_from, model, "", "", *row) for row in _on_performance(before, after)
                ]
        for key, series in by_key.items():
            if key.dataset == cohort.selected_from and (
                other := by_key.get(key._replace(dataset=cohort.name))
            ):
                effects += [(*key, *row) for row in _on_metric(series, other)]
    return {
        "selected": table(chosen, ("dataset", "feature", "share")),
        "selection": table(
            effects, (*KEY, "n", "all_features", "selected", "difference", "ci_low", "ci_high")
        ),
    }


def _on_performance(before: Predictions, after: Predictions) -> Iterator[tuple[Any, ...]]:
    for name, value in before.values.items():
        gain = after.values[name] - value
        interval = bootstrap_interval(gain, after.resampled[name] - before.resampled[name])
        yield name, "", before.n_rows, value, after.values[name], gain, *interval


def _on_metric(before: Series, after: Series) -> Iterator[tuple[Any, ...]]:
    gains = after.values - before.values
    both = np.isfinite(gains)
    if both.any():
        means = (before.values[both].mean(), after.values[both].mean(), gains[both].mean())
        yield before.sample.count(gains), *means, *mean_interval(gains, before.sample.clusters)
