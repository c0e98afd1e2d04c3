"""Words that mean yes, no, missing, abnormal or a person's number."""

import re
import string
from collections.abc import Collection

from tabxai.data.reading.table import fold

YES = frozenset({"yes", "y", "true", "t", "ja", "oui", "si", "sí", "sim", "wahr", "vrai"})
NO = frozenset({"no", "n", "false", "f", "nein", "nee", "non", "não", "falsch", "faux"})

# Missing in any column. Case matters: "Na" may be sodium and "Nan" a name.
GAPS = frozenset(
    {"?", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>", "\\N"}
    | {"NULL", "null", "Null"}
)
# These are missing too, and always counted: a spreadsheet's errors, and Stata's and SAS's reasons from .a to .z.
MISSING = (
    GAPS
    | {"#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}
    | {f".{letter}" for letter in string.ascii_letters}
)
# Missing too, unless the column holds test results.
DASHES = frozenset({"-", "--", "---", "–", "—", "−"})
# Missing among numbers or dates, in any case. Among text they are answers.
NO_VALUE = frozenset(
    {"none", "nil", "missing", "unknown", "unk", "nd", "n.d.", "n/d", "not available", "not applicable"}
    | {"not done", "not measured", "not recorded", "no data", "..", "...", "??", "*"}
    | {word.casefold() for word in MISSING | DASHES}
)
# What pandas.read_csv takes for missing.
PANDAS_MISSING = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"}
    | {"N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)

# What a laboratory writes beside a value outside its reference range.
FLAGS = frozenset({"H", "L", "HH", "LL", "HI", "LO", "HIGH", "LOW", "High", "Low", "high", "low"})

_PERSON = r"(patient|pat|pt|subject|subj|participant|person|respondent|case|record|study|sample|encounter)"
_NUMBER = r"(id|no|nr|nbr|num|number|#|code|key)"
_SURE_IDENTIFIER = re.compile(
    rf"{_PERSON} ?{_NUMBER}|(icu ?stay|stay|hadm|admission) ?id|id|pid|mrn|seqn|u?subjid|patient|subject|participant"
)
# Normal, abnormal, critical, high and low. These count as flags only in a column that shows clearer ones.
OTHER_FLAGS = frozenset({"N", "A", "C", "h", "l"})
_UNIT = re.compile(
    r"[\w^*×µ ]{0,8}/[\w.^µ /]{1,12}|%|°?[CF]|[kmµu]?g|lbs?|[cm]?m|in|ft|[mdµu]?l"
    r"|mm ?hg|kpa|bpm|y(ea)?rs?|months|weeks|days|hours|min",
    re.IGNORECASE,
)
_PLUS = re.compile(r"\(?\+.*|[1-4] ?\+|pos\.?|positive?", re.IGNORECASE)
_OTHER_NEGATIVE = re.compile(r"0|\([-−–]\)|neg\.?|negative?", re.IGNORECASE)


def dash_is_negative(texts: Collection[str]) -> bool:
    """Whether these are test results, such as +, 2+ or pos, that have no other word for a negative one."""
    if any(text.startswith("+") for text in texts):
        return True
    return any(map(_PLUS.fullmatch, texts)) and not any(map(_OTHER_NEGATIVE.fullmatch, texts))


def words_of(name: str) -> str:
    """'PatientID' and 'patient_id' both as 'patient id'."""
    return fold(re.sub(r"[^\w#]|_", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def names_a_person(name: str) -> bool:
    return bool(_SURE_IDENTIFIER.fullmatch(words_of(name)))


def unit_in(label: str) -> str:
    """The unit, if this label under a column's name is one."""
    text = label.strip().strip("()[]")
    return text if _UNIT.fullmatch(text) else ""
