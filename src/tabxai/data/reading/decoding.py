"""From bytes to text."""

import codecs
import re

from tabxai.core.errors import InputError
from tabxai.core.wording import Note

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "big5", "cp949"]
_SAMPLE = 2**16
_FORMATS = "Use CSV, Excel, ARFF, Parquet, SPSS, Stata or SAS."


def decode(content: bytes, name: str, given: str | None, notes: list[str]) -> tuple[str, str]:
    """The text and its encoding."""
    encoding = given or _unicode_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        # Text that is UTF-8 but for a few bytes would be garbled by any other encoding.
        if given or encoding != "utf-8" or _is_mostly_utf8(content):
            line = content.count(b"\n", 0, start) + 1
            raise InputError(
                f"Line {line} of {name} is not valid {encoding}. Mend it, or name the encoding with --encoding."
            ) from None
        encoding = _legacy_encoding(content)
        text = content.decode(encoding, errors="replace")
        example = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", text)
        notes.append(
            Note(
                f"{name} is not UTF-8 and was read as {encoding}, which gives {example and example[0]!r}.",
                "--encoding chooses another.",
            )
        )
    head = text[:_SAMPLE]
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", head)) > 2 + len(head) / 20 or head.startswith("%PDF"):
        raise InputError(f"{name} is not a table in a known format. {_FORMATS}")
    if re.match(r'\W?\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*"[^"]*"\s*:)', head, re.IGNORECASE):
        raise InputError(f"{name} holds HTML, XML or JSON. {_FORMATS}")
    return text.replace("\ufeff", "").replace("\x00", "").rstrip("\x1a"), encoding


def _unicode_encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:_SAMPLE]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode("utf-8", errors="replace")
    broken = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", errors="ignore")) > 4 * broken


def _legacy_encoding(content: bytes) -> str:
    """Accents stand alone among plain letters, and detectors guess badly on those; other scripts come in runs."""
    runs = re.findall(rb"[\x80-\xff]+", content[: 64 * _SAMPLE])
    if sum(len(run) for run in runs if len(run) > 2) > sum(map(len, runs)) / 3:
        from charset_normalizer import from_bytes

        words = re.findall(rb"[\x80-\xff][\x40-\xff ]*", content[: 64 * _SAMPLE])
        best = from_bytes(b" ".join(words[:2000]), cp_isolation=_OTHER_SCRIPTS).best()
        if best is not None:
            return best.encoding
    return "cp1252"
