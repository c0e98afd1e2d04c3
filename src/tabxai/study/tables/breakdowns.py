"""Each metric by predicted class, subgroup, split and level of noise."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabxai.stats.intervals import gap_interval
from tabxai.study.findings import Findings
from tabxai.study.parts import noises
from tabxai.study.predictions import Predictions
from tabxai.study.series import Series, row_values
from tabxai.study.tables.layout import KEY, table
from tabxai.study.tables.summary import estimate

_ESTIMATE = ("n", "mean", "ci_low", "ci_high")
_SMALL_GROUP = 30  # patients


def by_class_table(findings: Findings) -> pd.DataFrame:
    rows = [
        (*series.key, label, *estimate(series, series.values, series.sample.predicted == label))
        for series in findings.scored
        for label in sorted(set(series.sample.predicted) - {""})
    ]
    return table(rows, (*KEY, "predicted", *_ESTIMATE))


def subgroup_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    groups, gaps = [], []
    for series in findings.scored:
        for column, labels in series.sample.cohort.dataset.subgroups.items():
            found = dict(_by_group(series, labels))
            groups += [(*series.key, column, label, *figures) for label, figures in found.items()]
            gaps += [(*series.key, column, *gap) for gap in _gap(found)]
    return {
        "subgroups": table(groups, (*KEY, "column", "group", *_ESTIMATE, "small")),
        "gaps": table(gaps, (*KEY, "column", "highest", "lowest", "gap", "ci_low", "ci_high", "small")),
    }


def _gap(found: dict[str, tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Between the groups that are not small. Small ones are often extreme by chance, so their gap gets no interval."""
    large = [label for label, figures in found.items() if not figures[4]]
    labels = large if len(large) > 1 else [label for label, figures in found.items() if figures[0]]
    if len(labels) > 1:
        lowest, *_, highest = sorted(labels, key=lambda label: found[label][1])
        top, bottom = found[highest][1:4], found[lowest][1:4]
        interval = (
            gap_interval(top, bottom, math.comb(len(labels), 2)) if labels is large else (np.nan, np.nan)
        )
        yield highest, lowest, top[0] - bottom[0], *interval, labels is not large


def _by_group(series: Series, labels: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    sampled = np.asarray(labels)[series.sample.positions]
    for label in sorted(set(labels), key=_natural):
        among = sampled == label
        n_patients = len(np.unique(series.sample.clusters[among & np.isfinite(series.values)]))
        yield str(label), (*estimate(series, series.values, among), n_patients < _SMALL_GROUP)


def _natural(label: str) -> tuple[float, str]:
    """Ranges such as "9 to 45" and "45 to 100" sort by their first number."""
    for word in label.split():
        try:
            return float(word.replace(",", "")), label
        except ValueError:
            continue
    return np.inf, label


def folds_table(findings: Findings) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for cohort in findings.cohorts:
        for model in findings.settings.models:
            for part in cohort.parts:
                found = Predictions.of(cohort, (part,), model, findings.workshop)
                if isinstance(found, Predictions):
                    split = (part.split.repeat, part.split.fold, len(found.y))
                    rows += [
                        (cohort.name, model, "", "", name, "", *split, value)
                        for name, value in found.values.items()
                    ]
    for series in findings.scored:
        scores = (
            pd.Series(series.values)
            .groupby([series.sample.repeat, series.sample.fold])
            .agg(["count", "mean"])
        )
        rows += [(*series.key, *split, count, mean) for split, count, mean in scores.itertuples()]
    return table(rows, (*KEY, "repeat", "fold", "n", "mean"))


def sweep_table(findings: Findings) -> pd.DataFrame:
    ordered = sorted(noises(findings.settings).items(), key=lambda item: (item[1].kind, item[1].level))
    rows = [
        (*series.key, noise.kind, noise.level, *estimate(series, row_values(series.under_noise[name])))
        for series in findings.series
        for name, noise in ordered
        if name in series.under_noise
    ]
    return table(rows, (*KEY, "noise", "level", *_ESTIMATE), level="float64")
