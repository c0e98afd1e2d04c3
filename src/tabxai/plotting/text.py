"""Escaping, wrapping and shortening users' names for figures, pages and papers."""

import re
import textwrap
from collections.abc import Sequence
from itertools import takewhile

EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")

# XML and TeX cannot hold these at all.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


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


def all_fitted(texts: Sequence[str], width: int) -> list[str]:
    """Fit the names of one figure. If several would be cut, first drop the words that they all begin or end with."""
    is_cut = ["…" in fitted(text, width) for text in texts]
    parts = [text.partition(" = ") for text in texts]  # a value may follow the name
    words = [name.split() for (name, _, _), cut in zip(parts, is_cut, strict=True) if cut]
    if len(words) < 2:
        return [fitted(text, width) for text in texts]
    # One shared word stays on each side.
    start = max(0, _shared(words) - 1)
    end = max(0, _shared([name_words[start:][::-1] for name_words in words]) - 1)

    def short(name: str) -> str:
        name_words = name.split()
        return (
            f"{'…' if start else ''}{' '.join(name_words[start : len(name_words) - end])}{'…' if end else ''}"
        )

    return [
        fitted((short(name) if cut else name) + sign + value, width)
        for (name, sign, value), cut in zip(parts, is_cut, strict=True)
    ]


def _shared(texts: list[list[str]]) -> int:
    """How many words they all begin with."""
    return sum(1 for _ in takewhile(lambda same: len(set(same)) == 1, zip(*texts, strict=False)))
