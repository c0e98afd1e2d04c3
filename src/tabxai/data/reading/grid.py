"""Cells as they stand in a file, before the header is known."""

from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Grid:
    """The non-empty rows of a file or sheet."""

    flat: Cells  # row after row, and then one empty cell that pads short rows
    widths: Array  # the cells in each row
    lines: Array  # each row's line in the file, from 1
    is_delimited: bool

    @classmethod
    def of_sheet(cls, rows: Sequence[Sequence[Any]], name: str) -> "Grid":
        filled_rows = [at for at, row in enumerate(rows) if any(map(is_filled, row))]
        flat = np.array([*chain.from_iterable(rows[at] for at in filled_rows), ""], dtype=object)
        return cls(
            flat, np.array([len(rows[at]) for at in filled_rows]), np.array(filled_rows) + 1, False
        ).checked(name)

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
        return np.asarray(self.flat.take(places.ravel()), dtype=object).reshape(places.shape)

    def column(self, rows: Array, at: int) -> Cells:
        return self.flat.take(self._places(rows, at))

    @cached_property
    def _bounds(self) -> Array:
        """Where each row starts in `flat`, and where the last one ends."""
        return np.append(0, np.cumsum(self.widths))

    def _places(self, rows: Array, columns: Array | int) -> Array:
        places = self._bounds[rows] + columns
        return np.where(places < self._bounds[rows + 1], places, len(self.flat) - 1)

    def checked(self, name: str, room: int = 1) -> "Grid":
        if not len(self):
            raise InputError(f"{name} is empty.")
        check_size(name, len(self) - 1, self.width, room)
        return self


def equals(cells: Cells, cell: Any) -> Array:
    return np.asarray(pc.equal(cells, cell)) if isinstance(cells, pa.Array) else cells == cell


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def text_of(cell: Any) -> str:
    """A cell as text; a whole number has no decimal point."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
