"""Reading numbers that come with units, limits of detection, flags or an ambiguous decimal mark."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.wording import Note
from tabxai.data.reading.distinct import Distinct
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.numbers import Number, parse_number
from tabxai.data.reading.table import WORDS_FOR_MISSING, Blanking, Changes, ReadOptions, Unreadable, fold
from tabxai.data.reading.words import FLAGS, GAPS, MISSING, OTHER_FLAGS

_STRAY = Unreadable(
    "Took cells that are no numbers for missing in {}. If they mean something, recode them in the file."
)
_MIXED = "Read as categories, though many cells are numbers: {}. The codebook type number overrules that."
_PADDED = "Took numbers with leading zeros for codes in {}. The codebook type number overrules that."
_PADDED_MEASURES = (
    "Read as quantities in spite of leading zeros: {}. The codebook type category overrules that."
)
_UNITS = "Took the unit off the numbers in {}."
_FLAGGED = "Took the flags for abnormal values off the numbers in {}."
_NEGATIVE = "Took brackets or a minus after a number for a minus sign in {}."
_OPEN = Note("Had to choose between decimals and thousands in {}.", "--decimal overrules that.")
_OTHER_MARK = "Took commas for decimal marks in {}."
# By the codebook's rule: the factors for a value below and above a limit, and the note.
LIMIT_RULES = {
    "limit": (
        1,
        1,
        "Took values beyond a limit at that limit in {}. The codebook field beyond_limit overrules that.",
    ),
    "half": (1 / 2, 1, "Took values below a limit at half of it, and those above one at the limit, in {}."),
    "sqrt2": (
        2**-0.5,
        1,
        "Took values below a limit at that limit over √2, and those above one at the limit, in {}.",
    ),
    "missing": (np.nan, np.nan, Blanking("Took values beyond a limit for missing in {}.")),
}

_CODE = re.compile(r"[A-Za-z]{1,2}\d[\d.]*")  # V57 among diagnoses
_LIST = re.compile(r"\d\d?(,\d\d?){2,}")  # ticked boxes, among which 1,2 is not 1.2
_TWO_OPTIONS = re.compile(r"\d\d?,\d\d?")
_LEADING_ZERO = re.compile(r"0\d+([.,]\d+)?")
_INEXACT = re.compile(r"0\d+(\.\d+)?|\d+\.\d*[1-9]0+|\d{16,}")  # a float would lose a zero, or digits
_LITRE = re.compile(r"(?:(?<=/)|(?<=/[mdu]))l$")
_FEW_VALUES = 10
_MANY_CELLS = 50

Numbers = dict[int, Number]  # by their place among the distinct cells


class Quantities:
    """Reads the numeric columns of one table that `plain_numbers` cannot."""

    def __init__(self, options: ReadOptions, marks: Collection[str], changes: Changes) -> None:
        """`marks` are the decimal marks that the table is known to use."""
        self.units: dict[str, str] = {}
        self._options, self._marks, self._changes = options, set(marks), changes

    def of(self, column: Distinct, is_blank: Array, wanted: str | None) -> Array | None:
        """The value of each distinct cell; None if the column is no number."""
        numbers, unit = _with_one_unit(column, is_blank)
        grades = _grades(column, numbers)
        numbers = {at: number for at, number in numbers.items() if at not in grades}
        is_stray = ~is_blank
        is_stray[list(numbers)] = False
        is_worded = is_blank & np.array([bool(text) and text not in GAPS for text in column.texts])
        has_words = any(column.texts[at] not in MISSING for at in np.flatnonzero(is_worded))
        if not numbers:
            return None if (is_stray | is_worded).any() else np.full(len(is_blank), np.nan)
        if grades and wanted is None:
            column.note(self._changes, _MIXED, grades)
            return None
        if not self._is_numeric(column, numbers, is_stray, has_words or bool(unit), wanted):
            return None
        mark = self._mark(column, numbers)
        below, above, sentence = LIMIT_RULES[self._options.limit_rules.get(fold(column.name), "limit")]
        values = np.full(len(is_blank), np.nan)
        values[list(numbers)] = [
            number.value(mark) * (1, above, below)[number.side] for number in numbers.values()
        ]
        column.note(self._changes, WORDS_FOR_MISSING, np.flatnonzero(is_worded))
        column.note(self._changes, _STRAY, np.flatnonzero(is_stray))
        column.note(self._changes, sentence, [at for at, number in numbers.items() if number.side])
        column.note(self._changes, _FLAGGED, [at for at, number in numbers.items() if number.is_flagged])
        if unit:
            self.units[column.name] = unit
            self._changes.add(_UNITS, column.name, unit)
        if any(number.is_accounting for number in numbers.values()):
            self._changes.add(_NEGATIVE, column.name)
        return values

    def _is_numeric(
        self, column: Distinct, parsed: Numbers, is_stray: Array, has_words: bool, wanted: str | None
    ) -> bool:
        marked = [at for at, number in parsed.items() if number.side or number.is_flagged]
        inexact = [column.texts[at] for at in parsed if _INEXACT.fullmatch(column.texts[at])]
        if wanted == "exact":
            return not (is_stray.any() or inexact or has_words or marked)
        numbers, strays = list(parsed), np.flatnonzero(is_stray).tolist()
        if marked and wanted != "number" and _are_levels(column, parsed):
            numbers, strays = sorted(set(numbers) - set(marked)), sorted(strays + marked)
        n_numbers, n_stray = column.counts[numbers].sum(), column.counts[strays].sum()
        if n_stray >= n_numbers or wanted == "number":
            return bool(n_stray < n_numbers)
        if any(len(text) > 15 and text.isdecimal() for text in inexact):
            return False
        n_coded = sum(column.counts[at] for at in strays if _CODE.fullmatch(column.texts[at]))
        # Among a few numbers, a value such as 3+ that recurs is one more level.
        is_level = len(numbers) <= _FEW_VALUES and (
            n_stray > max(2, n_numbers / 100) or 3 * n_stray > n_numbers
        )
        is_listed = any(_LIST.fullmatch(column.texts[at]) for at in strays) and all(
            "." not in column.texts[at] for at in numbers
        )
        # Options are listed in order, which the digits of decimals are not.
        pairs = [column.texts[at].split(",") for at in numbers if _TWO_OPTIONS.fullmatch(column.texts[at])]
        if is_listed and (
            n_stray > n_numbers / 50
            or (all(int(first) < int(second) for first, second in pairs) and len(pairs) > 2)
        ):
            return False
        if is_level or (n_coded > 1 and n_coded > n_stray / 2):
            column.note(self._changes, _MIXED, strays)
            return False
        return self._options.takes_padded(column.name) or not self._are_codes(
            column, {at: parsed[at] for at in numbers}
        )

    def _are_codes(self, column: Distinct, numbers: Numbers) -> bool:
        padded = [at for at in numbers if _LEADING_ZERO.fullmatch(column.texts[at])]
        n_padded, n_numbers = column.counts[padded].sum(), column.counts[list(numbers)].sum()
        if n_padded <= (n_numbers >= _MANY_CELLS):  # one among many is a slip of the keys
            return False
        # Measurements of fixed width, such as 099 and 134, lie close together on both sides of a power of ten.
        values = [number.value(".") for number in numbers.values()]
        is_measured = (
            len(values) > _FEW_VALUES
            and 2 * n_padded < n_numbers
            and max(values) < min(1000, 5 * min(values))
        )
        column.note(self._changes, _PADDED_MEASURES if is_measured else _PADDED, padded)
        return not is_measured

    def _mark(self, column: Distinct, numbers: Numbers) -> str:
        """The decimal mark for cells like 1,234: the user's, else the one that the column proves, else the table's."""
        proved = Counter(number.mark for number in numbers.values() if number.mark)
        if len(proved) > 1 or ("," in proved and "." in self._marks):
            self._changes.add(_OTHER_MARK, column.name)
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
                f"{text!r} in column {column.name!r}{column.place(first, ', ')} may be "
                f"{text_of(numbers[first].by_comma)} or {text_of(numbers[first].by_point)}. "
                "Give --decimal comma or --decimal point."
            )
        mark = "," if marks == {","} else "."
        if mark not in text or marks != {mark}:
            self._changes.add(_OPEN, column.name, f"{text!r} is {text_of(numbers[first].value(mark))}")
        return mark


def _with_one_unit(column: Distinct, is_blank: Array) -> tuple[Numbers, str]:
    """The numeric cells and their common unit. A cell with a minority unit is left out, as its scale may differ."""
    parsed = {
        at: number for at in np.flatnonzero(~is_blank).tolist() if (number := parse_number(column.cells[at]))
    }
    # The litre has two symbols. Other letters mean something else in the other case.
    spelt = {
        _LITRE.sub("L", unit): unit
        for unit in sorted({number.unit for number in parsed.values()}, reverse=True)
    }
    parsed = {
        at: replace(number, unit=spelt[_LITRE.sub("L", number.unit)]) if "/" in number.unit else number
        for at, number in parsed.items()
    }
    units: Counter[str] = Counter()
    for at, number in parsed.items():
        units[number.unit] += column.counts[at]
    flags = _flags_among(parsed)
    unit = next(
        (unit for unit, count in units.items() if count >= 0.8 * units.total() and unit not in flags), ""
    )
    if not unit:
        parsed |= {
            at: replace(number, unit="", is_flagged=True)
            for at, number in parsed.items()
            if number.unit in flags
        }
    return {at: number for at, number in parsed.items() if number.unit in ("", unit)}, unit


def _flags_among(numbers: Numbers) -> frozenset[str]:
    units = {number.unit for number in numbers.values()}
    if units & FLAGS - {"L"} or {"h", "l"} <= units:
        return FLAGS | OTHER_FLAGS
    # Alone, L may be litres: in every cell, or among millilitres that are hundreds of times larger.
    low, rest = (
        [abs(number.value(".")) for number in numbers.values() if number.unit in among]
        for among in (["L"], ["", "N"])
    )
    return frozenset({"L", "N"} if low and rest and 50 * max(low) > np.median(rest) else ())


def _are_levels(column: Distinct, numbers: Numbers) -> bool:
    """Whether cells such as >2 are categories: the plain numbers beside them are few, whole and recurring, or absent."""
    plain = [at for at, number in numbers.items() if not (number.side or number.is_flagged)]
    if sum(not number.side for number in numbers.values()) > _FEW_VALUES:
        return False
    are_whole = all(numbers[at].by_point % 1 == 0 for at in plain)
    return are_whole and column.counts[plain].sum() >= 2 * len(plain)


def _grades(column: Distinct, numbers: Numbers) -> list[int]:
    """The cells such as 4- that are grades on a short scale, and not the accountant's −4."""
    with_minus = [at for at in numbers if re.fullmatch(r"\d\d? ?[-−–]", column.texts[at])]
    is_scale = bool(with_minus) and (
        any(re.fullmatch(r"\d\d? ?\+", text) for text in column.texts)
        or all(abs(number.by_point) in range(_FEW_VALUES + 1) for number in numbers.values())
    )
    return with_minus if is_scale else []
