"""One test's values in the order of patients and times, and their summaries up to a landmark."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.summaries import FIRST, HIGHEST, LAST, LOWEST, MEAN, TREND

COUNT, AGE = "count", "age"  # how often a test was measured, and how long before the landmark it last was


@dataclass(frozen=True, eq=False)
class Series:
    """A patient has at most one value at a time."""

    patients: Array
    times: Array
    values: Array
    levels: pd.Index | None = None  # for what is no number; the values are then positions in it
    n_repeated: int = 0  # values that stood more than once
    n_conflicting: int = 0  # further values that a patient had at the same time

    @classmethod
    def of(cls, patients: Array, times: Array, cells: pd.Series, *, is_number: bool) -> "Series":
        """From values in the order of patients and times. Numbers at one time count as their mean."""
        levels = None
        if is_number:
            values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            codes, levels = pd.factorize(cells, sort=True)
            values = np.where(codes < 0, np.nan, codes)
        if not (is_known := np.isfinite(values)).all():
            patients, times, values = patients[is_known], times[is_known], values[is_known]
        is_new = _differs(patients) | _differs(times)
        if is_new.all():
            return cls(patients, times, values, levels)
        # Sorted, so that the order of the lines changes neither a mean's last bit nor the level that is taken.
        tied, moments, values = (
            np.flatnonzero(~is_new | ~np.roll(is_new, -1)),
            np.cumsum(is_new),
            values.copy(),
        )
        values[tied] = values[tied][np.lexsort((values[tied], moments[tied]))]
        is_distinct = is_new | _differs(values)
        values, starts = values[is_distinct], np.flatnonzero(is_new[is_distinct])
        merged = (
            np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
            if is_number
            else values[starts]
        )
        return cls(
            patients[is_new],
            times[is_new],
            merged,
            levels,
            int((~is_distinct).sum()),
            len(values) - len(starts),
        )

    @property
    def changes(self) -> bool:
        return bool((_differs(self.values) & ~_differs(self.patients)).any())

    @property
    def n_patients(self) -> int:
        return int(_differs(self.patients).sum())

    def until(self, landmark: float) -> "Series":
        if (is_past := self.times <= landmark).all():
            return self
        return replace(
            self, patients=self.patients[is_past], times=self.times[is_past], values=self.values[is_past]
        )

    def summaries(self, landmark: float, patients: Array) -> dict[str, Any]:
        """Each summary for these sorted patients. One with no value by the landmark gets NaN, and a count of 0."""
        past = self.until(landmark)
        starts = np.flatnonzero(_differs(past.patients))
        counts = np.diff(starts, append=len(past.values))
        lasts = starts + counts - 1
        of_measured = {
            LAST: past.values[lasts],
            FIRST: past.values[starts],
            COUNT: counts,
            AGE: landmark - past.times[lasts],
        }
        if self.levels is None:
            of_measured |= _of_numbers(past.times, past.values, starts, counts)
        places = pd.Index(past.patients[starts]).get_indexer(patients)
        summaries: dict[str, Any] = {
            name: np.append(values, np.nan)[places] for name, values in of_measured.items()
        }
        summaries[COUNT] = np.nan_to_num(summaries[COUNT])
        for name in (LAST, FIRST) if self.levels is not None else ():
            assert self.levels is not None
            codes = np.nan_to_num(summaries[name], nan=-1).astype(np.intp)
            summaries[name] = pd.Series(self.levels).reindex(codes).reset_index(drop=True)
        return summaries


def _of_numbers(times: Array, values: Array, starts: Array, counts: Array) -> dict[str, Array]:
    """The trend is the least-squares slope, and 0 for a single value."""
    lowest, highest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    centred = times - np.repeat(np.add.reduceat(times, starts) / counts, counts)
    rises = values - np.repeat(lowest, counts)  # exactly 0 for equal values
    spread = np.add.reduceat(centred * centred, starts)
    return {
        LOWEST: lowest,
        HIGHEST: highest,
        MEAN: np.minimum(lowest + np.add.reduceat(rises, starts) / counts, highest),
        TREND: np.add.reduceat(centred * rises, starts) / np.where(spread > 0, spread, 1) + 0.0,
    }


def _differs(values: Array) -> Array:
    """Whether each entry differs from the one before it."""
    differs = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs
