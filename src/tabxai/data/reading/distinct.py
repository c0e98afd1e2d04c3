"""A column as its distinct cells, so that each is looked at once."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.wording import counted
from tabxai.data.reading.grid import Cells, text_of
from tabxai.data.reading.spellings import tidy
from tabxai.data.reading.table import WORDS_FOR_MISSING, Changes


class Distinct:
    def __init__(self, cells: Cells, name: str = "", lines: Array | None = None) -> None:
        self.name = name
        self.codes, distinct = pd.factorize(
            pd.arrays.ArrowExtensionArray(cells) if isinstance(cells, pa.Array) else cells
        )
        self.cells = np.asarray(distinct, dtype=object)
        self.counts = np.bincount(self.codes)
        self._lines = lines

    @cached_property
    def texts(self) -> list[str]:
        return [tidy(text_of(cell)) for cell in self.cells]

    def as_text(self, texts: list[str | None]) -> Any:
        return pd.array(texts, dtype="str")[self.codes]

    def note(self, changes: Changes, sentence: str, chosen: Array | list[int]) -> None:
        """Say how many cells these are, where the first stands, and what some of them hold."""
        if len(chosen):
            place = "" if sentence == WORDS_FOR_MISSING else self.place(chosen[0], " from ")
            shown = listed(dict.fromkeys(self.texts[at][:30] for at in chosen), 3)
            changes.add(
                sentence, self.name, f"{counted(int(self.counts[chosen].sum()), 'cell')}{place}: {shown}"
            )

    def place(self, at: int, lead: str) -> str:
        return "" if self._lines is None else f"{lead}line {self._lines[np.argmax(self.codes == at)]}"
