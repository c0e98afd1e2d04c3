"""Numbers and names as a report prints them."""

import math
import re
import textwrap
from collections.abc import Iterable

NO_VALUE = "–"
EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")

_ROUNDING_ERROR = 1e-12
_TITLES = {
    "lime": "LIME",
    "shap": "SHAP",
    "tree-shap": "TreeSHAP",
    "kernel-shap": "KernelSHAP",
    "anchors": "Anchors",
    "ebm": "EBM",
    "ebm terms": "EBM terms",
    "tabnet": "TabNet",
    "counterfactual": "Counterfactual",
    "nearest-unlike": "Nearest unlike row",
    "examples": "Examples",
    "random": "Random",
    "global": "Global",
    "impurity": "Impurity",
    "permutation": "Permutation",
}
# XML and TeX cannot hold these at all.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def number(value: float, *, signed: bool = False) -> str:
    """Three decimals; fewer for large numbers, and two significant digits for small ones."""
    if math.isnan(value):
        return NO_VALUE
    size = abs(value)
    if size < _ROUNDING_ERROR:
        return "0.000"
    form = ".2g" if size < 0.01 else ".3f" if size < 2 else ".2f" if size < 100 else ",.0f"
    return format(value, "+" * signed + form).replace("-", "−")


def measurement(value: float) -> str:
    """A value in the user's units, to four significant digits."""
    if math.isnan(value):
        return NO_VALUE
    return format(value, ",.0f" if abs(value) >= 1000 else ".4g").replace("-", "−")


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) or math.isnan(high) else f"{number(low)} to {number(high)}"


def percent(share: float) -> str:
    """Whole per cent, but never 0% or 100% for what is not."""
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


def sentence(text: str) -> str:
    """With a full stop. Its first letter stays, as it may be that of a name."""
    text = text.strip()
    return text + ("" if not text or text[-1] in ".?!" else ".")


def explainer_title(name: str) -> str:
    return _TITLES.get(name, name)


def metric_title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def fitted(text: str, width: int = 26, lines: int = 2) -> str:
    """A name for a figure: wrapped, and cut in the middle if need be, as names often differ at the end."""
    text = " ".join(printable(text).split())
    if EAST_ASIAN.search(text):
        width //= 2  # East Asian letters are twice as wide
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        end = f"…{text[1 - width :]}" if lines > 1 else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
        wrapped = [*wrapped[: lines - 1], end]
    return "\n".join(wrapped)


def slug(text: str) -> str:
    """A name that is safe for a file or a link."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:80] or "unnamed"
