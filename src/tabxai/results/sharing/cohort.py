"""The tables that count patients: the features by outcome or sample, the follow-up and the subgroups."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tabxai.results.dataset_results import size_of
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import (
    ByClassRow,
    CaseMixRow,
    CohortRow,
    FollowUpRow,
    GapRow,
    SampleRow,
    ShapeRow,
    SiteRow,
    SubgroupPerformanceRow,
    SubgroupRow,
    UpdateRow,
)
from tabxai.results.sharing.limit import Limit, patients_in

C = TypeVar("C", bound=CohortRow)


def cohort(limit: Limit) -> Iterator[CohortRow]:
    rows = limit.results.rows(CohortRow)
    sizes = {"": limit.results.facts.n_rows} | _shown_columns(limit, rows, limit.results.facts.n_rows)
    for feature in grouped(rows, "feature").values():
        yield from _of_feature(limit, feature, sizes, ())


def cohort_by_sample(limit: Limit) -> Iterator[SampleRow]:
    """The two samples add up to the cohort, so whatever the cohort's table withholds is withheld here too."""
    rows, whole = limit.results.rows(SampleRow), list(cohort(limit))
    shown: set[tuple[str, str | None]] = {(row.feature, row.level) for row in whole}
    shown |= {(row.feature, None) for row in whole if not row.outcome and not math.isnan(row.missing)}
    target = limit.results.facts.target
    shown |= {(target, None), *((target, row.outcome) for row in whole)}
    if sizes := _shown_columns(limit, rows, sum(map(size_of, grouped(rows, "outcome").values()))):
        for name, feature in grouped(rows, "feature").items():
            barred = [
                level for level in (*(row.level for row in feature), None) if (name, level) not in shown
            ]
            yield from _of_feature(limit, feature, sizes, barred)


def _shown_columns(limit: Limit, rows: list[C], total: int) -> dict[str, int]:
    """The outcomes or samples whose column may be shown, with their numbers of rows. Censored rows are in
    none.
    """
    columns: dict[str, list[CohortRow]] = grouped((row for row in rows if row.outcome), "outcome")
    sizes = {name: size_of(same) for name, same in columns.items()}
    counts = np.array([*map(patients_in, columns.values()), total - sum(sizes.values())])
    is_withheld = limit.withheld(counts[:, None])
    shown = {name: sizes[name] for name, is_gone in zip(sizes, is_withheld, strict=False) if not is_gone}
    return shown if len(shown) > 1 else {}


def _of_feature(
    limit: Limit, rows: list[C], sizes: Mapping[str, int], barred: Collection[str | None]
) -> Iterator[C]:
    """A level is withheld for all outcomes if it is for one. Being missing counts as one more level, None."""
    levels, columns = distinct(row.level for row in rows), [name for name in sizes if name]
    cells = {(row.level, row.outcome): row for row in rows}
    n, patients = (
        np.array([[getattr(cells.get((level, name)), count, 0) for name in sizes] for level in levels])
        for count in ("n", "patients")
    )
    missing = np.array(list(sizes.values())) - n.sum(axis=0)
    n, patients = np.vstack([n, missing]), np.vstack([patients, missing])
    if "" in sizes:
        # Replace the total by the remainder: the rows that are in no column that is shown.
        totals, parts = patients[:, :1], np.column_stack([n[:, 0] - n[:, 1:].sum(axis=1), patients[:, 1:]])
    else:
        totals, parts = patients.sum(axis=1, keepdims=True), patients
    in_total = limit.withheld(totals, np.array([level in barred for level in (*levels, None)]))
    was_withheld = [any((level, name) not in cells for name in columns) for level in levels]
    in_parts = limit.withheld(parts, in_total | [*was_withheld, any(math.isnan(row.missing) for row in rows)])

    shown = []
    for row in (row for row in rows if row.outcome in sizes):
        is_withheld, counts = (in_parts, parts) if row.outcome else (in_total, totals)
        size = sizes[row.outcome]
        if row.level and is_withheld[levels.index(row.level)]:
            continue
        if not row.level and limit.is_small(counts[0]).any():
            row = _without_figures(row, size, math.nan)
        elif is_withheld[-1] and row.level:
            row = replace(row, missing=math.nan, share=row.n / size)
        elif is_withheld[-1]:
            row = replace(
                row, missing=math.nan, n=size, patients=size if row.patients == row.n else row.patients
            )
        shown.append(row)
    yield from shown
    if not shown:  # the feature keeps a line, which says that it is withheld
        for name in [""] if "" in sizes else columns:
            first = next((row for row in rows if row.outcome == name), replace(rows[0], outcome=name))
            is_known = not (in_parts if name else in_total)[-1]
            yield _without_figures(first, sizes[name], first.missing if is_known else math.nan)


def _without_figures(row: C, size: int, missing: float) -> C:
    n = size if math.isnan(missing) else round(size * (1 - missing))
    return type(row)(row.dataset, row.feature, "", row.outcome, n, missing, patients=n)


def follow_up(limit: Limit) -> list[FollowUpRow]:
    """The samples add up to the line "all", so a count that is small in one sample is withheld in both."""
    rows = limit.results.rows(FollowUpRow)
    for name in ("events", "competing", "censored"):
        small = {row.sample for row in rows if limit.is_small(getattr(row, name) or 0)}
        if small:
            blank = {name: None} | ({"risk": math.nan} if name == "events" else {})
            rows = [replace(row, **blank) if row.sample != "all" or "all" in small else row for row in rows]  # type: ignore[arg-type]
    return rows


def subgroup_performance(limit: Limit) -> Iterator[SubgroupPerformanceRow]:
    """Drop small groups. The others keep their performance, but lose the counts that would reveal a small
    one.
    """
    in_a_sample = {row.feature for row in limit.results.rows(SampleRow) if limit.is_small(row.patients)}
    for rows in grouped(limit.results.rows(SubgroupPerformanceRow), "model", "column").values():
        kept = [row for row in rows if row.patients >= limit.fewest]
        outcomes = [
            count for row in rows if row.events is not None for count in (row.events, row.n - row.events)
        ]
        if len(kept) < len(rows) or rows[0].column in in_a_sample:
            kept = [replace(row, n=0, events=None) for row in kept]
        elif any(map(limit.is_small, outcomes)):
            kept = [replace(row, events=None) for row in kept]
        yield from kept


def sites(limit: Limit) -> Iterator[SiteRow]:
    """Blank the sites with small counts, and those that reveal them. O/E and AUROC would reveal the events,
    so they go too.
    """
    for rows in grouped(limit.results.rows(SiteRow), "model").values():
        counts = np.array(
            [(row.events, row.n - row.events) if row.events is not None else (row.n, 0) for row in rows]
        )
        is_withheld = limit.withheld(counts, np.array([row.patients < limit.fewest for row in rows]))
        for row, is_gone in zip(rows, is_withheld, strict=True):
            yield replace(row, estimates={}, n=0, patients=0, events=None) if is_gone else row


def updates(limit: Limit) -> list[UpdateRow]:
    """Blank the mean risk if the outcome is rare, since with the O/E it gives the number of events."""
    rows = limit.results.rows(UpdateRow)
    return [replace(row, mean_prediction=math.nan) for row in rows] if limit.rare_outcomes else rows


def case_mix(limit: Limit) -> list[CaseMixRow]:
    """Keep only the features and levels that the cohort's table shows."""
    shown = {
        (row.feature, row.level)
        for row in cohort(limit)
        if not row.outcome and (row.level or row.mean == row.mean)
    }
    return [
        row
        for row in limit.results.rows(CaseMixRow)
        if (not limit.rare_outcomes if row.is_outcome else (row.feature, row.level) in shown)
    ]


def subgroups(limit: Limit) -> Iterator[SubgroupRow]:
    tested = limit.results.rows(SubgroupPerformanceRow)
    rare = {(row.column, row.group) for row in tested if row.patients < limit.fewest}
    for rows in grouped(limit.results.rows(SubgroupRow), "column").values():
        kept = [row for row in rows if row.n >= limit.fewest and (row.column, row.group) not in rare]
        has_lost = sum(row.n for row in kept) < sum(row.n for row in rows)
        yield from (replace(row, n=0) if has_lost else row for row in kept)


def gaps(limit: Limit) -> list[GapRow]:
    kept = {(row.key, row.column, row.group) for row in subgroups(limit)}
    rows = limit.results.rows(GapRow)
    return [row for row in rows if {(row.key, row.column, end) for end in (row.highest, row.lowest)} <= kept]


def by_class(limit: Limit) -> Iterator[ByClassRow]:
    for rows in grouped(limit.results.rows(ByClassRow), "model").values():
        kept = [row for row in rows if not limit.is_small(row.n)]
        yield from (replace(row, n=0) if len(kept) < len(rows) else row for row in kept)


def shown_levels(limit: Limit) -> set[tuple[str, str]]:
    """Pairs of a feature and a level, or "missing", that have enough patients to be given an effect of their own."""
    totals = (row for row in limit.results.rows(CohortRow) if not row.outcome)
    n_rows = limit.results.facts.n_rows
    often_missing = {(row.feature, "missing") for row in totals if row.missing * n_rows > limit.fewest - 0.5}
    return limit.common_levels | often_missing


def shapes(limit: Limit) -> Iterator[ShapeRow]:
    """Drop the steps of rare levels and of rarely missing values. Such steps have no `low` edge."""
    rows, shown = limit.results.rows(ShapeRow), shown_levels(limit)
    return (row for row in rows if not math.isnan(row.low) or (row.feature, row.label) in shown)
