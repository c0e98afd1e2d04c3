"""Global views: each method's importance of each feature, EBM's shapes, and face validity."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.schema import Column
from tabxai.scoring.chunks import Chunk
from tabxai.study.findings import Findings
from tabxai.study.parts import Cohort, Part
from tabxai.study.tables.layout import table
from tabxai.study.views import Views

_CLEAR_DIRECTION = 0.3  # Spearman's correlation of a feature's values with its attributions


def importance_table(findings: Findings) -> pd.DataFrame:
    rows = []
    for cohort in findings.cohorts:
        by_method: dict[tuple[str, str], list[pd.DataFrame]] = {}
        for part in cohort.parts:
            for model, frame in _of_split(findings, part):
                for method, found in frame.groupby("method", sort=False):
                    by_method.setdefault((model, str(method)), []).append(found.set_index("feature"))
        # A method that failed in one split is left out, as its cell is.
        weights = [len(part.explained) for part in cohort.parts if len(part.explained)]
        whole = {key: splits for key, splits in by_method.items() if len(splits) == len(weights)}
        rows += [
            (cohort.name, *key, *row) for key, splits in whole.items() for row in _pooled(splits, weights)
        ]
    figures = ("importance", "sd", "unit", "rank", "rank_low", "rank_high")
    return table(rows, ("dataset", "model", "method", "feature", *figures))


def _attributions(findings: Findings, part: Part) -> Iterator[tuple[Any, Chunk, Attributions]]:
    for cell in findings.cells:
        whole = findings.outcome.wholes.get((part, cell))
        if (
            isinstance(whole, Chunk)
            and not cell.entrant.is_control
            and isinstance(whole.passes["original"], Attributions)
        ):
            yield cell, whole, whole.passes["original"]


def _of_split(findings: Findings, part: Part) -> Iterator[tuple[str, pd.DataFrame]]:
    for cell, _, explanation in _attributions(findings, part):
        sizes = pd.DataFrame(np.abs(explanation.values))
        columns = {"feature": explanation.features, "importance": sizes.mean(), "sd": sizes.std()}
        yield cell.model, pd.DataFrame({"method": cell.entrant.key, **columns, "unit": explanation.unit})
    for model in findings.settings.models:
        views = findings.outcome.views.get((part, model))
        if isinstance(views, Views) and views.importance:
            yield model, pd.DataFrame(views.importance)


def _pooled(splits: list[pd.DataFrame], weights: list[int]) -> Iterator[tuple[Any, ...]]:
    """Over several splits, the SD and the rank's interval are between splits. An absent feature counts 0."""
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


def shapes_table(findings: Findings) -> pd.DataFrame:
    rows = []
    for part in (next(part for part in cohort.parts if len(part.explained)) for cohort in findings.cohorts):
        for model in findings.settings.models:
            views = findings.outcome.views.get((part, model))
            for point in views.shapes if isinstance(views, Views) else ():
                texts = (str(point.get(name, "")) for name in ("feature", "class", "label"))
                rows.append(
                    (part.name, model, *texts, *(point[name] for name in ("low", "high", "score", "sd")))
                )
    return table(rows, ("dataset", "model", "feature", "class", "label", "low", "high", "score", "sd"))


def face_validity_table(findings: Findings, importance: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for cohort in findings.cohorts:
        known = {column.name: column for column in cohort.dataset.schema.columns if column.expected}
        signed = _signed(findings, cohort)
        for (model, method), ranked in importance[importance["dataset"] == cohort.name].groupby(
            ["model", "method"], sort=False
        ):
            for row in ranked[ranked["feature"].isin(list(known))].itertuples():
                column = known[row.feature]
                direction = _direction(column, signed.get((model, method), []))
                is_relevant = row.importance > 0 and row.rank <= (len(ranked) + 1) // 2
                agrees = is_relevant if column.expected == "relevant" else direction == column.expected
                verdict = "" if column.expected != "relevant" and not direction else "yes" if agrees else "no"
                rows.append(
                    (cohort.name, model, method, row.feature, column.expected, row.rank, direction, verdict)
                )
    return table(rows, ("dataset", "model", "method", "feature", "expected", "rank", "direction", "agrees"))


def _signed(findings: Findings, cohort: Cohort) -> dict[tuple[Any, Any], list[Attributions]]:
    """Of several classes, each row explains another one, so a feature has no single direction."""
    signed: dict[tuple[Any, Any], list[Attributions]] = {}
    for part in cohort.parts if cohort.dataset.task.kind != "multiclass" else ():
        for cell, whole, explanation in _attributions(findings, part):
            if "signs" in whole.traits.gives and not explanation.terms:
                signed.setdefault((cell.model, cell.entrant.key), []).append(explanation)
    return signed


def _direction(column: Column, explanations: list[Attributions]) -> str:
    found = [
        (batch, batch.features.index(column.name)) for batch in explanations if column.name in batch.features
    ]
    if not found or len(column.categories) > 2:
        return ""
    pairs = pd.DataFrame(
        np.concatenate([np.column_stack([batch.rows[:, at], batch.values[:, at]]) for batch, at in found])
    )
    correlation = pairs.corr(method="spearman").to_numpy()[0, 1]
    return "up" if correlation >= _CLEAR_DIRECTION else "down" if correlation <= -_CLEAR_DIRECTION else "none"
