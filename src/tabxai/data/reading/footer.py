"""Where the data end, and totals, remarks or a legend begin."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.wording import Note
from tabxai.data.reading.distinct import Distinct
from tabxai.data.reading.grid import Grid, is_filled, text_of
from tabxai.data.reading.numbers import parse_number
from tabxai.data.reading.profile import STRETCH, RowProfile
from tabxai.data.reading.table import fold

_MOST_BELOW, _LONGEST_LEGEND = 20, 300
_COLUMNS_CHECKED = 20
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|totale?|totaal|sum|summe|gesamt|mean|average|mittelwert|moyenne|median|sd|stdev"
    r"|min|max|minimum|maximum|count)\b[:.]?( ?\(.*\))?"
)
# These may also be a person's name or a value, such as SD for stable disease.
_STATISTICS = {"min": "min", "max": "max", "sd": "std"}
_LEGEND = re.compile(
    r"(codes?|coding|key|legende?|abbreviations?|notes?):?|.{0,40}\w ?= ?\w.*|\d\d? ?[-–:] ?[^\W\d].*"
)


def footer_start(grid: Grid, first: int, notes: list[str]) -> int:
    """The row after the last one of the data, which begin at `first`."""
    n_rows = _legend_start(grid, first)
    end = _remarks_start(grid, first, n_rows)
    if end < n_rows and _only_looks_like_a_summary(grid, first, end):
        in_full = f"Kept line {grid.lines[end]} as data, since its figures are not the {_opening(grid, end)} of the others."
        notes.append(
            Note("Kept a line as data that only looks like a summary of the others.", in_full=in_full)
        )
        return end + 1
    return end


def _legend_start(grid: Grid, first: int) -> int:
    """The first row of a legend, or the row count. It may outnumber the data, so the top rows show what data look like."""
    n_rows = len(grid)
    if n_rows - first < 4:
        return n_rows
    top = RowProfile(grid, range(first, first + int(np.clip((n_rows - first) // 4, 3, STRETCH))))
    last = n_rows - 1
    while last > max(first, n_rows - _LONGEST_LEGEND) and not _is_data(top, last):
        last -= 1
    # A sorted table has other categories at its end, and a category may read "1=case".
    near = RowProfile(grid, range(max(first, last - STRETCH), last + 1))
    for row in range(last + 1, n_rows):
        words = (fold(text_of(cell)) for cell in grid.row(row))
        if not near.look(row).usual and any(map(_LEGEND.fullmatch, words)):
            return row
    return n_rows


def _is_data(profile: RowProfile, row: int) -> bool:
    look = profile.look(row)
    return (
        look.numbers > 0 and look.filled > profile.filled / 2
        if profile.has_numbers
        else look.filled >= profile.filled
    )


def _remarks_start(grid: Grid, first: int, n_rows: int) -> int:
    if n_rows - first < 3:
        return n_rows
    lowest = max(first + (n_rows - first + 1) // 2, n_rows - _MOST_BELOW)
    profile = RowProfile(grid, range(max(first, lowest - STRETCH), lowest))
    is_spaced = np.median(np.diff(grid.lines[first:lowest])) > 1
    end = n_rows
    for row in range(n_rows - 1, lowest - 1, -1):
        look, opening = profile.look(row), _opening(grid, row)
        is_summary = bool(_SUMMARY.fullmatch(opening)) and not look.known
        is_remark = look.filled == 1 and not look.usual and (look.words or re.search(r"[ :`*#]", opening))
        if is_summary or (is_remark and profile.filled > 1 and end == row + 1):
            end = row
        elif look.gaps < 0.5:
            break
        if grid.lines[row] > grid.lines[row - 1] + 1 and not is_spaced:
            end = row
    return end


def _only_looks_like_a_summary(grid: Grid, first: int, row: int) -> bool:
    """Whether a row labelled min, max or SD is data: its text is usual, and most figures are not that statistic."""
    statistic = _STATISTICS.get(_opening(grid, row))
    if statistic is None or RowProfile(grid, range(max(first, row - STRETCH), row)).look(row).words:
        return False
    agrees = []
    for at in range(min(grid.width, _COLUMNS_CHECKED)):
        stated, column = text_of(grid.row(row)[at]), Distinct(grid.column(np.arange(first, row), at))
        values = np.repeat([_value(cell) for cell in column.cells], column.counts)
        if not np.isnan(_value(stated)) and len(np.unique(values[~np.isnan(values)])) > 2:
            rounding = 10.0 ** -len(re.split("[.,]", stated + ".")[1])
            agrees.append(abs(pd.Series(values).agg(statistic) - _value(stated)) < rounding)
    return 2 * sum(agrees) < len(agrees)


def _value(cell: Any) -> float:
    return np.nan if (number := parse_number(cell)) is None else number.value(".")


def _opening(grid: Grid, row: int) -> str:
    return fold(text_of(next(filter(is_filled, grid.row(row)))))
