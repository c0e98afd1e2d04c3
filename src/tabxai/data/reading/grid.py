"""Cells as they stand in a file, before the header is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.reading.table import check_size


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything. A cell is text, or a float that a workbook stored as a number."""

    cells: Array
    lines: Array  # each row's line in the file, from 1
    widths: Array | None  # of delimited text: the fields in each row, before padding

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], lines: list[int], name: str, *, is_delimited: bool) -> "Grid":
        kept = [at for at, row in enumerate(rows) if any(map(is_filled, row))]
        if not kept:
            raise InputError(f"{name} is empty.")
        widths = np.array([len(rows[at]) for at in kept])
        check_size(name, len(kept) - 1, int(widths.max()))
        cells = np.full((len(kept), widths.max()), "", dtype=object)
        for target, at in zip(cells, kept, strict=True):
            target[: len(rows[at])] = rows[at]
        return cls(cells, np.array(lines)[kept], widths if is_delimited else None)


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def text_of(cell: Any) -> str:
    """A cell as text; a whole number has no decimal point."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
