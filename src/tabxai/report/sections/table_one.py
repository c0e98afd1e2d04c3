"""A paper's first table: the features by outcome, or in development beside validation."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tabxai.core.wording import NO_VALUE, percent
from tabxai.report.document import Cell, Table
from tabxai.report.view import View
from tabxai.results.dataset_results import size_of
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import CohortRow, FollowUpRow, SampleRow
from tabxai.stats.clinical import standardised_difference
from tabxai.tasks import Survival

_MOST_FEATURES = 300
_MOST_OUTCOMES = 10
_WITHHELD = Cell("withheld", tone="muted")


def by_outcome(
    view: View, features: Collection[str] | None = None, most_outcomes: int = _MOST_OUTCOMES
) -> list[Table]:
    rows = [row for row in view.rows(CohortRow) if features is None or row.feature in features]
    outcomes = distinct(["", *(row.outcome for row in rows)])[: 1 + most_outcomes]
    titles = {outcome: view.outcome_title(outcome) if outcome else "All" for outcome in outcomes}
    return (
        [_table(view, "The features by outcome" if len(outcomes) > 1 else "The features", rows, titles)]
        if rows
        else []
    )


def by_sample(view: View, features: Collection[str] | None = None) -> list[Table]:
    rows = [row for row in view.rows(SampleRow) if features is None or row.feature in features]
    titles = {"development": "Development", "validation": "Validation"}
    return [_table(view, "The development and validation rows", rows, titles)] if rows else []


def _table(view: View, caption: str, rows: Sequence[CohortRow], titles: Mapping[str, str]) -> Table:
    compared, features = [name for name in titles if name], list(grouped(rows, "feature").values())
    sizes = {name: size_of(same) for name, same in grouped(rows, "outcome").items()}
    lines = [
        _line(view, {row.outcome: row for row in same}, list(titles), sizes, compared, is_first=index == 0)
        for feature in features[:_MOST_FEATURES]
        for index, same in enumerate(_levels(feature))
    ]
    header = [
        "Feature",
        *(f"{title} (n = {sizes[name]:,})" if name in sizes else title for name, title in titles.items()),
    ]
    note = "Numbers: median (quartiles). Categories: count (share of the rows that have a value)."
    if len(compared) == 2:
        header.append("SMD")
        note += f" SMD: the standardised difference, {titles[compared[1]]} less {titles[compared[0]]}."
    if isinstance(view.task, Survival) and "" in titles:
        note += " Rows that were censored before the horizon stand under All only."
        note += " A competing event counts as no event." * any(
            row.competing != 0 for row in view.rows(FollowUpRow)
        )
    if len(features) > _MOST_FEATURES or len(sizes) > len(titles):
        note += f" The table is cut short here; {rows[0].table}.csv has all of it."
    if view.withholding:
        note += f" {view.withholding}"
    if any(row.missing for row in rows):
        return Table(caption, [*header, "Missing"], lines, note=note, first_rows=12)
    return Table(
        caption, header, [line[:-1] for line in lines], note=f"{note} No value is missing.", first_rows=12
    )


def _levels(feature: Sequence[CohortRow]) -> list[list[CohortRow]]:
    """A feature's rows by level. Of two levels that add up to 100%, only the second is kept."""
    levels = list(grouped(feature, "level").values())
    is_whole = sum(row.share for row in feature if row.outcome == feature[0].outcome) > 0.999999
    return levels[1:] if len(levels) == 2 and is_whole and len(levels[0]) == len(levels[1]) else levels


def _line(
    view: View,
    rows: Mapping[str, CohortRow],
    names: list[str],
    sizes: Mapping[str, int],
    compared: list[str],
    *,
    is_first: bool,
) -> list[str | Cell]:
    first, unit = next(iter(rows.values())), view.column(next(iter(rows.values())).feature).unit
    title = view.feature_title(first.feature) + (
        f" = {first.level}" if first.level else f" ({unit})" if unit else ""
    )
    cells = [_cell(rows.get(name), first) for name in names]
    if len(compared) == 2:
        is_blurred = any(row.level and math.isnan(row.missing) for row in rows.values())
        difference = (
            math.nan if _WITHHELD in cells or is_blurred else _difference(*(rows[name] for name in compared))
        )
        cells.append(Cell(NO_VALUE if math.isnan(difference) else f"{difference:z.2f}".replace("-", "−")))
    parts = [rows[""]] if "" in rows else list(rows.values())
    missing = sum(row.missing * sizes[row.outcome] for row in parts) / max(
        1, sum(sizes[row.outcome] for row in parts)
    )
    last = _WITHHELD if math.isnan(missing) else Cell(percent(missing), tone="" if missing else "muted")
    return [title, *cells, last if is_first else Cell("")]


def _difference(first: CohortRow, second: CohortRow) -> float:
    def as_number(row: CohortRow) -> CohortRow:
        return replace(row, mean=row.share, sd=math.sqrt(row.share * (1 - row.share))) if row.level else row

    first, second = as_number(first), as_number(second)
    return standardised_difference((first.mean, first.sd), (second.mean, second.sd))


def _cell(row: CohortRow | None, overall: CohortRow) -> Cell:
    if row is None or (row.n and not row.level and math.isnan(row.median)):
        return _WITHHELD
    if row.level:
        return Cell(f"{row.n:,} ({percent(row.share)}{' of all' if math.isnan(row.missing) else ''})")
    if math.isnan(row.median):
        return Cell(NO_VALUE)
    # The spread decides the digits, and all cells of a line have the same.
    spread = (overall.q3 - overall.q1) or abs(overall.median) or 1
    is_whole = all(value % 1 == 0 for value in (overall.median, overall.q1, overall.q3))
    digits = 0 if is_whole else min(6, max(0, 1 - math.floor(math.log10(spread))))
    median, low, high = (
        f"{value:,.{digits if digits or value % 1 == 0 or spread >= 10 else 1}f}".replace("-", "−")
        for value in (row.median, row.q1, row.q3)
    )
    return Cell(f"{median} ({low} to {high})")
