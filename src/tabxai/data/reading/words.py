"""Words that mean yes, no or missing."""

import re
from collections.abc import Collection

YES = frozenset({"yes", "y", "true", "t", "ja", "oui", "si", "sí", "sim", "wahr", "vrai"})
NO = frozenset({"no", "n", "false", "f", "nein", "nee", "non", "não", "falsch", "faux"})

# Missing in any column, as written here: "Na" may be sodium and "Nan" a name.
MISSING = frozenset(
    {"?", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>", "\\N"}
    | {
        "NULL",
        "null",
        "Null",
        "#N/A",
        "#NA",
        "#NV",
        "#NULL!",
        "#DIV/0!",
        "#VALUE!",
        "#REF!",
        "#NUM!",
        "#NAME?",
    }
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

_PLUS = re.compile(r"\(?\+.*|[1-4] ?\+|pos\.?|positive?", re.IGNORECASE)
_OTHER_NEGATIVE = re.compile(r"0|\([-−–]\)|neg\.?|negative?", re.IGNORECASE)


def dash_is_negative(texts: Collection[str]) -> bool:
    """Whether these are test results, such as +, 2+ or pos, that have no other word for a negative one."""
    if any(text.startswith("+") for text in texts):
        return True
    return any(map(_PLUS.fullmatch, texts)) and not any(map(_OTHER_NEGATIVE.fullmatch, texts))
