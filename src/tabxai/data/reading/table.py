"""The readers' options, the `Table` that they return, and the limits on its size."""

import codecs
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.containers import Container
from tabxai.core.errors import InputError, check_choice, unknown
from tabxai.core.options import as_tuple, options_of
from tabxai.core.wording import Note, as_note, shortened
from tabxai.data.options import FileOptions

MAX_BYTES = 500_000_000  # of a file, once unpacked
MAX_ROWS = 5_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 50_000_000
ROOM_FOR_MEASUREMENTS = 4  # a file of repeated measurements may have so many times the bytes, rows and cells

# "number" and "text" overrule the guess; "exact" gives numbers only if no cell would be lost by it;
# "raw" is text in which no spelling is merged and no word means missing.
Wanted = Literal["number", "text", "exact", "raw"]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECIMALS = {"comma": ",", "point": ".", "dot": "."}


@dataclass
class Table:
    """A typed table, and what its source knows about it."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)  # all that was assumed, changed or left out
    how: list[str] = field(default_factory=list)  # plain facts: format, encoding, separator, sheet
    labels: dict[str, str] = field(default_factory=dict)  # column → its description in the file
    open_dates: dict[str, str] = field(default_factory=dict)  # dates left as text → why
    target: str | None = None  # the source's own default
    truth: Callable[[pd.DataFrame], pd.DataFrame] | None = None  # synthetic tables: the true attributions
    index: pd.Index | None = None  # that of a DataFrame that was given; `frame` always counts from 0
    container: Container = ""  # that of a polars or Arrow table that was given
    lines: Array | None = None  # each row's line in the file, or row in the sheet, from 1
    units: dict[str, str] = field(default_factory=dict)  # column → the unit in its cells or under its name
    # A column such as 143/68 → the two made from it.
    pairs: dict[str, list[str]] = field(default_factory=dict)
    # A column such as 1,3,4 → option → its column.
    ticked: dict[str, dict[str, str]] = field(default_factory=dict)
    # A numbered name such as AC.1 → the name in the file.
    repeated: dict[str, str] = field(default_factory=dict)
    marks: frozenset[str] = frozenset(".")  # the decimal marks that the format itself proves

    @property
    def parts(self) -> dict[str, list[str]]:
        """The columns that were split, each with those made from it."""
        return self.pairs | {
            name: list(dict.fromkeys(options.values())) for name, options in self.ticked.items()
        }


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    """The options of `read_table`, checked, and what `load_dataset` knows beforehand."""

    wanted: Mapping[str, Wanted] = field(default_factory=dict)  # by folded column name
    # By folded column name, for cells such as <5.
    limit_rules: Mapping[str, str] = field(default_factory=dict)
    results: frozenset[str] = frozenset()  # folded names of columns in which a dash is a value
    needed: tuple[str, ...] = ()  # columns that the right sheet has
    verbatim: bool = False  # names and text as pandas' own readers give them
    whole: bool = False  # the header holds the needed names, and every row below it counts
    takes_encoding: bool = True  # --encoding is about the data, and does not reach a codebook
    padded: frozenset[str] = frozenset()  # folded names of columns in which 07 is the number 7

    # Repeated measurements. Columns that are not `wanted` stay cells, so that no later result decides their type.
    is_long: bool = False

    @property
    def room(self) -> int:
        return ROOM_FOR_MEASUREMENTS if self.is_long else 1

    def types_later(self, name: str) -> bool:
        return self.is_long and fold(name) not in self.wanted

    def takes_padded(self, name: str) -> bool:
        """Whether 07 is the number 7 in this column. It always is for a fitted model, as pandas read it that way."""
        return self.verbatim or fold(name) in self.padded

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        public = options_of(FileOptions)
        for name in given:
            if name not in public:
                raise unknown("reading option", name, public)
        decimal = _DECIMALS.get(str(given.get("decimal")), given.get("decimal"))
        if decimal is not None:
            check_choice("decimal mark", decimal, (".", ","))
        if given.get("date_order") is not None:
            check_choice("date order", given["date_order"], ("dmy", "mdy", "ymd"))
        return cls(
            sheet=given.get("sheet"),
            separator=_separator(given.get("separator")),
            decimal=decimal,
            encoding=_encoding(given.get("encoding")),
            header=_header(given.get("header")),
            missing=tuple(str(code).strip() for code in as_tuple(given.get("missing"))),
            date_order=given.get("date_order"),
        )


class Blanking(Note):
    """A note, or the pattern of one, which says that cells of some `columns` were taken for missing."""

    columns: Collection[str] = ()


class Unreadable(Blanking):
    """A `Blanking` note on cells that held something unreadable, and not a code for missing."""


WORDS_FOR_MISSING = Blanking("Took words or codes for missing in {}.")


class Changes:
    """What happened to which column, so that each kind of change is said once."""

    def __init__(self) -> None:
        self._columns: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, sentence: str, name: str, detail: str = "") -> None:
        """`sentence` has {} where the columns go. The `detail` stays out of documents, so it may quote cells."""
        self._columns[sentence].append((name, f"{name!r} ({detail})" if detail else repr(name)))

    def notes(self) -> list[str]:
        notes: list[str] = []
        for sentence, entries in self._columns.items():
            names, with_details = zip(*entries, strict=True)
            note = as_note(sentence).detailed(shortened(list(map(repr, names))), shortened(with_details))
            if isinstance(note, Blanking):
                note.columns = names
            notes.append(note)
        return notes


def fold(text: Any) -> str:
    """Text without its differences in case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def check_size(name: str, rows: int, columns: int, room: int = 1) -> None:
    for count, most, what in (
        (rows, room * MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, room * MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{name} has more than {most:,} {what}, which is the limit. Use a part of it.")


def check_bytes(name: str, size: int, room: int = 1) -> None:
    if size > room * MAX_BYTES:
        raise InputError(
            f"{name} holds more than {room * MAX_BYTES // 10**6:,} MB of data, which is the limit. Use a part of it."
        )


def damaged(name: str, kind: str, error: BaseException) -> InputError:
    reason = " ".join(str(error).split())[:120]
    return InputError(
        f"Cannot read {name} as {kind} ({reason}). Save it again, without a password, or as CSV."
    )


def _separator(given: Any) -> str | None:
    separator = _SEPARATORS.get(str(given).lower(), given)
    if separator is not None and (
        not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n'
    ):
        raise InputError(
            f"separator must be one character, or tab, comma, semicolon, pipe or space; got {given!r}."
        )
    return separator


def _encoding(given: Any) -> str | None:
    if given is None:
        return None
    try:
        "a".encode(given)
        return codecs.lookup(given).name
    except (LookupError, TypeError, ValueError):
        raise InputError(f"Unknown encoding {given!r}. Usual ones are utf-8, cp1252 and utf-16.") from None


def _header(given: Any) -> int | None:
    if given is None:
        return None
    word = str(given).strip().lower()
    if word in ("false", "no", "none"):
        return 0
    if word in ("true", "yes"):
        return 1
    # 0 is refused: it means the first line in pandas, and would be "no line" here.
    if not word.isdecimal() or int(word) < 1:
        raise InputError(
            f"header must be the number of the line that holds the column names, from 1, or 'none'; got {given!r}."
        )
    return int(word)
