"""Global inspection: each method's importance of each feature, EBM's shapes, and face validity."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.schema import Column
from tabxai.results.analysis import Analysis
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import FaceValidityRow, ImportanceRow, InteractionRow, ShapeRow
from tabxai.scoring.chunks import Chunk
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import Experiment
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Multiclass

_CLEAR_DIRECTION = 0.3  # Spearman's correlation of a feature's values with its attributions


def importance_rows(analysis: Analysis) -> Iterator[ImportanceRow]:
    for cohort in analysis.cohorts:
        by_method: dict[tuple[str, str], list[pd.DataFrame]] = {}
        for split in cohort.splits:
            for model, frame in _of_split(analysis, split):
                for method, of_method in frame.groupby("method", sort=False):
                    by_method.setdefault((model, str(method)), []).append(of_method.set_index("feature"))
        for key, splits in by_method.items():
            if len(splits) < len(cohort.explained_splits):  # a method that failed in one split is left out
                continue
            for label in distinct(label for split in splits for label in split["class"].unique()):
                parts = [part for split in splits if len(part := split[split["class"] == label])]
                weights = [part["n"].iloc[0] for part in parts]
                if not label or sum(weights) >= analysis.study.config.min_cell:
                    yield from (
                        replace(ImportanceRow(cohort.name, *key, *cells), class_=label)
                        for cells in _pooled(parts, weights)
                    )


def _attributions(analysis: Analysis, split: DataSplit) -> Iterator[tuple[Experiment, Chunk, Attributions]]:
    for experiment, chunk in analysis.chunks(split):
        if not experiment.explainer.is_control and isinstance(chunk.passes["original"], Attributions):
            yield experiment, chunk, chunk.passes["original"]


def _of_split(analysis: Analysis, split: DataSplit) -> Iterator[tuple[str, pd.DataFrame]]:
    for experiment, _, explanation in _attributions(analysis, split):
        is_by_class = len(explanation.labels) > 2 and analysis.study.profile.corrected_statistics
        parts = explanation._by_class() if is_by_class else {"": explanation}
        sizes = pd.concat([_mean_sizes(part, str(label)) for label, part in parts.items()])
        yield experiment.model, sizes.assign(method=experiment.explainer.key)
    for model in analysis.study.config.models:
        inspection = analysis.inspection(split, model)
        if inspection and inspection.importance:
            yield (
                model,
                pd.DataFrame(inspection.importance).assign(**{"class": "", "n": len(split.explained)}),
            )


def _mean_sizes(explanation: Attributions, label: str) -> pd.DataFrame:
    sizes = pd.DataFrame(np.abs(explanation.values))
    columns = {"feature": explanation.features, "importance": sizes.mean(), "sd": sizes.std()}
    return pd.DataFrame({**columns, "unit": explanation.unit, "class": label, "n": len(explanation)})


def _pooled(splits: list[pd.DataFrame], weights: list[int]) -> Iterator[tuple[Any, ...]]:
    """Importance averaged over the splits, in which an absent feature counts 0.

    With several splits, the SD and the rank's range are between splits, which share most of their rows.
    """
    values = pd.concat([split["importance"] for split in splits], axis=1, sort=False).fillna(0.0)
    pooled = pd.DataFrame(
        {
            "importance": values @ (np.array(weights) / sum(weights)),
            "sd": splits[0]["sd"] if len(splits) == 1 else values.std(axis=1),
        }
    )
    pooled["unit"] = splits[0]["unit"].iloc[0]
    pooled["rank"] = pooled["importance"].rank(ascending=False, method="min")
    pooled["low"] = pooled["high"] = np.nan
    if len(splits) > 1:
        best, worst = (values.rank(ascending=False, method=tie).to_numpy() for tie in ("min", "max"))
        pooled["low"] = np.minimum(np.quantile(best, 0.025, axis=1, method="lower"), pooled["rank"])
        pooled["high"] = np.maximum(np.quantile(worst, 0.975, axis=1, method="higher"), pooled["rank"])
    return pooled.sort_values("rank", kind="stable").itertuples()


def shape_rows(analysis: Analysis) -> Iterator[ShapeRow]:
    for split in (cohort.explained_splits[0] for cohort in analysis.cohorts):
        for model in analysis.study.config.models:
            inspection = analysis.inspection(split, model)
            for point in inspection.shapes if inspection else ():
                feature, of_class, label = (
                    str(point.get(name, "")) for name in ("feature", "class", "label")
                )
                figures = (point[name] for name in ("low", "high", "score", "sd"))
                yield ShapeRow(split.name, model, feature, of_class, label, *figures)


def interaction_rows(analysis: Analysis) -> Iterator[InteractionRow]:
    for split in (cohort.explained_splits[0] for cohort in analysis.cohorts):
        for model in analysis.choice.focal:
            if inspection := analysis.inspection(split, model):
                yield from (
                    InteractionRow(split.name, model, **pair)
                    for pair in inspection.pairs
                    if not pair["class_"] or pair["n"] >= analysis.study.config.min_cell
                )


def face_validity_rows(analysis: Analysis, importance: list[ImportanceRow]) -> Iterator[FaceValidityRow]:
    for cohort in analysis.cohorts:
        known = {column.name: column for column in cohort.dataset.schema.features.columns if column.expected}
        signed = _signed(analysis, cohort)
        overall = (row for row in importance if row.dataset == cohort.name and not row.class_)
        for (model, method), ranked in grouped(overall, "model", "method").items():
            for row in (row for row in ranked if row.feature in known):
                expected = known[row.feature].expected
                direction = _direction(known[row.feature], signed.get((model, method), []))
                is_relevant = row.importance > 0 and row.rank <= (len(ranked) + 1) // 2
                agrees = is_relevant if expected == "relevant" else direction == expected
                verdict = "" if expected != "relevant" and not direction else "yes" if agrees else "no"
                yield FaceValidityRow(
                    cohort.name, model, method, row.feature, expected, row.rank, direction, verdict
                )


def _signed(analysis: Analysis, cohort: Cohort) -> dict[tuple[Any, Any], list[Attributions]]:
    """The signed attributions by model and explainer. None for multiclass outcomes, where rows explain
    different classes.
    """
    signed: dict[tuple[Any, Any], list[Attributions]] = {}
    for split in () if isinstance(cohort.dataset.task, Multiclass) else cohort.splits:
        for experiment, chunk, explanation in _attributions(analysis, split):
            if "signs" in chunk.capabilities.gives and explanation._is_by_feature:
                signed.setdefault((experiment.model, experiment.explainer.key), []).append(explanation)
    return signed


def _direction(column: Column, explanations: list[Attributions]) -> str:
    located = [
        (batch, batch.features.index(column.name)) for batch in explanations if column.name in batch.features
    ]
    if not located or len(column.categories) > 2:
        return ""
    pairs = pd.DataFrame(
        np.concatenate(
            [
                np.column_stack([batch.rows[:, batch._column_of(feature)], batch.values[:, feature]])
                for batch, feature in located
            ]
        )
    )
    correlation = pairs.corr(method="spearman").to_numpy()[0, 1]
    return "up" if correlation >= _CLEAR_DIRECTION else "down" if correlation <= -_CLEAR_DIRECTION else "none"
