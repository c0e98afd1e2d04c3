"""Guessing which columns are no features, and which numbers may not be quantities."""

import re

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.levels import MAX_LEVELS
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import NO

_PERSON = r"(patient|pat|pt|subject|subj|participant|person|respondent|case|record|study|sample|encounter)"
_NUMBER = r"(id|no|nr|nbr|num|number|#|code|key)"
_SURE_IDENTIFIER = re.compile(rf"{_PERSON} ?{_NUMBER}|id|pid|mrn|seqn|u?subjid|patient|subject|participant")
_LIKELY_IDENTIFIER = re.compile(r".*\b(id|identifier|nbr|uuid)\b.*|unnamed \d+|index|row|no|nr|#")
_CODE = re.compile(
    r".*\b(id|code|cd|type|class|category|group|region|site|centre|center|hospital|ward|race|ethnicity"
    r"|zip|postcode|icd\d*|strata|stratum|psu|location|status)\b.*"
)
_WEIGHT = re.compile(
    r".*(wgt|\b(sampl\w*|survey|final|person|design) (weight|wt)\b).*|[ps]weight|wt(mec|int|saf)\w*"
)
_SENTINELS = (-9999, -999, -99, -9, -1, 99, 999, 9999, 99999)


def _words(name: str) -> str:
    """'PatientID' and 'patient_id' both as 'patient id'."""
    return fold(re.sub(r"[^\w#]|_", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def names_a_person(name: str) -> bool:
    return bool(_SURE_IDENTIFIER.fullmatch(_words(name)))


def unfit_number(name: str, values: Array, description: str = "") -> str | None:
    """Why these numbers are no feature, if they are none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty"
    low, high = known.min(), known.max()
    if low == high:
        # A box that is either ticked or left blank does tell rows apart.
        return None if low == 1 and len(known) < len(values) else "constant"
    if low < 0 or (known != np.floor(known)).any():
        return None
    if names_a_person(name) and len(np.unique(known)) > 2:
        return "identifier"
    is_named = _LIKELY_IDENTIFIER.fullmatch(_words(name)) or "identifi" in description.lower()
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
    words = _words(name)
    if _WEIGHT.fullmatch(words) or _WEIGHT.fullmatch(_words(description)):
        return "weight", ""
    for end, others in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        is_far = np.abs(others - end).min() > np.ptp(others) or (end < -1 and others[0] >= 0)
        if end in _SENTINELS and is_far:
            return "missing", f"{end:g}"
    is_whole = (distinct == np.floor(distinct)).all()
    is_described = len(re.findall(r"\d ?=", description)) >= 2
    if is_whole and len(distinct) <= 100 and (_CODE.fullmatch(words) or is_described):
        return "code", ""
    return None
