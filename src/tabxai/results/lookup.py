"""Finding a table or an explanation in a run by the user's words."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError, listed, unknown
from tabxai.core.explanations.base import Explanation
from tabxai.metrics.registry import SHORT_NAMES
from tabxai.results.answer import selection, small_model
from tabxai.results.answer.summary import findings
from tabxai.results.answer.transport import transport_words
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct
from tabxai.results.records import PerformanceRow
from tabxai.results.run import RUN, SELECTION, SMALL_MODEL, Explained, Run


def find_table(run: Run, name: str) -> pd.DataFrame:
    if name in run.tables:
        return run.tables[name].copy()
    if run.kind != RUN:
        raise unknown("table", name, run.tables, where=f"this {run.kind}")
    summary = run.tables["summary"]
    rows = summary[summary["metric"].isin(SHORT_NAMES.get(name, [name]))]
    if rows.empty and name in ("claims", "group_claims", "pair_claims", "stability"):
        why = "A validation refits nothing." if run.validates else conclusions(run)[0]
        raise InputError(f"This run has no table {name!r}. {why}")
    if rows.empty:
        raise unknown("table or metric", name, [*summary["metric"].unique(), *run.tables], where="this run")
    return rows.reset_index(drop=True)


def conclusions(run: Run) -> list[str]:
    """The sentences to quote. With several data sets or leading models, each begins with the names of its
    own.
    """
    if run.kind in (SMALL_MODEL, SELECTION):
        answer = small_model if run.kind == SMALL_MODEL else selection
        return [*answer.findings(run.facts, run.tables), *answer.cautions(run.facts, run.tables)]
    if run.kind != RUN:
        return []
    pairs = [
        (results, model)
        for results in (DatasetResults(run, facts) for facts in run.datasets)
        for model in results.leading
    ]
    return [
        f"{results.name}, {model}: {sentence}" if len(pairs) > 1 else sentence
        for results, model in pairs
        for sentence in _sentences(results, model)
    ]


def _sentences(results: DatasetResults, model: str) -> list[str]:
    if results.run.validates:
        return list(findings(results, model).values())
    elsewhere = filter(None, [transport_words(results, model)])
    return [
        *results.conclusions(model, "features", "groups", "patients"),
        *elsewhere,
        *results.conclusions(model, "method", "details"),
    ]


def labelled(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Give a table that is about single rows the labels of the rows that went in."""
    if "row" not in table:
        return table
    if run.row_labels is None:
        return table.set_axis(unknown_labels(table["row"]))
    keys = ["dataset", "row"]
    places = pd.MultiIndex.from_frame(run.tables["rows"][keys]).get_indexer(
        pd.MultiIndex.from_frame(table[keys])
    )
    return table.set_axis(run.row_labels[places])


def unknown_labels(numbers: Iterable[int]) -> pd.Index:
    """Labels such as "row 3", where the real ones were not stored. Plain numbers could be joined to the wrong
    patients.
    """
    return pd.Index([f"row {number}" for number in numbers])


def find_explanation(run: Run, wanted: Mapping[str, Any], pass_name: str) -> Explanation:
    records = list(run.explained)
    if not records:
        raise InputError(f"This {run.kind} holds no explanations.")
    for field, value in wanted.items():
        present = distinct(getattr(record, field) for record in records)
        if (
            value is None
            and field == "model"
            and (leading := _recommended(run, records[0].dataset)) in present
        ):
            value = leading
        if value is None and len(present) > 1 and not (field == "fold" and _can_join(records)):
            raise InputError(
                f"There are several explanations of {wanted['explainer']}. Give {field}= one of {listed(present)}."
            )
        if value is not None and value not in present:
            raise unknown(field, value, present, where="this run's explanations")
        records = [record for record in records if value is None or getattr(record, field) == value]
    if pass_name not in records[0].passes:
        raise InputError(
            f"{wanted['explainer']} did not explain the perturbed rows: no metric of robustness ran for it."
        )
    first, *others = (record.passes[pass_name] for record in records)
    return first._concatenate([first, *others]) if others else first


def _recommended(run: Run, dataset: str) -> str:
    return next(row.model for row in run.rows(PerformanceRow) if row.dataset == dataset and row.recommended)


def _can_join(records: list[Explained]) -> bool:
    """Whether the folds' explanations have the same columns. They differ if folds selected other features or
    terms.
    """
    batches = [record.passes["original"] for record in records]
    return len({(batch.features, batch.labels, getattr(batch, "unit", "")) for batch in batches}) == 1
