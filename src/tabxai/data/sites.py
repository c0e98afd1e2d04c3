"""The sites of a table, and patients' numbers that two sites or two tables only happen to share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.patients import FEWEST_ROWS_A_SITE
from tabxai.data.dataset import NO_SITE, Dataset
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.people import is_plainly_sites, is_reused
from tabxai.stats.survival import FEWEST_FOLLOWED, is_followable, is_followed
from tabxai.tasks import Binary, Survival

FEWEST_EXPECTED = 10  # patients of each outcome, at the share of all sites


def with_sites_recognised(options: DataOptions, frame: pd.DataFrame) -> DataOptions:
    """Turn a `group` column that plainly holds sites into `sites`. With --time it stays, to leave out later rows."""
    finder = Finder(list(frame.columns), "the table")
    key = None if options.group_column is None else finder.get(options.group)
    if key is not None and options.sites is not None and finder.get(options.sites) == key:
        return replace(options, group=None)
    if key is None or options.sites is not None or options.time is not None or not options.safeguards:
        return options
    is_large = 1 < frame[key].nunique() <= frame[key].count() / FEWEST_ROWS_A_SITE
    return replace(options, group=None, sites=key) if is_large and is_plainly_sites(frame, key) else options


def with_sites(data: Dataset, options: DataOptions) -> Dataset:
    assert data.table is not None
    if options.sites is None:
        return data
    key = Finder(list(data.table.columns), "the table").one("sites column", options.sites)
    data, notes = replace(data, site_column=key), list(data.notes)
    codes, names = data.sites, data.site_names
    assert codes is not None
    if len(names) < 2 or 2 * len(names) > len(codes):
        raise InputError(
            f"--sites {str(key)!r} has {len(names):,} different values in {len(codes):,} rows ({listed(names, 3)}). "
            "Name a column of at least two hospitals or regions, or give patients' numbers as --group."
        )
    if data.table is not None and data.table[key].isna().any():
        notes.append(f"The rows without a value for {str(key)!r} count as one more site, {NO_SITE!r}.")
    data = replace(data, notes=tuple(notes))
    if data.inferred is not None and data.inferred.column == key:
        return replace(data, groups=None, group_column=None, inferred=None)
    return with_coinciding_parted(data, codes, "Several sites have")


def with_coinciding_parted(data: Dataset, parts: Array, opening: str) -> Dataset:
    """Separate patients who only share a number, as when each site or table numbers its own from 1."""
    if data.groups is None or data.group_column is None or data.table is None:
        return data
    is_elsewhere = parts != pd.Series(parts).groupby(data.groups).transform("first").to_numpy()
    if not is_elsewhere.any() or not is_reused(data.table, data.group_column, is_elsewhere):
        return data
    groups = np.unique(np.column_stack([data.groups, parts]), axis=0, return_inverse=True)[1]
    note = (
        f"{opening} some of the same values of {str(data.group_column)!r}, but those rows do not resemble each "
        "other, so they count as different patients."
    )
    inferred = data.inferred and data.inferred._replace(groups=groups)
    return replace(data, groups=groups, inferred=inferred, notes=(*data.notes, note))


def pooled_sites(data: Dataset, rows: Array) -> list[int]:
    """The sites with enough of these rows for their figures to be pooled.

    Size decides, not a site's own events: those would favour small sites with many events, and bias the calibration.
    """
    assert data.sites is not None
    task, y, codes = data.task, data.y[rows], data.sites[rows]
    sizes = np.bincount(codes)
    is_large = sizes >= FEWEST_ROWS_A_SITE
    if isinstance(task, Binary):
        rarest = min(has.mean() for has in task.outcome_groups(y).values())
        is_large &= sizes * rarest >= FEWEST_EXPECTED
    if isinstance(task, Survival):
        is_large &= np.bincount(codes, is_followed(y, task.horizon) & is_followable(y)) >= FEWEST_FOLLOWED
    return np.flatnonzero(is_large).tolist()
