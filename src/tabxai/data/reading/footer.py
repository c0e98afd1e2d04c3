"""Where the data end, and totals, remarks or a legend begin."""

import re

import numpy as np
import pandas as pd

from tabxai.data.reading.grid import Grid, is_filled, text_of
from tabxai.data.reading.profile import STRETCH, RowProfile
from tabxai.data.reading.table import fold

_MOST_BELOW, _LONGEST_LEGEND = 20, 300
_COLUMNS_CHECKED = 20
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|totale?|totaal|sum|summe|gesamt|mean|average|mittelwert|moyenne|median|sd|stdev"
    r"|min|max|minimum|maximum|count)\b[:.]?( ?\(.*\))?"
)
# These may also be a person's name or a value, such as SD for stable disease.
_STATISTICS = {"min": "min", "max": "max", "sum": "sum", "sd": "std", "count": "count"}
_LEGEND = re.compile(
    r"(codes?|coding|key|legende?|abbreviations?|notes?):?|.{0,40}\w ?= ?\w.*|\d\d? ?[-–:] ?[^\W\d].*"
)


def footer_start(grid: Grid, first: int) -> int:
    """The row after the last one of the data, which begin at `first`."""
    n_rows = _legend_start(grid, first)
    end = _remarks_start(grid, first, n_rows)
    while end < n_rows and _only_looks_like_a_summary(grid, first, end):
        end += 1
    return end


def _legend_start(grid: Grid, first: int) -> int:
    """A legend may be longer than the table, so the rows are held against the table's first ones."""
    n_rows = start = len(grid)
    if n_rows - first < 4:
        return n_rows
    stretch = range(first, first + int(np.clip((n_rows - first) // 4, 3, STRETCH)))
    profile = RowProfile(grid, stretch)
    for row in range(n_rows - 1, max(stretch.stop, n_rows - _LONGEST_LEGEND) - 1, -1):
        look = profile.look(row)
        if (
            look.usual >= look.odd
            and look.filled > profile.filled / 2
            and (look.usual or not profile.has_numbers)
        ):
            break
        words = [fold(text_of(cell)) for cell in grid.row(row) if is_filled(cell)]
        # A patient with a remark such as "BMI=31" and little else still has an ordinary cell.
        if (
            (start < n_rows or not look.usual)
            and any(map(_LEGEND.fullmatch, words))
            and look.usual <= look.odd
        ):
            start = row
    return start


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
    """Whether it stands among other text, and its figures are not the statistic that it names."""
    statistic = _STATISTICS.get(_opening(grid, row))
    if statistic is None or RowProfile(grid, range(max(first, row - STRETCH), row)).look(row).words:
        return False
    cells = pd.DataFrame(grid.block(range(first, row + 1), np.arange(min(grid.width, _COLUMNS_CHECKED))))
    numbers = cells.apply(
        lambda column: pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")
    )
    stated, true = numbers.iloc[-1], numbers.iloc[:-1].agg(statistic)
    agrees = np.isclose(stated, true, rtol=0.05 if statistic == "std" else 1e-4)[
        stated.notna() & true.notna()
    ]
    return bool(len(agrees)) and not agrees.all()


def _opening(grid: Grid, row: int) -> str:
    return fold(text_of(next(filter(is_filled, grid.row(row)))))
