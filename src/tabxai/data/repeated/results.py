"""Reading each test's cells as a column of its own: its type, unit, limits of detection, flags and codes for missing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note, counted, shortened
from tabxai.data.codebook import Entry
from tabxai.data.joining import unit_key
from tabxai.data.missing_codes import codes_in, column_without_codes
from tabxai.data.options import DataOptions
from tabxai.data.pairs import with_pairs_split
from tabxai.data.reading.columns import Typer
from tabxai.data.reading.frames import typed_later
from tabxai.data.reading.numbers import marks_in, parse_number
from tabxai.data.reading.table import ReadOptions, Table, Wanted, fold
from tabxai.data.reading.words import FLAGS, OTHER_FLAGS, names_a_person
from tabxai.data.repeated.layout import Cells
from tabxai.data.repeated.records import Records
from tabxai.data.repeated.series import Series
from tabxai.data.repeated.timeline import Measured

_PROBE = 500  # cells of each test that show the decimal mark
_REPEATED = Note("Counted repeated lines once in {}.")
_CONFLICTING = Note(
    "A patient has different values at one time in {}. Numbers count as their mean, "
    "and of categories the first in sorted order is taken."
)


class ResultReader:
    """Reads the tests of one file. It sees only the cells that it is given, so later ones decide nothing."""

    def __init__(
        self,
        records: Records,
        cells: list[Cells],
        options: DataOptions,
        entries: Mapping[str, Entry],
        known: tuple[Measured, ...] = (),
    ) -> None:
        """`entries` is the codebook by folded name. `known` is what a model was trained on."""
        declared: dict[str, Wanted] = {"number": "number", "category": "exact"}
        wanted = {name: declared[entry.type] for name, entry in entries.items() if entry.type in declared}
        wanted |= {fold(test.name): "number" for test in known if test.is_number}
        wanted |= {fold(test.pair): "text" for test in known if test.pair}
        rules = {name: entry.beyond_limit for name, entry in entries.items() if entry.beyond_limit}
        self._reading = replace(ReadOptions.of(options.reading), wanted=wanted, limit_rules=rules)
        probes = (
            test.column.take(test.lines[:_PROBE]).tolist()
            for test in cells
            if test.column.dtype.kind not in "fiu"
        )
        self._typer = Typer(self._reading, records.lines.marks.union(*map(marks_in, probes)))
        self._records, self._entries, self._safeguards = records, entries, options.safeguards
        self._splits: list[str] = []

    @property
    def notes(self) -> list[str]:
        return [*self._typer.changes.notes(), *self._splits]

    @property
    def open_dates(self) -> dict[str, str]:
        return self._typer.open_dates

    def learn(self, cells: Cells) -> Iterator[tuple[Measured, Series]]:
        """Learn a test's type, unit and missing codes from its cells. Cells such as 143/68 give two tests."""
        values, unit = self._typed(cells)
        entry = self._entries.get(fold(cells.name), Entry())
        table = Table(values.to_frame())
        if not entry.type and values.dtype.kind == "O":
            table = with_pairs_split(table, (), self._reading.missing)
            self._splits += table.notes
        for name in table.pairs.get(cells.name, [cells.name]):
            column, details = table.frame[name], self._entries.get(fold(name), entry).details
            is_number = column.dtype.kind in "fiu" and entry.type != "category"
            is_screened = is_number and self._safeguards and not names_a_person(name)
            numbers = column.to_numpy(dtype=np.float64, na_value=np.nan) if is_screened else np.empty(0)
            codes = tuple(codes_in(numbers, details.get("low"), details.get("high")))
            measured = Measured(
                name, is_number, unit=unit, codes=codes, pair=cells.name if table.pairs else ""
            )
            series = self._series(cells, column, measured)
            yield replace(measured, changes=series.changes), series

    def read(self, cells: Cells, parts: list[Measured], where: str) -> Iterator[tuple[Measured, Series]]:
        """Read a test's cells with the type, unit and missing codes that were learnt in training."""
        values, unit = self._typed(replace(cells, name=parts[0].pair or parts[0].name))
        if unit and parts[0].unit and unit_key(unit) != unit_key(parts[0].unit):
            raise InputError(
                f"{cells.name!r} is in {parts[0].unit} in the training table, but in {unit} in {where}. "
                "Convert one of them. If they are the same, spell them alike."
            )
        table = Table(values.to_frame())
        if parts[0].pair:
            trained = replace(table, pairs={parts[0].pair: [part.name for part in parts]})
            table = with_pairs_split(table, (), self._reading.missing, trained)
        for measured in parts:
            column = table.frame[measured.name]
            if measured.is_number and column.dtype.kind not in "fiu" and column.notna().any():
                raise InputError(
                    f"{cells.name!r} holds {listed(column.dropna().unique(), 3)} in {where}, and the model needs numbers."
                )
            yield measured, self._series(cells, column, measured)

    def _typed(self, cells: Cells) -> tuple[pd.Series, str]:
        raw = cells.values
        values = typed_later(cells.name, raw, self._typer)
        units = [
            cells.unit,
            *(() if cells.units is None else cells.units.take(cells.lines).dropna().unique()),
        ]
        if raw.dtype.kind not in "fiuMb":
            units += _units_in(raw, values, self._typer.quantities.units.get(cells.name, ""))
        distinct = {unit_key(unit): unit for unit in sorted(str(unit).strip() for unit in units) if unit}
        if len(distinct) > 1:
            raise InputError(
                f"The test {cells.name!r} is in several units: {shortened(list(distinct.values()), 5)}. Convert its "
                "values to one, give each unit's lines a name of their own, or leave the test out with --drop."
            )
        return values, next(iter(distinct.values()), "")

    def _series(self, cells: Cells, values: pd.Series, measured: Measured) -> Series:
        changes, records = self._typer.changes, self._records
        if measured.codes:
            values = column_without_codes(measured.name, values, measured.codes, changes)
        series = Series.of(
            records.owners[cells.lines], records.times[cells.lines], values, is_number=measured.is_number
        )
        for sentence, count in ((_REPEATED, series.n_repeated), (_CONFLICTING, series.n_conflicting)):
            if count:
                changes.add(sentence, measured.name, counted(count, "value"))
        return series


def _units_in(raw: pd.Series, typed: pd.Series, taken_off: str) -> list[str]:
    """All units in a test's cells: the one that the reader took off, and those of the cells that it could not read."""
    is_number = typed.dtype.kind in "fiu"
    left = raw[typed.isna().to_numpy()] if is_number else raw
    counts = left.value_counts()
    numbers = [(parse_number(str(cell)), count) for cell, count in counts.items() if str(cell).strip()]
    if not is_number and 2 * sum(count for number, count in numbers if number) <= sum(
        count for _, count in numbers
    ):
        return []
    # In text, 3a and 3b are stages, and one letter is no proof of a unit.
    units = {number.unit for number, _ in numbers if number} - FLAGS - OTHER_FLAGS
    return [taken_off, *(unit for unit in units if is_number or len(unit) > 1 or not unit.isalpha())]
