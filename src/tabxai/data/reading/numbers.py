"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabxai.core.arrays import Array
from tabxai.data.reading.grid import Cells
from tabxai.data.reading.words import FLAGS

_SIGNED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?(?P<money>[$€£¥])? ?(?P<sign2>-)?"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*+)(?P<exponent>[eE][-+]?\d{1,4})?"
    r"(?(open)\)|(?P<minus>-)?) ?(?P<unit>(?:/?[^\W\d_]|[%‰°$€£¥])[^\s]{0,15})?"
)
_FORMS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?P<gap>[, '’])\d{3}((?P=gap)\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?P<gap>[. '’])\d{3}((?P=gap)\d{3})*)(,\d+)?"),
}
_INFINITE = re.compile(r"[-+]?(inf|infinity)", re.IGNORECASE)
_BOUND = re.compile(r"([<>≤≥⩽⩾])=? ?")
_FLAG = "|".join(sorted(FLAGS))
_FLAGGED = re.compile(rf"^({_FLAG}) |^[↑↓] ?| ?[(\[]({_FLAG})[)\]]$|(?<=[^\d ]) ({_FLAG})$| ?[*!↑↓]+$")
_PROBE = 100  # cells that show most columns of text for what they are
_ONES = str.maketrans("023456789", "1" * 9)
_LONG = 1e15  # a float may lose digits of a whole number from here on


@dataclass(frozen=True, slots=True)
class Number:
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it cannot be."""

    by_point: float
    by_comma: float
    unit: str = ""
    is_accounting: bool = False  # (5) or 5- for −5
    side: int = 0  # −1 for <5 and 1 for >90, which lie beyond a limit of detection
    is_flagged: bool = False  # as in 5.4 (H); a bare H or L is first read as a unit

    @property
    def mark(self) -> str:
        """The decimal mark that this cell proves, if any."""
        return "," if np.isnan(self.by_point) else "." if np.isnan(self.by_comma) else ""

    @property
    def is_open(self) -> bool:
        """Whether the value depends on the decimal mark, as that of 1,234 does."""
        return not self.mark and self.by_point != self.by_comma

    def value(self, mark: str) -> float:
        return self.by_comma if (self.mark or mark) == "," else self.by_point


def parse_number(cell: Any) -> Number | None:
    if not isinstance(cell, str):
        return Number(cell, cell)
    text = cell.strip()
    if not text.isascii():
        # Superscripts stay: 10³ is not 103.
        text = "".join(c if c in "⁰¹²³⁴⁵⁶⁷⁸⁹" else unicodedata.normalize("NFKC", c) for c in text)
        text = text.replace("−", "-").replace("–", "-")
    if _INFINITE.fullmatch(text):
        return Number(float(text), float(text))
    text, is_flagged = _FLAGGED.subn("", text)
    bound = _BOUND.match(text)
    match = _SIGNED.fullmatch(text, bound.end() if bound else 0)
    if not match:
        return None
    is_accounting = bool(match["open"] or match["minus"])
    sign = "-" if is_accounting or "-" in (match["sign"], match["sign2"]) else ""
    values = [
        float(
            sign + re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".") + (match["exponent"] or "")
        )
        if form.fullmatch(match["digits"])
        else np.nan
        for mark, form in _FORMS.items()
    ]
    if np.isnan(values[0]) and np.isnan(values[1]):
        return None
    side = 0 if bound is None else -1 if bound[1] in "<≤⩽" else 1
    return Number(
        values[0], values[1], match["money"] or match["unit"] or "", is_accounting, side, bool(is_flagged)
    )


def plain_numbers(cells: Cells, mark: str, *, allow_padded: bool) -> Array | None:
    """The fast path for a column of plain numbers and gaps; None if it holds anything else.

    `mark` is the decimal mark, and is empty where that is not known.
    """
    if not isinstance(cells, pa.Array):
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        of_texts = plain_numbers(pa.array(cells[is_text], pa.string()), mark, allow_padded=allow_padded)
        if of_texts is None:
            return None
        merged = np.where(is_text, np.nan, cells).astype(np.float64)
        merged[is_text] = of_texts
        return merged
    if not len(cells) or (
        len(cells) > 10 * _PROBE and plain_numbers(cells[:_PROBE], mark, allow_padded=True) is None
    ):
        return None if len(cells) else np.empty(0)
    if mark != "." and ord(".") in _bytes_of(cells)[0]:
        return None
    # Most columns need none of the mending, which is slow.
    numbers = _cast(cells, mark, allow_padded) if pc.min(pc.binary_length(cells)).as_py() else None
    if numbers is None:
        cells = pc.ascii_trim(cells, " ")
        numbers = _cast(
            pc.if_else(pc.is_in(cells, pa.array(["", "NA", "?"])), "nan", cells), mark, allow_padded
        )
    return None if numbers is None or np.fmax.reduce(np.abs(numbers)) >= _LONG else numbers


def _bytes_of(cells: pa.Array) -> tuple[Array, Array]:
    """The characters of all cells in a row, and where each cell starts and the last one ends."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    return np.frombuffer(data or b"", np.uint8)[: bounds[-1]], bounds


def _cast(cells: pa.Array, mark: str, allow_padded: bool) -> Array | None:
    """Convert non-empty cells to floats; None if one is no number, or has a leading zero that is not allowed."""
    text, bounds = _bytes_of(cells)
    if not allow_padded:
        zeros = np.flatnonzero(text.take(bounds[:-1]) == ord("0"))
        second = text[bounds[zeros[bounds[zeros + 1] - bounds[zeros] > 1]] + 1]
        if ((second >= ord("0")) & (second <= ord("9"))).any():
            return None
    if mark == ",":
        pointed = text + (text == ord(",")).view(np.uint8) * np.uint8(ord(".") - ord(","))
        cells = pa.StringArray.from_buffers(len(cells), pa.py_buffer(bounds), pa.py_buffer(pointed))
    try:
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def marks_in(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that these cells prove."""
    texts = (cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell))
    shapes = {
        text[:2] + text[2:].translate(_ONES) for text in texts
    }  # only a leading zero matters among digits
    return {number.mark for number in map(parse_number, shapes) if number and number.mark and not number.unit}
