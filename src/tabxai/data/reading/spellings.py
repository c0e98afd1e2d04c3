"""Text that is typed in several ways but means one thing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from tabxai.data.reading.table import fold

_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_ABBREVIATED = ({"y": "yes", "n": "no"}, {"t": "true", "f": "false"}, {"m": "male", "f": "female"})
_GENOTYPE = re.compile(r"(?:([A-Za-z])/?(?i:\1))+")


def tidy(text: str) -> str:
    """Without spaces at the ends, odd spaces within, or accents that are stored apart from their letter."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())


def common_spellings(texts: Iterable[str], counts: Iterable[int]) -> dict[str, str]:
    """The commonest spelling of each text, for those texts that are spelt another way."""
    totals: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        totals[text] += count
    keys = {text: _key(text) for text in totals}
    distinct = set(keys.values())
    # In Aa, AA and aa, the case is the meaning.
    if all(map(_GENOTYPE.fullmatch, totals)) and len(distinct) == 1:
        return {}
    for longer in _ABBREVIATED:
        if distinct <= {*longer, *longer.values()}:
            keys = {text: longer.get(key, key) for text, key in keys.items()}
            break
    alike = defaultdict(list)
    for text, key in keys.items():
        alike[key].append(text)
    merged = {}
    for spellings in alike.values():
        best = min(spellings, key=lambda text: (-totals[text], text))
        merged.update({text: best for text in spellings if text != best})
    return merged


def _key(text: str) -> str:
    key = fold(text).translate(_TYPOGRAPHY)
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key
