"""The summary, the per-row scores, and what the metrics and explainers declare."""

from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.scoring.chunks import Chunk
from tabxai.scoring.scores import Score
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED, UNDEFINED, Problem
from tabxai.stats.intervals import mean_interval
from tabxai.study.findings import Findings
from tabxai.study.series import Series, row_values
from tabxai.study.tables.layout import KEY, table

_COLUMNS = (
    *KEY,
    "n",
    "n_excluded",
    "mean",
    "sd",
    "ci_low",
    "ci_high",
    "chance",
    "unit",
    "method",
    "status",
    "note",
)


def estimate(
    series: Series, values: Array, among: Array | slice = slice(None)
) -> tuple[int, float, float, float]:
    """The count of the rows that have a value, and the mean with its interval, among some rows."""
    count, values, metric = series.sample.count(values, among), values[among], series.metric
    is_share = metric.binary and not series.by_construction
    low, high = mean_interval(values, series.sample.clusters[among], binary=is_share)
    mean = float(np.nanmean(values)) if count else np.nan
    return (
        count,
        mean,
        float(np.maximum(low, min(metric.low, mean))),
        float(np.minimum(high, max(metric.high, mean))),
    )


def mean_and_sd(score: Score, metric: Metric, options: MetricOptions) -> tuple[float, float]:
    """Of the defined rows. The SD is over all elements, where a row has several."""
    values = row_values(score)
    elements, ddof = (
        score.values[np.isfinite(score.values)],
        0 if options.population_sd and metric.population_sd else 1,
    )
    return float(np.nanmean(values)), float(elements.std(ddof=ddof)) if elements.size > ddof else np.nan


def summary_table(findings: Findings) -> pd.DataFrame:
    options = findings.settings.metric_options
    return table(((*series.key, *_figures(series, options)) for series in findings.series), _COLUMNS)


def scores_table(findings: Findings) -> pd.DataFrame:
    scored = [series for series in findings.series if isinstance(series.result, Score)]
    if not scored:
        return table([], (*KEY, "repeat", "fold", "row", "predicted", "value"))
    owner = np.repeat(np.arange(len(scored)), [len(series.values) for series in scored])
    keys = table([series.key for series in scored], KEY).iloc[owner].reset_index(drop=True)
    samples = [series.sample for series in scored]
    return keys.assign(
        repeat=np.concatenate([sample.repeat for sample in samples]).astype(np.int64),
        fold=np.concatenate([sample.fold for sample in samples]).astype(np.int64),
        row=np.concatenate(
            [sample.cohort.dataset.row_numbers[sample.positions] for sample in samples]
        ).astype(np.int64),
        predicted=pd.array(np.concatenate([sample.predicted for sample in samples]), dtype="str"),
        value=np.concatenate([series.values for series in scored]),
    )


def metrics_table(findings: Findings) -> pd.DataFrame:
    """A metric that nothing was scored on stands with no kind."""
    used = {(series.metric.name, series.kind): series.metric for series in findings.series if series.kind}
    names = {name for name, _ in used}
    used |= {
        (series.metric.name, ""): series.metric
        for series in findings.series
        if series.metric.name not in names
    }
    order = list(dict.fromkeys(metric.name for metric in findings.settings.metrics))
    rows = [
        (name, kind, metric.question, metric.better, metric.low, metric.high, metric.binary, metric.headline)
        for (name, kind), metric in sorted(used.items(), key=lambda item: order.index(item[0][0]))
    ]
    return table(rows, ("metric", "kind", "question", "better", "low", "high", "binary", "headline"))


def explainers_table(findings: Findings) -> pd.DataFrame:
    wholes = findings.outcome.wholes
    kinds = {
        cell.entrant.name: whole.passes["original"].kind
        for (_, cell), whole in wholes.items()
        if isinstance(whole, Chunk)
    }
    entrants = {cell.entrant.name: cell.entrant for cell in findings.cells}
    rows = [
        (
            name,
            kinds.get(name, ""),
            entrant.family,
            entrant.is_control,
            getattr(entrant.given, "summary", "the user's own"),
        )
        for name, entrant in entrants.items()
    ]
    return table(rows, ("explainer", "kind", "family", "control", "description"))


def _figures(series: Series, options: MetricOptions) -> tuple[Any, ...]:
    result, nothing = series.result, (np.nan,) * 5
    if isinstance(result, Problem):
        return 0, 0, *nothing, "", "", result.status, result.note
    if not series.is_scored:
        return (
            0,
            series.sample.n_rows,
            *nothing,
            series.unit,
            series.method,
            UNDEFINED,
            f"No row has a value. {_why_excluded(series)}".strip(),
        )
    defined = np.isfinite(series.values)
    count, _, low, high = estimate(series, series.values)
    mean, sd = mean_and_sd(result, series.metric, options)
    chances = np.empty(0) if result.chance is None else result.chance[defined & np.isfinite(result.chance)]
    chance = float(chances.mean()) if len(chances) else np.nan
    status = BY_CONSTRUCTION if series.by_construction else MEASURED
    note = " ".join(_notes(series, series.sample.n_rows - count))
    return (
        count,
        series.sample.n_rows - count,
        mean,
        sd,
        low,
        high,
        chance,
        series.unit,
        series.method,
        status,
        note,
    )


def _notes(series: Series, n_excluded: int) -> list[str]:
    notes = []
    if series.by_construction:
        notes.append(
            "The method cannot fail this metric, but for rounding, so the figure is no evidence for it."
        )
    if n_excluded:
        notes.append(
            f"{n_excluded:,} of {series.sample.n_rows:,} rows have no value. {_why_excluded(series)}".strip()
        )
    if series.other is not None and series.other.model != series.cell.model:
        notes.append(f"The two explain different models ({series.cell.model} and {series.other.model}).")
    if series.share_at_cap:
        notes.append(f"{series.share_at_cap:.0%} of the rows are at the most features that it may name.")
    return notes


def _why_excluded(series: Series) -> str:
    if "perturbed" in series.metric.needs:
        return "A row that the noise did not change is not counted."
    if series.other is not None:
        return "A row is not counted where the comparison is undefined, or the two explain different classes."
    return ""
