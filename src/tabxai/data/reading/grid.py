"""Cells as they stand in a file, before the header is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.reading.table import check_size

# Text stays in Arrow, since a Python string for each cell costs most of the time and memory of reading.
# A workbook's cells are objects: text, or a float where it stored a number. Empty text is missing.
Cells: TypeAlias = pa.Array | Array

FIELD_END = "\0"  # decoded text never holds it


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything."""

    flat: Cells  # row after row, and then one empty cell that pads short rows
    widths: Array  # the cells in each row
    lines: Array  # each row's line in the file, from 1
    is_delimited: bool
    # A stretch of equally wide rows in a long file is held by columns, and is not in `flat`.
    bulk: pa.Table | None = None
    bulk_rows: range = range(0)

    @classmethod
    def of_sheet(cls, rows: Sequence[Sequence[Any]], name: str) -> "Grid":
        kept = [at for at, row in enumerate(rows) if any(map(is_filled, row))]
        flat = np.array([*chain.from_iterable(rows[at] for at in kept), ""], dtype=object)
        return cls(flat, np.array([len(rows[at]) for at in kept]), np.array(kept) + 1, False)._checked(name)

    @classmethod
    def of_text(cls, rows: list[str], lines: list[int], name: str) -> "Grid":
        """Each row is its fields with `FIELD_END` between them."""
        fields = pc.split_pattern(pa.array([*rows, ""], pa.string()), FIELD_END)
        return cls(fields.values, np.diff(fields.offsets)[:-1], np.array(lines), True)._checked(name)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def width(self) -> int:
        return int(self.widths.max())

    def row(self, at: int) -> Array:
        return self.block([at])[0]

    def block(self, rows: Sequence[int] | Array, columns: Array | None = None) -> Array:
        """rows × columns, as objects. The rows are in order."""
        rows, columns = np.asarray(rows, dtype=np.intp), np.arange(self.width) if columns is None else columns
        places = self._places(rows[:, None], columns)
        cells = np.asarray(self.flat.take(places.ravel()), dtype=object).reshape(places.shape)
        first, last = np.searchsorted(rows, [self.bulk_rows.start, self.bulk_rows.stop])
        if self.bulk is not None and first < last:
            for at in np.flatnonzero(columns < self.bulk.num_columns):
                cells[first:last, at] = self._of_bulk(rows[first:last], columns[at]).to_numpy()
        return cells

    def column(self, rows: Array, at: int) -> Cells:
        first, last = np.searchsorted(rows, [self.bulk_rows.start, self.bulk_rows.stop])
        if self.bulk is None or first == last or at >= self.bulk.num_columns:
            return self.flat.take(self._places(rows, at))
        above, below = (self.flat.take(self._places(part, at)) for part in (rows[:first], rows[last:]))
        return pa.concat_arrays([above, *self._of_bulk(rows[first:last], at).chunks, below])

    def with_bulk(self, bulk: pa.Table, line: int, name: str) -> "Grid":
        """With these rows put in, one for each line from `line` on."""
        at, count = int(np.searchsorted(self.lines, line)), len(bulk)
        return replace(
            self,
            widths=np.insert(self.widths, at, np.full(count, bulk.num_columns)),
            lines=np.insert(self.lines, at, np.arange(line, line + count)),
            bulk=bulk,
            bulk_rows=range(at, at + count),
        )._checked(name)

    def _of_bulk(self, rows: Array, at: int) -> pa.ChunkedArray:
        assert self.bulk is not None
        stretch = self.bulk.column(int(at)).slice(rows[0] - self.bulk_rows.start, rows[-1] - rows[0] + 1)
        return stretch if len(stretch) == len(rows) else stretch.take(rows - rows[0])

    @cached_property
    def _bounds(self) -> Array:
        """Of each row in `flat`."""
        widths = self.widths.copy()
        widths[self.bulk_rows.start : self.bulk_rows.stop] = 0
        return np.append(0, np.cumsum(widths))

    def _places(self, rows: Array, columns: Array | int) -> Array:
        places = self._bounds[rows] + columns
        return np.where(places < self._bounds[rows + 1], places, len(self.flat) - 1)

    def _checked(self, name: str) -> "Grid":
        if not len(self):
            raise InputError(f"{name} is empty.")
        check_size(name, len(self) - 1, self.width)
        return self


def equals(cells: Cells, cell: Any) -> Array:
    return np.asarray(pc.equal(cells, cell)) if isinstance(cells, pa.Array) else cells == cell


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def text_of(cell: Any) -> str:
    """A cell as text; a whole number has no decimal point."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
