"""What the rows of a table usually look like, so that other rows stand out."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.data.reading.grid import Grid, is_filled, text_of
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import DASHES, NO_VALUE

# A number, a date or a time, perhaps with a unit.
_NUMERIC = re.compile(
    r"[-+−(<>=≤≥~$€£ ]*+[.,]?\d[-+\d.,:/' ]*+"
    r"(e[-+]?\d+|t[-+\d:.z]+|[a-z]{3,9}[-\d ]+|%|[*!↑↓]+|[hl]|(?<= )[^\W\d]\S*)?\)?|[-+]?inf"
)
_MOST_COLUMNS = 200

STRETCH = 100  # rows that show what is usual


@dataclass(frozen=True)
class Look:
    """How one row compares with the usual ones."""

    filled: int  # cells that hold anything
    distinct: int
    dashes: int
    words: int  # text where numbers are usual
    novel: int  # text that its column of categories does not hold otherwise
    numbers: int  # numbers where numbers are usual
    known: int  # a usual category
    gaps: float  # the share of the columns that are always filled which it leaves empty

    @property
    def odd(self) -> int:
        return self.words + self.novel

    @property
    def usual(self) -> int:
        return self.numbers + self.known


class RowProfile:
    """What is usual in each column, from a stretch of rows below any titles. Of a wide table it uses both ends."""

    def __init__(self, grid: Grid, stretch: range) -> None:
        half = _MOST_COLUMNS // 2
        width = grid.width
        self._grid = grid
        self._stretch = stretch
        self._columns = np.r_[:half, width - half : width] if width > _MOST_COLUMNS else np.arange(width)
        sample = grid.block(stretch, self._columns)
        is_full = np.vectorize(is_filled, otypes=[bool])(sample)
        self.filled = float(np.quantile(is_full.sum(axis=1), 0.75, method="higher"))
        is_typical = is_full.sum(axis=1) >= self.filled / 2
        self._always = is_full[is_typical].mean(axis=0) >= 0.9
        self._counts = [Counter(filter(_is_value, map(_word, column))) for column in sample.T]
        self._is_numeric = [
            sum(n for word, n in counts.items() if _NUMERIC.fullmatch(word)) > 0.6 * counts.total()
            for counts in self._counts
        ]
        self.has_numbers = any(self._is_numeric)

    def look(self, row: int) -> Look:
        cells = [_word(cell) for cell in self._grid.block([row], self._columns)[0]]
        tally: Counter[str] = Counter()
        for word, counts, is_numeric in zip(cells, self._counts, self._is_numeric, strict=True):
            if not _is_value(word):
                continue
            if is_numeric:
                tally["numbers" if _NUMERIC.fullmatch(word) else "words"] += 1
            elif counts[word] > (row in self._stretch):
                tally["known"] += 1
            elif 0 < len(counts) <= counts.total() / 2:
                tally["novel"] += 1
        is_empty = np.array([not word for word in cells])
        return Look(
            filled=int((~is_empty).sum()),
            distinct=len(set(cells) - {""}),
            dashes=sum(word in DASHES for word in cells),
            gaps=float(is_empty[self._always].mean()) if self._always.any() else 0.0,
            **{kind: tally[kind] for kind in ("words", "novel", "numbers", "known")},
        )


def _word(cell: Any) -> str:
    return fold(text_of(cell))


def _is_value(word: str) -> bool:
    return bool(word) and word not in NO_VALUE
