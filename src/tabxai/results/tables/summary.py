"""The summary, the per-row scores, and what the metrics and explainers declare."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.results.analysis import Analysis
from tabxai.results.records import ExplainerRow, KeyedRow, MetricRow, ScoreRow, SummaryRow
from tabxai.results.scores import MetricScores, row_values
from tabxai.scoring.chunks import Chunk
from tabxai.scoring.scores import Score
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED, UNDEFINED, Problem


def mean_estimate(
    scores: MetricScores, values: Array, among: Array | slice = slice(None)
) -> tuple[int, float, float, float]:
    """The count of the rows that have a value, and the mean with its interval, among some rows."""
    count, metric = scores.sample.count(values, among), scores.metric
    low, high = scores.interval(values, among)
    mean = float(np.nanmean(values[among])) if count else np.nan
    return (
        count,
        mean,
        float(np.maximum(low, min(metric.low, mean))),
        float(np.minimum(high, max(metric.high, mean))),
    )


def mean_and_sd(score: Score, metric: Metric, options: MetricOptions) -> tuple[float, float]:
    """The mean and SD over the rows that have a value. Where a row has several elements, the SD is over all
    of them.
    """
    values = row_values(score)
    elements, ddof = (
        score.values[np.isfinite(score.values)],
        0 if options.population_sd and metric.population_sd else 1,
    )
    return float(np.nanmean(values)), float(elements.std(ddof=ddof)) if elements.size > ddof else np.nan


def summary_rows(analysis: Analysis) -> list[SummaryRow]:
    return [_summary_row(scores, analysis.study.metric_options) for scores in analysis.scores]


def scores_table(analysis: Analysis) -> pd.DataFrame:
    """The columns of `ScoreRow`, built whole, since there may be millions of rows."""
    scored = [scores for scores in analysis.scores if isinstance(scores.result, Score)]
    if not scored:
        return ScoreRow.to_frame([])
    owner = np.repeat(np.arange(len(scored)), [len(scores.values) for scores in scored])
    keys = KeyedRow.to_frame(KeyedRow(*scores.key) for scores in scored).iloc[owner].reset_index(drop=True)
    samples = [scores.sample for scores in scored]
    return keys.assign(
        repeat=np.concatenate([sample.repeat for sample in samples]).astype(np.int64),
        fold=np.concatenate([sample.fold for sample in samples]).astype(np.int64),
        row=np.concatenate(
            [sample.cohort.dataset.row_numbers[sample.positions] for sample in samples]
        ).astype(np.int64),
        predicted=pd.array(np.concatenate([sample.predicted for sample in samples]), dtype="str"),
        value=np.concatenate([scores.values for scores in scored]),
    )


def metric_rows(analysis: Analysis) -> list[MetricRow]:
    """The metrics' definitions. `kind` is empty for a metric that nothing was scored on."""
    used = {(scores.metric.name, scores.kind): scores.metric for scores in analysis.scores if scores.kind}
    names = {name for name, _ in used}
    used |= {
        (scores.metric.name, ""): scores.metric
        for scores in analysis.scores
        if scores.metric.name not in names
    }
    order = analysis.study.config.metrics
    return [
        MetricRow(
            name,
            kind,
            metric.question,
            metric.better,
            metric.low,
            metric.high,
            metric.binary,
            metric.headline,
        )
        for (name, kind), metric in sorted(used.items(), key=lambda item: order.index(item[0][0]))
    ]


def explainer_rows(analysis: Analysis) -> list[ExplainerRow]:
    kinds = {
        experiment.explainer.name: chunk.passes["original"].kind
        for (_, experiment), chunk in analysis.explanations.items()
        if isinstance(chunk, Chunk)
    }
    explainers = {experiment.explainer.name: experiment.explainer for experiment in analysis.experiments}
    return [
        ExplainerRow(
            name,
            kinds.get(name, ""),
            explainer.family,
            explainer.is_control,
            getattr(explainer.given, "summary", "the user's own"),
        )
        for name, explainer in explainers.items()
    ]


def _summary_row(scores: MetricScores, options: MetricOptions) -> SummaryRow:
    result, n_rows = scores.result, scores.sample.n_rows
    if isinstance(result, Problem):
        return SummaryRow(*scores.key, status=result.status, note=result.note)
    row = SummaryRow(*scores.key, unit=scores.unit, method=scores.method)
    if not scores.is_scored:
        note = f"No row has a value. {_why_excluded(scores)}".strip()
        return replace(row, n_excluded=n_rows, status=UNDEFINED, note=note)
    count, _, low, high = mean_estimate(scores, scores.values)
    mean, sd = mean_and_sd(result, scores.metric, options)
    defined = np.isfinite(scores.values)
    chances = np.empty(0) if result.chance is None else result.chance[defined & np.isfinite(result.chance)]
    return replace(
        row,
        n=count,
        n_excluded=n_rows - count,
        mean=mean,
        sd=sd,
        ci_low=low,
        ci_high=high,
        chance=float(chances.mean()) if len(chances) else np.nan,
        status=BY_CONSTRUCTION if scores.by_construction else MEASURED,
        note=" ".join(_notes(scores, n_rows - count)),
    )


def _notes(scores: MetricScores, n_excluded: int) -> list[str]:
    notes = []
    if scores.by_construction:
        notes.append(
            "The method cannot fail this metric, but for rounding, so the figure is no evidence for it."
        )
    if n_excluded:
        notes.append(
            f"{n_excluded:,} of {scores.sample.n_rows:,} rows have no value. {_why_excluded(scores)}".strip()
        )
    if scores.other is not None and scores.other.model != scores.experiment.model:
        notes.append(
            f"The two explain different models ({scores.experiment.model} and {scores.other.model})."
        )
    if scores.share_at_cap:
        notes.append(f"{scores.share_at_cap:.0%} of the rows are at the most features that it may name.")
    return notes


def _why_excluded(scores: MetricScores) -> str:
    if "perturbed" in scores.metric.needs:
        return "A row that the noise did not change is not counted."
    if scores.other is not None:
        return "A row is not counted where the comparison is undefined, or the two explain different classes."
    return ""
