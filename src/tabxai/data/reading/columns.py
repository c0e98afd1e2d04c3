"""From a column of cells to numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.wording import counted
from tabxai.data.reading.dates import has_short_year, looks_like_date, numbered_dates, parse_dates
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.numbers import Number, parse_number, plain_numbers
from tabxai.data.reading.spellings import common_spellings, tidy
from tabxai.data.reading.table import Blanking, Changes, ReadOptions, fold
from tabxai.data.reading.words import DASHES, MISSING, NO_VALUE, PANDAS_MISSING, dash_is_negative

_MISSING = Blanking("Took words or codes for missing in {}.")
_STRAY = Blanking(
    "Took cells that are no numbers for missing in {}. If they mean something, recode them in the file."
)
_STRAY_DATES = Blanking("Took cells that are no dates for missing in {}.")
_MIXED = "Read as categories, though many cells are numbers: {}. The codebook type number overrules that."
_MERGED = "Merged spellings in {}."
_UNITS = "Took the unit off the numbers in {}."
_NEGATIVE = "Took brackets or a minus after a number for a minus sign in {}."
_OPEN = "Had to choose between decimals and thousands in {}; --decimal overrules that."
_OTHER_MARK = "Took commas for decimal marks in {}."
_NUMBERED_DATES = "Took numbers for dates in {}. The codebook type number overrules that."
_SHORT_YEARS = "Took years of two digits to lie from 1969 to 2068 in {}."

_CODE = re.compile(r"[A-Za-z]{1,2}\d[\d.]*")  # V57 among diagnoses
_LIST = re.compile(r"\d\d?(,\d\d?){2,}")  # ticked boxes, among which 1,2 is not 1.2
_INEXACT = re.compile(r"0\d+(\.\d+)?|\d+\.\d*[1-9]0+|\d{16,}")  # a float would lose a zero, or digits
_FEW_VALUES = 10


class Typer:
    """Types the columns of one table, and keeps what must be said of that."""

    def __init__(self, options: ReadOptions, marks: Collection[str], lines: Array | None = None) -> None:
        """`marks` are the decimal marks that the table is known to use."""
        self.changes = Changes()
        self.open_dates: dict[str, str] = {}
        self._options = options
        self._marks = set(marks)
        self._lines = lines
        self._codes = {fold(code) for code in options.missing}
        self._coded = [
            number.value(options.decimal or ".") for number in map(parse_number, self._codes) if number
        ]

    def typed(self, name: str, cells: Array) -> Any:
        """`cells` are text or floats, and empty text is missing."""
        wanted = self._options.wanted.get(fold(name))
        if wanted in (None, "number"):
            has_points = (self._options.decimal or "".join(self._marks)) == "."
            numbers = plain_numbers(cells, allow_points=has_points)
            if numbers is not None:
                return self._finished(name, numbers, wanted)
        codes, distinct = pd.factorize(cells)
        column = _Column(name, distinct, codes)
        if wanted == "raw":
            return column.as_text([text or None for text in column.texts])
        if wanted != "text" and self._holds_dates(column):
            found = None if wanted == "exact" or self._options.verbatim else self._dates(column)
            if found is not None:
                return found[codes]
        elif wanted != "text" and (found := self._numbers(column, wanted)) is not None:
            return self._finished(name, found[codes], wanted)
        return self._text(column, may_be_boolean=wanted != "text")

    def text(self, name: str, cells: Array) -> Any:
        """Cells that are known to be categories."""
        codes, distinct = pd.factorize(cells)
        return self._text(_Column(name, distinct, codes), may_be_boolean=False)

    def without_codes(self, name: str, numbers: Array) -> Array:
        """With NaN for the user's own missing codes."""
        if not self._coded or not (is_code := np.isin(numbers, self._coded)).any():
            return numbers
        shown = listed(map(text_of, np.unique(numbers[is_code])), 3)
        self.changes.add(_MISSING, name, f"{counted(int(is_code.sum()), 'cell')}: {shown}")
        return np.where(is_code, np.nan, numbers)

    def text_without_codes(self, name: str, values: pd.Series) -> pd.Series:
        """The same for text or categories that must otherwise stay as they are."""
        found = [value for value in values.dropna().unique().tolist() if fold(text_of(value)) in self._codes]
        is_code = values.isin(found)
        if found:
            self.changes.add(_MISSING, name, f"{counted(int(is_code.sum()), 'cell')}: {listed(found, 3)}")
        return values.mask(is_code)

    def _finished(self, name: str, numbers: Array, wanted: str | None) -> Array:
        numbers = self.without_codes(name, numbers)
        if (
            wanted is None
            and not self._options.verbatim
            and (dates := numbered_dates(name, numbers)) is not None
        ):
            self.changes.add(_NUMBERED_DATES, name)
            return dates
        is_whole = (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all()
        return numbers.astype(np.int64) if is_whole else numbers

    def _is_blank(self, column: "_Column") -> Array:
        """What is missing among numbers or dates."""
        return np.array(
            [not word or word in NO_VALUE or word in self._codes for word in map(fold, column.texts)]
        )

    def _numbers(self, column: "_Column", wanted: str | None) -> Array | None:
        is_blank = self._is_blank(column)
        parsed = [
            None if blank else parse_number(cell) for cell, blank in zip(column.cells, is_blank, strict=True)
        ]
        units: Counter[str] = Counter()
        for number, count in zip(parsed, column.counts.tolist(), strict=True):
            if number:
                units[number.unit] += count
        # A unit that only some cells have may be another than that of the rest.
        unit = next((unit for unit, count in units.items() if count >= 0.8 * units.total()), "")
        numbers = {at: number for at, number in enumerate(parsed) if number and number.unit in ("", unit)}
        is_stray = ~is_blank
        is_stray[list(numbers)] = False
        is_worded = is_blank & np.array([bool(text) and text not in MISSING for text in column.texts])
        if not numbers:
            return None if (is_stray | is_worded).any() else np.full(len(parsed), np.nan)
        if not self._is_numeric(column, list(numbers), is_stray, is_worded | bool(unit), wanted):
            return None
        values = np.full(len(parsed), np.nan)
        mark = self._mark(column, numbers)
        values[list(numbers)] = [number.value(mark) for number in numbers.values()]
        self._note(_MISSING, column, is_worded)
        self._note(_STRAY, column, is_stray)
        if unit:
            self.changes.add(_UNITS, column.name, unit)
        if any(number.is_accounting for number in numbers.values()):
            self.changes.add(_NEGATIVE, column.name)
        return values

    def _is_numeric(
        self, column: "_Column", numbers: list[int], is_stray: Array, is_worded: Array, wanted: str | None
    ) -> bool:
        n_numbers, n_stray = column.counts[numbers].sum(), column.counts[is_stray].sum()
        inexact = [column.texts[at] for at in numbers if _INEXACT.fullmatch(column.texts[at])]
        if wanted == "exact":
            return not (n_stray or inexact or is_worded.any())
        if n_stray >= n_numbers or wanted == "number":
            return bool(n_stray < n_numbers)
        if any(len(text) > 15 and text.isdecimal() for text in inexact):
            return False
        n_coded = sum(
            column.counts[at] for at in np.flatnonzero(is_stray) if _CODE.fullmatch(column.texts[at])
        )
        # Among a few numbers, a value such as 3+ that recurs is one more level.
        is_level = len(numbers) <= _FEW_VALUES and (
            n_stray > max(2, n_numbers / 100) or 3 * n_stray > n_numbers
        )
        is_listed = any(_LIST.fullmatch(column.texts[at]) for at in np.flatnonzero(is_stray)) and all(
            "." not in column.texts[at] for at in numbers
        )
        if is_level or (is_listed and n_stray > n_numbers / 50) or (n_coded > 1 and n_coded > n_stray / 2):
            self._note(_MIXED, column, is_stray)
            return False
        return True

    def _mark(self, column: "_Column", numbers: dict[int, Number]) -> str:
        """The decimal mark for cells like 1,234: by the user's word, else the column's, else the table's."""
        proved = Counter(number.mark for number in numbers.values() if number.mark)
        if len(proved) > 1 or ("," in proved and "." in self._marks):
            self.changes.add(_OTHER_MARK, column.name)
        doubtful = [at for at, number in numbers.items() if number.is_open]
        if self._options.decimal or not doubtful:
            return self._options.decimal or "."
        if len(proved) == 1:
            return next(iter(proved))
        first = next((at for at in doubtful if "," in column.texts[at]), doubtful[0])
        text = column.texts[first]
        marks = set(proved) or self._marks
        if len(marks) != 1 and "," in text:
            raise InputError(
                f"{text!r} in column {column.name!r}{self._place(column, first, ', ')} may be "
                f"{text_of(numbers[first].by_comma)} or {text_of(numbers[first].by_point)}. "
                "Give --decimal comma or --decimal point."
            )
        mark = "," if marks == {","} else "."
        if mark not in text or marks != {mark}:
            self.changes.add(_OPEN, column.name, f"{text!r} is {text_of(numbers[first].value(mark))}")
        return mark

    def _holds_dates(self, column: "_Column") -> bool:
        n_dates = column.counts[column.is_date].sum()
        return bool(n_dates and n_dates > 0.75 * column.counts[~self._is_blank(column)].sum())

    def _dates(self, column: "_Column") -> Array | None:
        is_known, is_date = ~self._is_blank(column), column.is_date
        readings = parse_dates(column.texts, self._options.date_order)
        if len(readings) > 1:
            example = column.texts[int(np.argmax(is_date & (readings[0] != readings[1])))]
            self.open_dates[column.name] = (
                f"The dates in {column.name!r}, such as {example!r}, do not show which part is the day. "
                "Give --date-order dmy, mdy or ymd."
            )
            return None
        is_stray = is_known & (np.isnat(readings[0]))
        if column.counts[is_stray].sum() > column.counts[is_known].sum() / 2:
            return None
        self._note(_STRAY_DATES, column, is_stray)
        self._note(_MISSING, column, is_date & ~is_known)
        if any(map(has_short_year, column.texts)):
            self.changes.add(_SHORT_YEARS, column.name)
        return np.where(is_known, readings[0], np.datetime64("NaT", "us"))

    def _text(self, column: "_Column", *, may_be_boolean: bool) -> Any:
        # A fitted model never sees the target, where "None" is a class and "Dead" is "dead".
        verbatim = self._options.verbatim and fold(column.name) not in map(fold, self._options.needed)
        if verbatim:
            texts, words = [text_of(cell) for cell in column.cells], PANDAS_MISSING
        else:
            texts = column.texts
            is_result = fold(column.name) in self._options.results or dash_is_negative(texts)
            words = MISSING if is_result else MISSING | DASHES
        is_word = np.array([bool(text) and (text in words or fold(text) in self._codes) for text in texts])
        self._note(_MISSING, column, is_word)
        kept = {at: text for at, text in enumerate(texts) if text and not is_word[at]}
        if may_be_boolean and kept and {text.lower() for text in kept.values()} <= {"true", "false"}:
            truths = [kept[at].lower() == "true" if at in kept else None for at in range(len(texts))]
            return pd.array(truths, dtype=bool if len(kept) == len(texts) else "boolean")[column.codes]
        merged = {} if verbatim else common_spellings(kept.values(), column.counts[list(kept)])
        if merged:
            text, spelling = min(merged.items())
            more = f", and {len(merged) - 1:,} more" if len(merged) > 1 else ""
            self.changes.add(_MERGED, column.name, f"{text!r} is {spelling!r}{more}")
        return column.as_text(
            [merged.get(text, text) if at in kept else None for at, text in enumerate(texts)]
        )

    def _note(self, sentence: str, column: "_Column", is_meant: Array) -> None:
        if is_meant.any():
            meant = np.flatnonzero(is_meant)
            count = counted(int(column.counts[meant].sum()), "cell")
            place = "" if sentence == _MISSING else self._place(column, meant[0], " from ")
            shown = listed(dict.fromkeys(column.texts[at][:30] for at in meant), 3)
            self.changes.add(sentence, column.name, f"{count}{place}: {shown}")

    def _place(self, column: "_Column", at: int, lead: str) -> str:
        return "" if self._lines is None else f"{lead}line {self._lines[np.argmax(column.codes == at)]}"


class _Column:
    """A column as its distinct cells, so that each is looked at once."""

    def __init__(self, name: str, cells: Array, codes: Array) -> None:
        self.name = name
        self.cells = cells
        self.codes = codes
        self.counts = np.bincount(codes)
        self.texts = [tidy(text_of(cell)) for cell in cells]

    @cached_property
    def is_date(self) -> Array:
        return np.array([looks_like_date(text) for text in self.texts])

    def as_text(self, texts: list[str | None]) -> Any:
        return pd.array(texts, dtype="str")[self.codes]
