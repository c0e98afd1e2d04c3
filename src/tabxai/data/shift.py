"""Columns that are wholly different in new rows, as after a change of units or of codes."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.wording import percent
from tabxai.data.dataset import Dataset

_FEWEST_CELLS = 5
_FACTOR = 4  # between the usual sizes of the values
_MOST = 0.5  # of the cells
_UNSEEN = 0.05  # of the cells; one recoded level of several is seldom more
_BY_CHANCE = 0.01  # for all columns together


def column_shifts(data: Dataset, train: Array, test: Array) -> dict[str, str]:
    """For each column whose test rows differ grossly from its training rows, a phrase that says how."""
    table = None if data.table is None else data.table.rename(columns=str)
    level, shifts = _BY_CHANCE / (3 * len(data.schema)), {}
    for column, before, after in zip(data.schema.columns, data.X[train].T, data.X[test].T, strict=True):
        if column.kind == "category" and table is not None:  # once encoded, an unseen value looks missing
            how = category_shift(table[column.name].iloc[train], table[column.name].iloc[test], level)
        else:
            how = number_shift(before, after, level)
        if how:
            shifts[column.name] = how
    return shifts


def number_shift(before: Array, after: Array, level: float) -> str:
    if how := _missing(np.isnan(before), np.isnan(after), level):
        return how
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    if min(len(before), len(after)) < _FEWEST_CELLS:
        return ""
    sizes = [np.abs(values[values != 0]) for values in (before, after)]
    if min(map(len, sizes)) >= _FEWEST_CELLS:
        factor = np.median(sizes[1]) / np.median(sizes[0])
        low, high = np.quantile(sizes[0], [0.25, 0.75])
        if factor >= _FACTOR and _is_excess(sizes[0] > high, sizes[1] > high, level):
            return f"is about {_times(factor)} times larger"
        if factor <= 1 / _FACTOR and _is_excess(sizes[0] < low, sizes[1] < low, level):
            return f"is about {_times(1 / factor)} times smaller"
    is_outside = (after < before.min()) | (after > before.max())
    if _is_excess(np.arange(len(before)) < 2, is_outside, level):
        return f"lies outside its training range in {percent(is_outside.mean())} of the rows"
    return ""


def category_shift(before: pd.Series, after: pd.Series, level: float) -> str:
    if how := _missing(before.isna().to_numpy(), after.isna().to_numpy(), level):
        return how
    before, after = before.dropna(), after.dropna()
    is_unseen = ~after.isin(before).to_numpy()
    # Values that stand only once in training say how often a new one is to be expected.
    if len(before) and _is_excess(~before.duplicated(keep=False).to_numpy(), is_unseen, level, by=_UNSEEN):
        examples = listed(after[is_unseen].unique(), 2)
        return f"has values that training lacks ({examples}) in {percent(is_unseen.mean())} of the rows"
    return ""


def _missing(before: Array, after: Array, level: float) -> str:
    is_shifted = _is_excess(before, after, level, by=min(_MOST, 0.99 * (1 - before.mean())))
    return (
        f"is missing in {percent(after.mean())} of the rows, against {percent(before.mean())}"
        if is_shifted
        else ""
    )


def _is_excess(before: Array, after: Array, level: float, by: float = _MOST) -> bool:
    """Whether something is far more common among the new rows, and not by chance."""
    if not len(after) or after.mean() < before.mean() + by:
        return False
    expected = (before.sum() + 1) / (len(before) + 2)
    return bool(binom.sf(after.sum() - 1, len(after), expected) < level)


def _times(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):,.15g}"
