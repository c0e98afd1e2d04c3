"""A run in the form that documents are made from, and its tables under --min-cell."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.patients import FEWEST_SHOWN
from tabxai.core.schema import Schema
from tabxai.results import records
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import CheckRow, NoteRow, Row, ScoreKey
from tabxai.results.run import HELD_OUT, SMALL_MODEL, Explained, Run
from tabxai.results.sharing import cohort, curves
from tabxai.results.sharing.limit import Limit
from tabxai.results.sharing.paths import settings_without_folders, without_folders

WITHHELD = "(withheld)"

_RULES: dict[type[Row], Callable[[Limit], Iterable[Any]]] = {
    records.CohortRow: cohort.cohort,
    records.SampleRow: cohort.cohort_by_sample,
    records.FollowUpRow: cohort.follow_up,
    records.SubgroupPerformanceRow: cohort.subgroup_performance,
    records.SiteRow: cohort.sites,
    records.UpdateRow: cohort.updates,
    records.CaseMixRow: cohort.case_mix,
    records.SubgroupRow: cohort.subgroups,
    records.GapRow: cohort.gaps,
    records.ByClassRow: cohort.by_class,
    records.ShapeRow: cohort.shapes,
    records.CurveRow: curves.curves,
    records.RiskRow: curves.risks,
    records.NetBenefitRow: curves.net_benefit,
    records.CalibrationRow: curves.calibration,
    records.IncidenceRow: curves.incidence,
}
_KEY = list(ScoreKey._fields)
# For each table, the key columns of a group of lines whose counts add up to a known total.
_PARTS = {
    "by_class": _KEY,
    "subgroups": [*_KEY, "column"],
    "folds": [*_KEY, "repeat"],
    "subgroup_performance": ["dataset", "model", "column"],
}


def shareable(run: Run, *, with_rows: bool = False) -> Run:
    """The run without folder names and small cells. Every document is made from it, so no section checks
    again.

    The manifest's `withheld` gives the limit by data set. A page `with_rows` holds patient data in any case.
    """
    texts = {
        "command": without_folders(run.manifest["command"]),
        "settings": settings_without_folders(run.manifest["settings"]),
    }
    tables = {
        name: table.assign(
            **{text: table[text].map(without_folders) for text in {"note", "fact"} & set(table)}
        )
        for name, table in run.tables.items()
    }
    run = replace(run, manifest={**run.manifest, **texts}, tables=tables)
    asked = run.manifest["settings"].get("min_cell", 0)
    fewest = asked or FEWEST_SHOWN
    if with_rows or fewest <= 1:
        return run
    public = [] if asked else [facts.name for facts in run.datasets if facts.built_in]
    limits = _limits(run, fewest, public)
    # --min-cell has changed the stored tables already, and a second pass would only coarsen the curves again.
    shared = run if run.manifest.get("withheld") else _withheld(run, fewest, public)
    explained = (
        _unnamed(entry, limits[entry.dataset]) if entry.dataset in limits else entry
        for entry in run.explained
    )
    return replace(shared, explained=tuple(explained))


def without_small_cells(run: Run, fewest: int) -> Run:
    """Apply --min-cell to the stored tables.

    Stored means have all their digits, so the line that would reveal a small one is dropped whole. A document
    drops only that line's count.
    """
    if fewest <= 1:
        return run
    tables = dict(run.tables)
    if "subgroups" in tables:
        groups = tables["subgroup_performance"][["dataset", "column", "group", "patients"]]
        tables["subgroups"] = tables["subgroups"].merge(groups.drop_duplicates(), how="left")
    for name in _PARTS.keys() & tables.keys():
        tables[name] = _without_small_parts(tables[name], _PARTS[name], fewest)
    run = _withheld(replace(run, tables=tables), fewest, ())
    note = f"Lines about fewer than {fewest} rows are withheld, and so are those from which they could be worked out."
    return run.with_rows(
        NoteRow, [*run.rows(NoteRow), *(NoteRow.of(facts.name, "", "", note) for facts in run.datasets)]
    )


def _limits(run: Run, fewest: int, public: Collection[str]) -> dict[str, Limit]:
    return {
        facts.name: Limit(fewest, DatasetResults(run, facts))
        for facts in run.datasets
        if facts.name not in public
    }


def _withheld(run: Run, fewest: int, public: Collection[str]) -> Run:
    limits, whole = _limits(run, fewest, public), run
    if public and not limits:
        return run
    for kind, rule in _RULES.items():
        if kind.table in run.tables:
            parts = (
                rule(limits[facts.name]) if facts.name in limits else DatasetResults(whole, facts).rows(kind)
                for facts in run.datasets
            )
            run = run.with_rows(kind, [row for part in parts for row in part])
    run = _as_facts(run, limits, public)
    tables, manifest = dict(run.tables), {**run.manifest, "withheld": dict.fromkeys(limits, fewest)}
    for limit in limits.values():
        tables = {name: _without_rare_lines(table, limit) for name, table in tables.items()}
        # The default threshold is the outcome's share, from which its count follows.
        for name in ("performance", HELD_OUT, "subgroup_performance") if limit.rare_outcomes else ():
            if "threshold" in (table := tables.get(name, pd.DataFrame())):
                tables[name] = table.assign(
                    threshold=table["threshold"].mask(table["dataset"] == limit.results.name)
                )
    if "tree" in tables:
        tables["tree"] = _pruned(tables["tree"], fewest)
    if run.kind == SMALL_MODEL:
        facts = run.manifest["facts"]
        is_rare = any(limit.rare_outcomes for limit in limits.values())
        if is_rare or min(facts["n_events"], facts["n_rows"] - facts["n_events"]) < fewest:
            manifest["facts"] = {**facts, "n_events": None, "threshold": None}
    return replace(run, manifest=manifest, tables=tables)


def _as_facts(run: Run, limits: dict[str, Limit], public: Collection[str]) -> Run:
    """Strip quoted cells and small counts from notes and checks. Drop the notes on a rare outcome or its
    share.
    """
    rare = {name: [repr(outcome) for outcome in limit.rare_outcomes] for name, limit in limits.items()}
    rare = {name: [*outcomes, "prevalence"] for name, outcomes in rare.items() if outcomes}
    notes = [
        row if row.dataset in public else replace(row, note=f"{row.fact} {row.advice}".strip())
        for row in run.rows(NoteRow)
        if not any(outcome in row.fact for outcome in rare.get(row.dataset, ()))
    ]
    checks = [row if row.dataset in public else replace(row, evidence=row.fact) for row in run.rows(CheckRow)]
    return run.with_rows(NoteRow, notes).with_rows(CheckRow, checks)


def _without_rare_lines(table: pd.DataFrame, limit: Limit) -> pd.DataFrame:
    """Drop a table's lines about a rare class or level. Tables of single rows are patient data, and stay
    whole.
    """
    # Of two classes, the rare one is what the study is about.
    classes = list(limit.rare_outcomes) if len(limit.results.facts.classes) > 2 else []
    if "node" in table:
        return table.assign(**{"class": table["class"].mask(table["class"].isin(classes), WITHHELD)})
    if "row" in table or "dataset" not in table:
        return table
    is_rare = table.filter(["class", "predicted"]).isin(classes).any(axis=1)
    if {"feature", "level"} <= set(table) and "patients" not in table:
        pairs, shown = zip(table["feature"], table["level"], strict=True), cohort.shown_levels(limit)
        is_rare |= np.array(
            [bool(level) and (feature, level) not in shown for feature, level in pairs], dtype=bool
        )
    return table[~(is_rare & (table["dataset"] == limit.results.name))].reset_index(drop=True)


def _unnamed(entry: Explained, limit: Limit) -> Explained:
    """Withhold the names of rare levels in the explanations, from which figures take their labels."""
    columns = []
    for column in entry.passes["original"].schema.columns:
        names = (
            level if (column.name, str(level)) in limit.common_levels else WITHHELD
            for level in column.categories
        )
        columns.append(replace(column, categories=tuple(names)) if column.categories else column)
    schema = Schema(tuple(columns))
    return replace(
        entry, passes={name: replace(batch, schema=schema) for name, batch in entry.passes.items()}
    )


def _pruned(tree: pd.DataFrame, fewest: int) -> pd.DataFrame:
    """Remove each split that leaves too few rows on one side, with all below it. Node n has the children 2n
    and 2n + 1.
    """
    cut = set(tree["node"][tree["n"] < fewest] // 2) - {0}
    is_below = tree["node"].map(lambda node: any(node >> up in cut for up in range(1, node.bit_length())))
    return tree.assign(question=tree["question"].mask(tree["node"].isin(cut), ""))[~is_below].reset_index(
        drop=True
    )


def _without_small_parts(table: pd.DataFrame, total: list[str], fewest: int) -> pd.DataFrame:
    """Drop the small parts of a total. If there is only one, subtraction would reveal it, so the next
    smallest goes too.
    """
    counts = table.filter(["n", "patients", "events"]).astype(float)
    if "events" in table:
        counts["others"] = counts["n"] - counts["events"]
    is_small, parts = ((counts > 0) & (counts < fewest)).any(axis=1), [table[name] for name in total]
    is_alone = is_small.groupby(parts).transform("sum") == 1
    is_next = table["n"].where(~is_small & (table["n"] > 0)).groupby(parts).rank(method="first") == 1
    return table[~(is_small | (is_alone & is_next))].reset_index(drop=True)
