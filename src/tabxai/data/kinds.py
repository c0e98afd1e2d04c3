"""Guessing which columns are no features, and which numbers may not be quantities."""

import re

import numpy as np
import pandas as pd
from scipy.special import kolmogorov

from tabxai.core.arrays import Array
from tabxai.data.levels import MAX_LEVELS
from tabxai.data.missing_codes import codes_in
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
_AMOUNT = re.compile(r"platelet|plt|count|cost|charge|price|income|salary|load|reads|volume|area")


def unfit_number(name: str, values: Array, description: str = "") -> str | None:
    """The reason why a numeric column cannot be a feature, or None."""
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


def is_record_number(name: str, values: Array) -> bool:
    """Whether these look like record numbers. Unlike measurements, those never tie and do not cluster about a mean."""
    known = np.sort(values[~np.isnan(values)])
    steps = np.diff(known)
    if len(known) < 50 or known[0] < 0 or (known % 1).any() or not steps.all() or _AMOUNT.search(fold(name)):
        return False
    # Chance would tie half as many pairs as it makes neighbours.
    if (steps == 1).sum() >= 30:
        return True
    is_long = known[0] >= 10**7 and len(text_of(known[0])) == len(text_of(known[-1]))
    return bool(is_long or (known[0] >= 10**5 and is_evenly_spread(known)))


def is_evenly_spread(ordered: Array) -> bool:
    """Whether sorted values look uniform. Those span 3.5 SDs, and a bell-shaped sample of 50 or more well over 4."""
    distance = np.abs((ordered - ordered[0]) / np.ptp(ordered) - np.linspace(0, 1, len(ordered))).max()
    return bool(np.ptp(ordered) < 3.9 * ordered.std() and kolmogorov(distance * np.sqrt(len(ordered))) > 1e-4)


def unfit_text(name: str, values: pd.Series) -> str | None:
    """The reason why a column of text or categories cannot be a feature, or None."""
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
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 3:
        return None
    words = words_of(name)
    if _WEIGHT.fullmatch(words) or _WEIGHT.fullmatch(words_of(description)):
        return "weight", ""
    if codes := codes_in(values):
        return "missing", ", ".join(map(text_of, codes))
    is_whole = (distinct == np.floor(distinct)).all()
    is_described = len(re.findall(r"\d ?=", description)) >= 2
    if is_whole and len(distinct) <= 100 and (_CODE.fullmatch(words) or is_described):
        return "code", ""
    return None
