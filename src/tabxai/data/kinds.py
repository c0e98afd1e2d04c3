"""Guessing which columns are no features, and which numbers may not be quantities."""

import re

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.levels import MAX_LEVELS
from tabxai.data.reading.grid import text_of
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import NO, names_a_person, words_of

_LIKELY_IDENTIFIER = re.compile(r".*\b(id|identifier|nbr|uuid)\b.*|unnamed \d+|index|row|no|nr|#")
_CODE = re.compile(
    r".*\b(id|code|cd|type|class|category|group|region|site|centre|center|hospital|ward|race|ethnicity"
    r"|zip|postcode|icd\d*|strata|stratum|psu|location|status)\b.*"
)
_DIAGNOSIS = re.compile(r"(.* )?(icd ?\d*|diagnos[ie]s|diag|dx|drg|atc)( ?(code|cd|\d+))*")
_WEIGHT = re.compile(
    r".*(wgt|\b(sampl\w*|survey|final|person|design) (weight|wt)\b).*|[ps]weight|wt(mec|int|saf)\w*"
)
_MISSING_CODE = re.compile(r"-[1-9]|-?(7+|8+|9+|66+|9+[678])")


def unfit_number(name: str, values: Array, description: str = "") -> str | None:
    """Why these numbers are no feature, if they are none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty"
    low, high = known.min(), known.max()
    if low == high:
        # A box that is either ticked or left blank does tell rows apart.
        return None if low == 1 and len(known) < len(values) else "constant"
    if low >= 0 and names_a_person(name) and len(np.unique(known)) > 2:
        return "identifier"
    if low < 0 or (known != np.floor(known)).any():
        return None
    is_named = _LIKELY_IDENTIFIER.fullmatch(words_of(name)) or "identifi" in description.lower()
    if is_named and len(np.unique(known)) > max(len(known) / 2, 5):
        return "identifier"
    if len(known) >= 30 and high - low == len(known) - 1 and (np.diff(known) == 1).all():
        return "identifier"
    return None


def unfit_text(name: str, values: pd.Series) -> str | None:
    """Why this column of text or categories is no feature, if it is none."""
    known = values.dropna()
    distinct = known.unique()
    if not len(distinct):
        return "empty"
    if len(distinct) == 1:
        return "constant" if len(known) == len(values) or fold(distinct[0]) in NO else None
    if names_a_person(name) and len(distinct) > 2:
        return "identifier"
    if _DIAGNOSIS.fullmatch(words_of(name)) and all(" " not in str(value) for value in distinct[:1000]):
        return None
    is_all_different = len(distinct) == len(known) >= 8
    if len(distinct) <= MAX_LEVELS and not is_all_different:
        return None
    words = np.mean([len(str(value).split()) for value in distinct[:1000]])
    if len(distinct) > len(known) / 2:
        return "free text" if words >= 3 else "identifier"
    return "free text" if words >= 8 and len(distinct) > len(known) / 10 else None


def doubt_about(name: str, values: Array, description: str = "") -> tuple[str, str] | None:
    """The kind of doubt that a numeric feature raises ("weight", "missing" or "code"), and a detail."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return None
    words = words_of(name)
    if _WEIGHT.fullmatch(words) or _WEIGHT.fullmatch(words_of(description)):
        return "weight", ""
    if codes := _missing_codes(distinct, counts):
        return "missing", ", ".join(f"{code:.0f}" for code in codes)
    is_whole = (distinct == np.floor(distinct)).all()
    is_described = len(re.findall(r"\d ?=", description)) >= 2
    if is_whole and len(distinct) <= 100 and (_CODE.fullmatch(words) or is_described):
        return "code", ""
    return None


def _missing_codes(distinct: Array, counts: Array) -> list[float]:
    """Values such as 77, 99 and −9 that stand apart at the ends of the sorted distinct values."""
    ends = {*distinct[:5].tolist(), *distinct[-5:].tolist()}
    codes = sorted(value for value in ends if _MISSING_CODE.fullmatch(text_of(value)))
    rest = distinct[~np.isin(distinct, codes)]
    if len(rest) < 2:
        return []
    low, high = rest[0], rest[-1]
    for code in (code for code in codes if code > 0):
        high = max(high, code) if code - high <= high - low else high
    below, above = [code for code in codes if code < min(low, 0)], [code for code in codes if code > high]
    is_far = bool(below) and low - below[-1] > high - low
    is_coded = is_far or (low >= 0 and any(code == -9 or code < -10 for code in below))
    return (below if is_coded else []) + (
        above if _are_codes(above, high, counts[np.isin(distinct, above)].sum()) else []
    )


def _are_codes(above: list[float], high: float, n_cells: int) -> bool:
    """A stray 77 or 9 is more likely a measurement."""
    if not above or above[-1] < 9 or (above == [9] and high > 4):
        return False
    return n_cells >= 3 or above[-1] in (99, 999, 9999, 99999)
