"""The columns of `--time`, `--duration` and `--start` as numbers, whether they hold numbers or dates."""

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.data.codebook import Entry
from tabxai.data.features import days_of
from tabxai.data.follow_up import time_unit
from tabxai.data.options import DataOptions
from tabxai.data.reading import read_source
from tabxai.data.reading.table import ReadOptions, Table
from tabxai.data.roles import Roles


def durations_of(
    frame: pd.DataFrame, roles: Roles, table: Table, options: DataOptions, notes: list[str]
) -> tuple[pd.Series, Array | float, str]:
    """The times of follow-up, and the days on which they began and their unit if those are known."""
    name = str(roles.duration)
    if roles.start is None:
        stated = roles.entries.get(name, Entry()).details.get("unit") or table.units.get(name, "")
        return frame[roles.duration], 0, time_unit(stated or name)
    began, ended = (_with_dates(frame[key], table, options) for key in (roles.start, roles.duration))
    for dates in (began, ended):
        if dates.dtype.kind != "M":
            raise InputError(
                f"With --start, {str(dates.name)!r} must hold dates, such as 2024-01-31; got "
                f"{listed(dates.dropna().unique()[:3])}. If --duration is already a length of time, leave --start out."
            )
    notes.append(f"The time of follow-up is the days from {str(roles.start)!r} to {name!r}.")
    return pd.Series(days_of(ended) - days_of(began), name=f"{name} − {roles.start}"), days_of(began), "days"


def _with_dates(values: pd.Series, table: Table, options: DataOptions) -> pd.Series:
    name = str(values.name)
    if values.dtype.kind not in "fiuM" and name not in table.open_dates:
        # A fitted model gets its columns untouched, so dates may still be text here.
        table = read_source(values.astype(object).to_frame(name), ReadOptions.of(options.reading))
        values = table.frame.iloc[:, 0]
    if name in table.open_dates:
        raise InputError(table.open_dates[name])
    return values


def times_of(values: pd.Series, table: Table, options: DataOptions) -> Array:
    name, values = str(values.name), _with_dates(values, table, options)
    if values.isna().all():
        raise InputError(f"The time column {name!r} is empty. Choose another, or leave out --time.")
    if values.dtype.kind == "M":
        return days_of(values)
    if values.dtype.kind not in "fiu":
        raise InputError(
            f"The time column {name!r} holds {listed(values.dropna().unique()[:3])}; "
            "expected dates, such as 2024-01-31, or numbers."
        )
    return values.to_numpy(dtype=np.float64, na_value=np.nan)
