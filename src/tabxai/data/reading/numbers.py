"""Numbers as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array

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
_PLAIN = re.compile(r"[-+\d.eE ]*", re.ASCII)
_PROBE = 100  # cells that show most columns of text for what they are
_LONG = 1e15  # a float may lose digits of a whole number from here on


@dataclass(frozen=True, slots=True)
class Number:
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it cannot be."""

    by_point: float
    by_comma: float
    unit: str = ""
    is_accounting: bool = False  # (5) or 5- for −5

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
    match = _SIGNED.fullmatch(text)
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
    return Number(values[0], values[1], match["money"] or match["unit"] or "", is_accounting)


def plain_numbers(cells: Array, *, allow_points: bool) -> Array | None:
    """The quick way, for a column that holds nothing but numbers as a program writes them, and gaps."""
    if len(cells) > 10 * _PROBE and plain_numbers(cells[:_PROBE], allow_points=allow_points) is None:
        return None
    texts = [cell for cell in cells.tolist() if type(cell) is str and cell not in ("NA", "?")]
    joined = "".join(texts)
    if not _PLAIN.fullmatch(joined) or ("." in joined and not allow_points):
        return None
    try:
        if len(texts) < len(cells) or "" in texts:
            cells = np.where((cells == "") | (cells == "NA") | (cells == "?"), np.nan, cells)
        numbers = cells.astype(np.float64)
    except ValueError:
        return None
    return None if texts and (np.abs(numbers) >= _LONG).any() else numbers


def marks_in(cells: Iterable[Any]) -> Counter[str]:
    """The decimal marks that these cells prove."""
    texts = {cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)}
    return Counter(
        number.mark for number in map(parse_number, texts) if number and number.mark and not number.unit
    )
