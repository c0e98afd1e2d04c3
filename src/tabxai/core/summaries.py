"""The summaries of a test that is measured repeatedly, and the rules that hold among them."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema

LAST, FIRST, LOWEST, HIGHEST, MEAN, TREND = SUMMARIES = (
    "last",
    "first",
    "lowest",
    "highest",
    "mean",
    "trend",
)
LANDMARK = "landmark"  # the feature that tells a model at which landmark a row stands


def summary_name(test: str, summary: str) -> str:
    return f"{test} ({summary})"


def made_possible(schema: Schema, rows: Rows, is_set: Array | None = None) -> Rows:
    """Make each test's summaries consistent with each other. Consistent rows stay as they are.

    A test's summaries are missing together, its values lie between the lowest and the highest, and equal values
    have no trend. `is_set` marks cells that were changed in consistent rows; the others are adjusted to fit them.
    """
    if not schema.has_tests:
        return rows
    marks, possible = np.broadcast_to(False if is_set is None else is_set, rows.shape), rows.copy()
    is_touched = np.full((len(rows), len(schema.members)), is_set is None)
    places, columns = np.divmod(np.flatnonzero(marks), rows.shape[1])
    is_touched[places, schema.owners[columns]] = True
    for feature in np.flatnonzero(is_touched.any(axis=0)):
        if len(members := list(schema.members[feature])) == 1:
            continue
        touched = np.flatnonzero(is_touched[:, feature])[:, None]
        block = rows[touched, members]
        if schema.is_category[members].any():
            block[np.isnan(block).any(axis=1)] = np.nan
        else:
            summaries = np.array([schema.columns[column].summary for column in members])
            block = _of_numbers(summaries, block.T.copy(), marks[touched, members].T.copy()).T
        possible[touched, members] = block
    return possible


def _of_numbers(summaries: Array, cells: Array, is_set: Array) -> Array:
    """`cells` are one test's summaries × rows."""
    is_level, is_gap = summaries != TREND, np.isnan(cells)
    names, levels, is_given = summaries[is_level].tolist(), cells[is_level], (is_set & ~is_gap)[is_level]
    stand_in = np.fmax.reduce(np.where(is_given, levels, np.nan))
    stand_in = np.where(np.isnan(stand_in), np.fmax.reduce(levels), stand_in)
    is_missing = np.isnan(stand_in) | ((is_set & is_gap).any(axis=0) & ~(is_set & ~is_gap).any(axis=0))
    levels = np.where(np.isnan(levels), stand_in, levels)
    ends = [
        (names.index(end), beyond)
        for end, beyond in ((LOWEST, np.less), (HIGHEST, np.greater))
        if end in names
    ]
    for at, beyond in ends:
        levels = np.where(is_given[at] & ~is_given & beyond(levels, levels[at]), levels[at], levels)
    low, high = levels.min(axis=0), levels.max(axis=0)
    for at, _ in ends:
        levels[at] = low if names[at] == LOWEST else high
    cells[is_level] = levels
    cells[~is_level] = np.where(is_gap[~is_level] | ((low == high) & (len(ends) == 2)), 0, cells[~is_level])
    cells[:, is_missing] = np.nan
    return cells


def summary_words(summary: str) -> str:
    return summary if summary == TREND else f"{summary} value"
