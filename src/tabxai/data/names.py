"""Finding the columns and values that a user named."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tabxai.core.errors import unknown
from tabxai.core.options import as_tuple
from tabxai.core.schema import plain
from tabxai.data.reading.table import fold


def label_of(value: Any) -> str | int | float | bool:
    """A class or category as a plain value. 2.0 is 2, however the file happened to store it."""
    label = plain(value)
    return int(label) if isinstance(label, float) and label.is_integer() and abs(label) < 2**53 else label


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Numbers by size, then text by code point, as scikit-learn orders classes."""
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def match_key(value: Any) -> Any:
    """Equal for ' Yes' and 'yes', and for '1', 1 and 1.0."""
    text = fold(value)
    try:
        number = int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
    return number if isinstance(number, int) or np.isfinite(number) else text


class Finder:
    """Looks up names as written, else whatever their case and spacing, if that leaves no doubt."""

    def __init__(self, known: Sequence[Any], where: str) -> None:
        self._known = known
        self._where = where
        self._exact = {str(name): name for name in known}
        self._loose: dict[Any, list[Any]] = {}
        self._joined: dict[str, list[Any]] = {}  # LightGBM stores "blood pressure" as "blood_pressure"
        for name in known:
            self._loose.setdefault(match_key(name), []).append(name)
            self._joined.setdefault(str(name).replace(" ", "_"), []).append(name)

    def get(self, given: Any) -> Any:
        if str(given) in self._exact:
            return self._exact[str(given)]
        matches = self._joined.get(str(given)) or self._loose.get(match_key(given), [])
        return matches[0] if len(matches) == 1 else None

    def one(self, what: str, given: Any) -> Any:
        match = self.get(given)
        if match is None:
            raise unknown(what, given, self._known, where=self._where)
        return match

    def several(self, what: str, given: Any) -> list[Any]:
        """Each item is a name or a comma-separated list of names, which may hold commas themselves."""
        matches = []
        for item in as_tuple(given):
            pieces = str(item).split(",")
            while pieces:
                ends = range(len(pieces), 0, -1)
                end = next((end for end in ends if self.get(",".join(pieces[:end])) is not None), 1)
                name, pieces = ",".join(pieces[:end]), pieces[end:]
                if name.strip():
                    matches.append(self.one(what, name if self.get(name) is not None else name.strip()))
        return list(dict.fromkeys(matches))
