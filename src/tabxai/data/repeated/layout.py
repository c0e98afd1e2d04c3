"""Which cells of a file of measurements belong to which test: a column each, or by the name in each line."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.wording import Note, counted
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.numbers import parse_number
from tabxai.data.reading.spellings import tidy
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import words_of
from tabxai.data.repeated.records import Records

_KIND = (
    "(lab|test|parameter|param|variable|analyte|item|measure|measurement|observation|component|concept|assay)"
)
# In the order of preference: a name reads better than a code.
_NAMES = (rf"({_KIND} ?)+(name|label)?|name|label", rf"({_KIND} ?)*(code|id|type)|loinc( code)?")
_VALUES = (
    rf"({_KIND} ?)*(value|result|result value|reading)",
    r"value ?(num|as number)|numeric (value|result)|val",
)
_UNITS = (r"((value|result|test|lab) ?)?(units?|uom)",)
_PROBE = 1000
_OFTEN = 0.1  # of the lines


@dataclass(frozen=True, eq=False)
class Cells:
    """One test's cells as they stand in the file, by patient and time."""

    name: str
    lines: Array  # positions in the file
    column: pd.Series  # the whole column that holds them
    units: pd.Series | None = None  # the whole column that holds their units
    unit: str = ""  # from under the column's name

    @property
    def values(self) -> pd.Series:
        return self.column.take(self.lines)


def cells_by_test(
    records: Records, used: Array, notes: list[str], known: Collection[str] = ()
) -> list[Cells]:
    """Each test's cells, sorted by its name. `known` are the tests that a model was trained on."""
    frame = records.lines.frame
    is_wide = bool(set(map(fold, known)) & set(map(fold, frame.columns)))
    keys = None if is_wide else _long_columns(records, used, is_expected=bool(known))
    if keys is None:
        cells = [
            Cells(str(key), used, values, unit=records.lines.units.get(key, ""))
            for key, values in frame.items()
        ]
    else:
        cells = _by_name(frame, used, *keys, notes=notes)
    return sorted(cells, key=lambda test: (fold(test.name), test.name))


def _long_columns(records: Records, used: Array, *, is_expected: bool) -> tuple[Any, Any, Any] | None:
    """The columns of the test's name, its value and its unit, if the file has a line for each result."""
    frame = records.lines.frame
    name, value, unit = (_called(frame.columns, patterns) for patterns in (_NAMES, _VALUES, _UNITS))
    if name is not None and value is not None:
        return name, value, unit
    if len(rest := [key for key in frame.columns if key != unit]) != 2:
        return None
    shares = [_share_of_numbers(frame[key].take(used[:_PROBE])) for key in rest]
    if not min(shares) < 0.5 < max(shares):
        return None
    # In any language, several results at one time show that a line is no visit.
    is_tied = (np.diff(records.owners[used]) == 0) & (np.diff(records.times[used]) == 0)
    is_long = is_expected or name is not None or is_tied.sum() > _OFTEN * len(used)
    return (rest[np.argmin(shares)], rest[np.argmax(shares)], unit) if is_long else None


def _called(keys: Collection[Any], patterns: tuple[str, ...]) -> Any:
    return next(
        (key for pattern in patterns for key in keys if re.fullmatch(pattern, words_of(str(key)))), None
    )


def _share_of_numbers(values: pd.Series) -> float:
    cells = [str(cell) for cell in values.dropna() if str(cell).strip()]
    return sum(parse_number(cell) is not None for cell in cells) / max(1, len(cells))


def _by_name(
    frame: pd.DataFrame, used: Array, name: Any, value: Any, unit: Any, *, notes: list[str]
) -> list[Cells]:
    rest = [key for key in frame.columns if key not in (name, value, unit)]
    notes.append(
        f"Each line is one result, with the test in {str(name)!r} and its value in {str(value)!r}"
        + (f"; {listed(rest, 5)} {'is' if len(rest) == 1 else 'are'} not used." if rest else ".")
    )
    codes, distinct = pd.factorize(frame[name])
    codes = codes[used]
    texts = [tidy(text_of(cell)) for cell in distinct]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spellings: dict[str, str] = {}
    for at in sorted(np.flatnonzero(counts).tolist(), key=lambda at: (-counts[at], texts[at])):
        if texts[at]:
            spellings.setdefault(fold(texts[at]), texts[at])
    if merged := sorted(
        {
            spellings[fold(text)]
            for text, count in zip(texts, counts, strict=True)
            if count and text and spellings[fold(text)] != text
        }
    ):
        notes.append(f"Merged spellings of the tests {listed(merged, 5)}.")
    places = {key: at for at, key in enumerate(spellings)}
    # A small type lets the stable sort count in place of comparing.
    tests = np.array(
        [*(places.get(fold(text), len(places)) for text in texts), len(places)],
        np.min_scalar_type(len(places)),
    )[codes]
    *parts, unnamed = np.split(
        used[np.argsort(tests, kind="stable")], np.cumsum(np.bincount(tests, minlength=len(places) + 1))[:-1]
    )
    if len(unnamed):
        notes.append(Note("Left out {} with no test.").detailed("some lines", counted(len(unnamed), "line")))
    column = (
        frame[value].astype(object) if isinstance(frame[value].dtype, pd.CategoricalDtype) else frame[value]
    )
    units = None if unit is None else frame[unit]
    return [Cells(test, lines, column, units) for test, lines in zip(spellings.values(), parts, strict=True)]
