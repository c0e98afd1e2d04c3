"""Numbers as people write them."""

import re
import unicodedata
from collections import Counter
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
        """Like 1,234, which is a thousand times more in one country than in another."""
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
    """The quick way, for a column of nothing but gaps and numbers as a program writes them.

    `mark` is the decimal mark, and is empty where that is not known.
    """
    if not isinstance(cells, pa.Array):
        is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
        found = plain_numbers(pa.array(cells[is_text], pa.string()), mark, allow_padded=allow_padded)
        if found is None:
            return None
        numbers = np.where(is_text, np.nan, cells).astype(np.float64)
        numbers[is_text] = found
        return numbers
    validity, offsets, data = cells.buffers()
    text = b"" if data is None else data.to_pybytes()
    if text.translate(None, b"0123456789+-eENA?" + mark.encode()):
        return None
    if mark == ",":
        buffers = [validity, offsets, pa.py_buffer(text.replace(b",", b"."))]
        cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    if b"A" in text or b"?" in text or pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(pc.is_in(cells, pa.array(["", "NA", "?"])), None, cells)
    try:
        numbers = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None
    return (
        None
        if (np.abs(numbers) >= _LONG).any() or (not allow_padded and _is_padded(cells, numbers))
        else numbers
    )


def _is_padded(cells: pa.Array, numbers: Array) -> bool:
    starts = pc.starts_with(cells, "0").fill_null(False).to_numpy(zero_copy_only=False)
    return bool(
        (starts & (numbers >= 1)).any() or (starts.any() and pc.any(pc.starts_with(cells, "00")).as_py())
    )


def marks_in(cells: Iterable[Any]) -> Counter[str]:
    """The decimal marks that these cells prove."""
    texts = {cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)}
    return Counter(
        number.mark for number in map(parse_number, texts) if number and number.mark and not number.unit
    )
