"""Numbers such as 9999, −99 and 77 that stand for a missing value."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.wording import counted, measurement
from tabxai.data.codebook import Entry
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.table import Blanking, Changes

_CONVENTIONAL = re.compile(r"-[1-9]|[789]|-?(66+|77+|88+|9+[5-9])(\.9+)?|9\.99+")
_TAIL = 10  # cells
_BEYOND_TAIL = 10  # times the tail's own length: a real value gets that far about once in 20,000 columns
_RECURRING, _PILED = 3, 5  # cells
_MOST_SETTINGS, _BEYOND_SETTINGS = 20, 5  # distinct values, and times the largest of them
_TAKEN = Blanking(
    "Took numbers that look like codes, and lie far from all other values, for missing in {}.",
    "To keep them, give the column a low and high in a codebook that include them.",
)


def find_codes(
    frame: pd.DataFrame, keys: Iterable[Any], is_training: Array, entries: Mapping[str, Entry]
) -> dict[str, list[float]]:
    """By column, the codes in the training rows."""
    codes, dtypes = {}, frame.dtypes.to_dict()
    for key in (key for key in keys if dtypes[key].kind in "fiu"):
        details = entries.get(str(key), Entry()).details
        if "summary" in details:  # its test's values were screened, and a trend of −9 is no code
            continue
        values = frame[key].to_numpy(dtype=np.float64, na_value=np.nan)[is_training]
        if in_column := codes_in(values, details.get("low"), details.get("high")):
            codes[str(key)] = in_column
    return codes


def without_codes(frame: pd.DataFrame, codes: Mapping[str, list[float]], notes: list[str]) -> pd.DataFrame:
    """Make the cells that hold these codes missing, and add a note that counts them."""
    frame, changes = frame.copy(deep=False), Changes()
    for key in (key for key in frame.columns if str(key) in codes):
        frame[key] = column_without_codes(str(key), frame[key], codes[str(key)], changes)
    notes += changes.notes()
    return frame


def column_without_codes(
    name: str, values: pd.Series, codes: Collection[float], changes: Changes
) -> pd.Series:
    if not (is_code := values.isin(codes)).any():
        return values
    shown = ", ".join(map(text_of, sorted(values[is_code].unique())))
    changes.add(_TAKEN, name, f"{counted(int(is_code.sum()), 'cell')}: {shown}")
    return values.mask(is_code)


def check_no_new_codes(
    name: str, training: Array, values: Array, low: float | None, high: float | None, where: str
) -> None:
    """Stop at a clear code that the training rows lack. To take it for missing would be a guess about unseen data."""
    known = training[np.isfinite(training)]
    beyond = values[(values < known.min()) | (values > known.max())] if len(known) else ()
    if not len(beyond):
        return
    if codes := [code for code in codes_in(np.concatenate([known, values]), low, high) if code in beyond]:
        flags = " ".join(f"--missing={text_of(code)}" for code in codes)
        raise InputError(
            f"In {where}, {name!r} holds {', '.join(map(text_of, codes))}, far from the training values of "
            f"{measurement(known.min())} to {measurement(known.max())}. If that stands for missing, give {flags} or "
            "empty those cells. If it is real, train with a codebook whose low and high include it."
        )


def codes_in(values: Array, low: float | None = None, high: float | None = None) -> list[float]:
    """Conventional missing codes, such as 999, that lie far from all other values and outside `low` to `high`."""
    cells = np.sort(values[np.isfinite(values)])
    codes: list[float] = []
    # Codes at one end widen the span by which the other end is judged, so the first gets a second look.
    for sign in (1, -1, 1):
        if not len(cells):
            break
        limit = high if sign > 0 else low
        at_end = _codes_at_end(cells[::sign], sign, -np.inf if limit is None else sign * limit)
        if at_end:
            codes, cells = codes + at_end, cells[~np.isin(cells, at_end)]
    return sorted(codes)


def _codes_at_end(cells: Array, sign: int, limit: float) -> list[float]:
    """The codes at the high end (`sign` 1) or the low end (−1). `cells` are sorted so that this end comes last."""
    candidates: list[float] = []
    cuts, end = [], len(cells)
    while end and sign * (value := float(cells[end - 1])) > max(limit, 0) and _is_conventional(value):
        candidates.append(value)
        end -= int((cells == value).sum())
        cuts.append(end)
    for count in range(len(cuts), 0, -1):
        rest, codes = cells[: cuts[count - 1]], candidates[:count]
        if len(rest) and _stand_apart(sign * rest, np.abs(codes), len(cells) - len(rest), sign < 0):
            return codes
    return []


def _is_conventional(value: float) -> bool:
    return bool(_CONVENTIONAL.fullmatch(text_of(value)))


def _stand_apart(rest: Array, sizes: Array, n_cells: int, are_negative: bool) -> bool:
    """Whether the candidates lie far enough out to be codes. Signs are set so that `sizes` (descending) exceed `rest`."""
    distinct, counts = np.unique(rest, return_counts=True)
    if len(distinct) < 2:
        return False
    gap, span, recur = sizes[-1] - rest[-1], rest[-1] - rest[0], n_cells >= _RECURRING
    if gap < sizes[-1] / 4:  # saturations of 95 to 99 above a few of 92
        return False
    is_scale = bool((np.diff(distinct) == 1).all())
    if sizes[0] < 10 and not (recur and (are_negative or (is_scale and sizes[0] == 9))):
        return False  # a stray 9 is more likely a count
    if are_negative and sizes[0] < 7 and sizes[-1] > 1:
        return False  # codes count down from −1 or up from −9, and −5 alone is a score or a change
    is_set = not is_scale and len(distinct) <= _MOST_SETTINGS
    if is_set and not are_negative and 10 < sizes[0] < 100 and sizes[-1] < _BEYOND_SETTINGS * rest[-1]:
        return False  # doses and settings come in a few uneven steps: 0, 25 and 88
    if gap > 100 * span or (recur and is_scale and gap >= max(span, 3)):
        return True
    # A long tail, or a few scattered values, may reach that far once. They do not pile up there.
    are_piled = n_cells >= _PILED and (len(sizes) > 1 or len(distinct) >= _PILED)
    if not are_piled and (
        len(rest) - counts.max() < _TAIL or gap < _BEYOND_TAIL * np.mean(rest[-_TAIL:] - rest[-_TAIL - 1])
    ):
        return False
    if are_negative and rest[-1] <= 0:  # no other value is negative
        return bool(gap >= 5 * min(1, np.median(np.diff(distinct))))
    return bool(gap > (span if recur else 2 * span))
