"""Users' names as a figure, a page or a paper can hold them."""

import re
import textwrap

EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")

# XML and TeX cannot hold these at all.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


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
