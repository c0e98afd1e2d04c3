"""Weka's ARFF, dense and sparse. The usual readers refuse the small slips of published files."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note, counted, shortened
from tabxai.data.reading.table import Table, check_size

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_FIELD = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})\s*+(?=,)|[^,]*+),")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|(?<=\S)%|[^%])*+")
_WEIGHT = re.compile(r"(?<=\S)\s*,\s*\{\s*[\d.]+(?:[eE][-+]?\d+)?\s*\}$")
_JAVA_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_JAVA_FIELDS |= {
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "Z": "%z",
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_number: bool
    levels: list[str]  # of a nominal attribute
    date_format: str = ""  # as Java writes it


def is_arff(text: str) -> bool:
    first = re.search(r"^[ \t]*+[^%\s].*", text, re.MULTILINE)
    return first is not None and first[0].strip().lower().startswith(("@relation", "@attribute"))


def read_arff(text: str, name: str) -> Table:
    """Numeric attributes are floats, unless they hold a stray cell; nominal ones keep their declared order."""
    attributes: list[_Attribute] = []
    lines: list[tuple[int, str]] = []
    is_data = False
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = (_BEFORE_COMMENT.findall(raw)[0] if "%" in raw else raw).strip()
        if line and is_data:
            lines.append((number, line))
        elif line.lower().startswith("@attribute"):
            attributes.append(_attribute(line, f"Line {number} of {name}"))
        elif line.lower().startswith("@data"):
            is_data = True
    if not attributes or not lines:
        raise InputError(f"{name} has no {'rows after a line @data' if attributes else '@attribute lines'}.")
    check_size(name, len(lines), len(attributes))
    notes: list[str] = []
    if weighted := [number for number, line in lines if line.endswith("}") and _WEIGHT.search(line)]:
        lines = [(number, _WEIGHT.sub("", line)) for number, line in lines]
        in_full = f"The instance weights in {counted(len(weighted), 'line')} are not applied: {shortened(weighted)}."
        notes.append(Note("The instance weights are not applied.", in_full=in_full))
    is_sparse = all(line.startswith("{") for _, line in lines)
    numbers, texts = _sparse(lines, attributes, name) if is_sparse else _dense(lines, attributes, name, notes)
    frame = pd.DataFrame(numbers, copy=False)
    others = {at: _column(attributes[at], cells, notes) for at, cells in texts.items()}
    if others:
        frame = pd.concat([frame.drop(columns=list(others)), pd.DataFrame(others)], axis=1).sort_index(axis=1)
    frame.columns = pd.Index([attribute.name for attribute in attributes])
    return Table(
        frame, notes, ["sparse ARFF" if is_sparse else "ARFF"], lines=np.array([line for line, _ in lines])
    )


def _attribute(line: str, where: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    kind = match[2].lower() if match else ""
    if not match or not kind.startswith(("{", "numeric", "real", "integer", "string", "date")):
        raise InputError(
            f"{where} is {line[:60]!r}; expected @attribute, a name, and numeric, string, date or {{values}}."
        )
    levels = _fields(match[2][1:].removesuffix("}")) if kind.startswith("{") else []
    is_number = kind.startswith(("numeric", "real", "integer"))
    date_format = _unquoted(match[2][len("date") :]) if kind.startswith("date") else ""
    return _Attribute(
        _unquoted(match[1]), is_number, list(dict.fromkeys(map(_unquoted, levels))), date_format
    )


def _fields(line: str) -> list[str]:
    return _FIELD.findall(line + ",") if "'" in line or '"' in line else line.split(",")


def _unquoted(field: str) -> str:
    text = field.strip()
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])


def _dense(
    lines: list[tuple[int, str]], attributes: list[_Attribute], name: str, notes: list[str]
) -> tuple[Any, dict[int, Any]]:
    width = len(attributes)
    cells = np.empty((len(lines), width), dtype=object)
    mended = []
    for row, (number, line) in enumerate(lines):
        if line.startswith("{"):
            entries = dict(_entries(line, width, f"Line {number} of {name}"))
            cells[row] = [entries.get(at, _omitted(attribute)) for at, attribute in enumerate(attributes)]
            continue
        fields = _fields(line)
        if len(fields) == 1 and width > 1:
            fields = re.findall(rf"{_QUOTED}|\S+", line)
        if len(fields) > width and len(filled := [field for field in fields if field.strip()]) == width:
            fields = filled
            mended.append(number)
        if len(fields) != width:
            raise InputError(
                f"Line {number} of {name} has {counted(len(fields), 'value')}, but {width} attributes are "
                "declared. Mend that line."
            )
        cells[row] = fields
    if mended:
        note = Note("Skipped an empty field too many in {}.")
        notes.append(note.detailed("some lines", f"{counted(len(mended), 'line')}: {shortened(mended)}"))
    numbers = np.zeros(cells.shape, order="F")
    texts = {}
    for at, attribute in enumerate(attributes):
        column = cells[:, at]
        try:
            if attribute.is_number:
                numbers[:, at] = ["nan" if "?" in cell and cell.strip() == "?" else cell for cell in column]
                continue
        except ValueError:
            pass
        texts[at] = column
    return numbers, texts


def _sparse(
    lines: list[tuple[int, str]], attributes: list[_Attribute], name: str
) -> tuple[Any, dict[int, Any]]:
    numbers = np.zeros((len(lines), len(attributes)), order="F")
    texts = {
        at: np.full(len(lines), _omitted(attribute), dtype=object)
        for at, attribute in enumerate(attributes)
        if not attribute.is_number
    }
    for row, (number, line) in enumerate(lines):
        for at, value in _entries(line, len(attributes), f"Line {number} of {name}"):
            if at in texts:
                texts[at][row] = value
                continue
            try:
                numbers[row, at] = np.nan if value == "?" else float(value)
            except ValueError:
                raise InputError(
                    f"Line {number} of {name} gives {value!r} for {attributes[at].name!r}; expected a number or ?."
                ) from None
    return numbers, texts


def _omitted(attribute: _Attribute) -> str:
    """A sparse row leaves out zeros, and the zero of a nominal attribute is its first value."""
    return attribute.levels[0] if attribute.levels else "0" if attribute.is_number else "?"


def _entries(line: str, width: int, where: str) -> list[tuple[int, str]]:
    pairs = [field.split(None, 1) for field in _fields(line[1:-1]) if field.strip()]
    if not line.endswith("}") or any(
        len(pair) < 2 or not pair[0].isdecimal() or len(pair[0]) > 9 or int(pair[0]) >= width
        for pair in pairs
    ):
        raise InputError(
            f"{where} is no sparse row like {{0 1.5, 3 yes}} with positions below {width}. Mend it."
        )
    return [(int(at), value.strip()) for at, value in pairs]


def _column(attribute: _Attribute, cells: Any, notes: list[str]) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    values = [None if (value := _unquoted(cell)) in ("?", "") else value for cell in distinct]
    column = pd.Series(np.array(values, dtype=object)[codes], dtype="str")
    if not attribute.levels:
        return _dates(attribute, column, notes) if attribute.date_format else column
    declared = set(attribute.levels)
    undeclared = [value for value in dict.fromkeys(values) if value is not None and value not in declared]
    if undeclared:
        note, holds = Note("{}, which its @attribute line lacks."), f"{attribute.name!r} holds"
        notes.append(note.detailed(f"{holds} further values", f"{holds} {listed(undeclared, 5)}"))
    levels = [*attribute.levels, *undeclared]
    column = column.astype(pd.CategoricalDtype(levels))
    as_numbers = pd.to_numeric(pd.Index(levels), errors="coerce")
    if as_numbers.notna().all() and as_numbers.is_unique:
        return column.cat.rename_categories(as_numbers)
    return column


def _dates(attribute: _Attribute, texts: pd.Series, notes: list[str]) -> pd.Series:
    form = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda match: match[1] or _JAVA_FIELDS.get(match[0], match[0]),
        attribute.date_format,
    )
    with suppress(ValueError, re.error):
        dates = (
            pd.to_datetime(texts, format=form, utc=True, errors="coerce").dt.tz_convert(None).dt.as_unit("us")
        )
        if 2 * dates.count() >= texts.count():
            if n_lost := texts.count() - dates.count():
                note, whose = Note("Took {} not in its format for missing."), f"of {attribute.name!r}"
                notes.append(note.detailed(f"cells {whose}", f"{counted(n_lost, 'cell')} {whose}"))
            return dates
    notes.append(
        f"{attribute.name!r} does not follow its format {attribute.date_format!r}, which was not used."
    )
    return texts
