"""From a column of cells to numbers, dates or text."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.wording import counted
from tabxai.data.reading.dates import has_short_year, looks_like_date, numbered_dates, parse_dates
from tabxai.data.reading.distinct import Distinct
from tabxai.data.reading.grid import Cells, text_of
from tabxai.data.reading.numbers import parse_number, plain_numbers
from tabxai.data.reading.quantities import Quantities
from tabxai.data.reading.spellings import common_spellings
from tabxai.data.reading.table import WORDS_FOR_MISSING, Changes, ReadOptions, Unreadable, fold
from tabxai.data.reading.words import (
    DASHES,
    MISSING,
    NO_VALUE,
    PANDAS_MISSING,
    dash_is_negative,
    names_a_person,
)

_STRAY_DATES = Unreadable("Took cells that are no dates for missing in {}.")
_MERGED = "Merged spellings in {}."
_NUMBERED_DATES = "Took numbers for dates in {}. The codebook type number overrules that."
_SHORT_YEARS = "Took years of two digits to lie from 1969 to 2068 in {}."


class Typer:
    """Gives each column of one table its type, and records the changes for the notes."""

    def __init__(self, options: ReadOptions, marks: Collection[str], lines: Array | None = None) -> None:
        """`marks` are the decimal marks that the table is known to use."""
        self.changes = Changes()
        self.open_dates: dict[str, str] = {}
        self._options = options
        self.quantities = Quantities(options, marks, self.changes)
        mark = options.decimal or "".join(marks)
        # Commas in a table that also has points need a note, which the quick way does not give.
        self._plain_mark = mark if mark == "." or (mark == "," and "." not in marks) else ""
        self._lines = lines
        self._codes = {fold(code) for code in options.missing}
        self._coded = [
            number.value(options.decimal or ".") for number in map(parse_number, self._codes) if number
        ]

    def typed(self, name: str, cells: Cells) -> Any:
        wanted = self._options.wanted.get(fold(name))
        if wanted is None and names_a_person(name) and not self._options.verbatim:
            wanted = "exact"  # or 1.1 and 1.10 would be one patient
        if wanted in (None, "number"):
            allow_padded = self._options.takes_padded(name) or wanted == "number"
            if (numbers := plain_numbers(cells, self._plain_mark, allow_padded=allow_padded)) is not None:
                return self._finished(name, numbers, wanted)
        elif wanted == "exact" and not self._codes:
            numbers = plain_numbers(cells, "", allow_padded=False)  # without decimals, so no zero is lost
            if numbers is not None and np.isfinite(numbers).all():
                return self._finished(name, numbers, wanted)
        column = Distinct(cells, name, self._lines)
        if wanted == "raw":
            return column.as_text([text or None for text in column.texts])
        if wanted == "text":
            return self._text(column, may_be_boolean=False)
        is_blank = np.array(
            [not word or word in NO_VALUE or word in self._codes for word in map(fold, column.texts)]
        )
        is_date = np.array([looks_like_date(text) for text in column.texts])
        if column.counts[is_date].sum() > 0.75 * column.counts[~is_blank].sum():
            is_read = wanted != "exact" and not self._options.verbatim
            if is_read and (values := self._dates(column, ~is_blank, is_date)) is not None:
                return values[column.codes]
        elif (values := self.quantities.of(column, is_blank, wanted)) is not None:
            return self._finished(name, values[column.codes], wanted)
        return self._text(column, may_be_boolean=True)

    def text(self, name: str, cells: Array) -> Any:
        """Read cells that are known to be categories."""
        return self._text(Distinct(cells, name), may_be_boolean=False)

    def without_codes(self, name: str, numbers: Array) -> Array:
        """Replace the user's own missing codes with NaN."""
        if not self._coded or not (is_code := np.isin(numbers, self._coded)).any():
            return numbers
        shown = listed(map(text_of, np.unique(numbers[is_code])), 3)
        self.changes.add(WORDS_FOR_MISSING, name, f"{counted(int(is_code.sum()), 'cell')}: {shown}")
        return np.where(is_code, np.nan, numbers)

    def text_without_codes(self, name: str, values: pd.Series) -> pd.Series:
        """Replace the user's missing codes in text or categories, and change nothing else."""
        codes = [value for value in values.dropna().unique().tolist() if fold(text_of(value)) in self._codes]
        is_code = values.isin(codes)
        if codes:
            self.changes.add(
                WORDS_FOR_MISSING, name, f"{counted(int(is_code.sum()), 'cell')}: {listed(codes, 3)}"
            )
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
        is_whole = (numbers == np.floor(numbers)).all() and (np.abs(numbers) < 2**53).all()
        return numbers.astype(np.int64) if is_whole else numbers

    def _dates(self, column: Distinct, is_known: Array, is_date: Array) -> Array | None:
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
        column.note(self.changes, _STRAY_DATES, np.flatnonzero(is_stray))
        column.note(self.changes, WORDS_FOR_MISSING, np.flatnonzero(is_date & ~is_known))
        if any(map(has_short_year, column.texts)):
            self.changes.add(_SHORT_YEARS, column.name)
        return np.where(is_known, readings[0], np.datetime64("NaT", "us"))

    def _text(self, column: Distinct, *, may_be_boolean: bool) -> Any:
        # A fitted model never sees the target, where "None" is a class and "Dead" is "dead".
        verbatim = self._options.verbatim and fold(column.name) not in map(fold, self._options.needed)
        if verbatim:
            texts, words = [text_of(cell) for cell in column.cells], PANDAS_MISSING
        else:
            texts = column.texts
            is_result = fold(column.name) in self._options.results or dash_is_negative(texts)
            words = MISSING if is_result else MISSING | DASHES
        is_word = np.array([bool(text) and (text in words or fold(text) in self._codes) for text in texts])
        column.note(self.changes, WORDS_FOR_MISSING, np.flatnonzero(is_word))
        valid_texts = {at: text for at, text in enumerate(texts) if text and not is_word[at]}
        if (
            may_be_boolean
            and valid_texts
            and {text.lower() for text in valid_texts.values()} <= {"true", "false"}
        ):
            truths = [
                valid_texts[at].lower() == "true" if at in valid_texts else None for at in range(len(texts))
            ]
            return pd.array(truths, dtype=bool if len(valid_texts) == len(texts) else "boolean")[column.codes]
        merged = {} if verbatim else common_spellings(valid_texts.values(), column.counts[list(valid_texts)])
        if merged:
            text, spelling = min(merged.items())
            more = f", and {len(merged) - 1:,} more" if len(merged) > 1 else ""
            self.changes.add(_MERGED, column.name, f"{text!r} is {spelling!r}{more}")
        return column.as_text(
            [merged.get(text, text) if at in valid_texts else None for at, text in enumerate(texts)]
        )
