"""Numbers and lists as they stand in a sentence or a table."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

from tabxai.core.digits import significant

NO_VALUE = "–"

_ROUNDING_ERROR = 1e-12


def number(value: float, *, signed: bool = False) -> str:
    """Three decimals; fewer for large numbers, and two significant digits for small ones."""
    if math.isnan(value):
        return NO_VALUE
    size = abs(value)
    if size < _ROUNDING_ERROR:
        return "0.000"
    if size < 0.01:
        return significant(value, 2, signed=signed).replace("-", "−")
    form = ".3f" if size < 2 else ".2f" if size < 100 else ",.0f"
    return format(value, f"+{form}" if signed else form).replace("-", "−")


def measurement(value: float) -> str:
    """A value in the user's units, to four significant digits."""
    if math.isnan(value):
        return NO_VALUE
    return (f"{value:,.0f}" if abs(value) >= 1000 else significant(value, 4)).replace("-", "−")


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) or math.isnan(high) else f"{number(low)} to {number(high)}"


def time_words(time: float, unit: str) -> str:
    """A time with its unit, if that is known. Days that make whole years are said in years."""
    if unit == "days" and (years := round(time / 365.25)) and round(years * 365.25) == round(time):
        time, unit = years, "years"
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}".rstrip()


def percent(share: float) -> str:
    """A whole percentage. A share that only rounds to 0% or 100% becomes <1% or >99%."""
    if math.isnan(share):
        return NO_VALUE
    return "<1%" if 0 < share < 0.005 + _ROUNDING_ERROR else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def p_value(p: float) -> str:
    return NO_VALUE if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def joined(items: Iterable[str]) -> str:
    *rest, last = list(items) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def in_words(count: int) -> str:
    """A small count, spelt out."""
    words = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
    return words[count] if 0 <= count < len(words) else f"{count:,}"


def some_of(names: Sequence[str], most: int, noun: str = "other feature") -> str:
    """List the first `most` names and count the rest. A single one left over is named too."""
    return joined(names if len(names) <= most + 1 else [*names[:most], counted(len(names) - most, noun)])


def sentence(text: str) -> str:
    """Add a full stop. The first letter is not capitalised, as the text may begin with a name."""
    text = text.strip()
    return text + ("" if not text or text[-1] in ".?!" else ".")


def shortened(items: Sequence[Any], most: int = 8) -> str:
    """A list for a note, which stays short on a table with thousands of columns."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def in_a_sentence(title: str) -> str:
    """ "Random forest" as "random forest". Names such as "XGBoost" and "Brier score" keep their capital."""
    first = title.partition(" ")[0]
    return (
        title[0].lower() + title[1:]
        if first.istitle() and first.isalpha() and first not in ("Brier", "Cox")
        else title
    )


def with_article(title: str, article: str = "") -> str:
    """A model's title inside a sentence: "a random forest", but "Cox regression"."""
    words = in_a_sentence(title)
    is_counted = words.split()[-1].lower() in ("model", "forest", "machine")
    return f"{article or ('an' if words[0] in 'aeiou' else 'a')} {words}" if is_counted else words


def opening(text: str) -> str:
    """Capitalise the text, unless its first word already has a capital, as "pH" does."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


class Note(str):
    """A note with parts that not every reader gets. A paper quotes only its `fact`, and a report adds the `advice`.

    `in_full` is the fact with the cells, lines or small counts behind it. Only the terminal and the table `notes` show that.
    """

    fact: str
    advice: str
    in_full: str

    def __new__(cls, fact: str, advice: str = "", *, in_full: str = "") -> Self:
        note = super().__new__(cls, f"{in_full or fact} {advice}".strip())
        note.fact, note.advice, note.in_full = fact, advice, in_full or fact
        return note

    def format(self, *values: Any, **named: Any) -> "Note":
        return Note(self.fact.format(*values, **named), self.advice)

    def detailed(self, brief: str, in_full: str) -> Self:
        """A pattern with its {} filled in: briefly for what is shared, and in full for the user."""
        return type(self)(self.fact.format(brief), self.advice, in_full=self.in_full.format(in_full))


def as_note(note: str) -> Note:
    return note if isinstance(note, Note) else Note(note)
