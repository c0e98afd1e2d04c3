"""From CSV and its relatives to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

from tabxai.core.errors import InputError
from tabxai.core.wording import counted, shortened
from tabxai.data.reading.grid import Grid
from tabxai.data.reading.table import ReadOptions, check_size

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_UNSPLIT = re.compile(r"[\t;|]|(?<!\d),(?! )|,(?![\d ])|,\d+,")
_MOST_SHARED = 20_000
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2_000_000


def read_delimited(text: str, name: str, options: ReadOptions, notes: list[str]) -> tuple[Grid, str]:
    """The cells, and the separator."""
    check_size(name, max(text.count("\n"), text.count("\r")) - 1, 1)
    told = re.match(r'"?sep=([^\r\n"])"?[,;]*(?=[\r\n])', text, re.IGNORECASE)
    if told:
        text = text[told.end() :]
    separator = options.separator or (told[1] if told else _likely_separator(text[:_SAMPLE_CHARACTERS]))
    check_size(name, 1, len(re.split(r"[\r\n]", text[:_SAMPLE_CHARACTERS], maxsplit=1)[0].split(separator)))
    try:
        rows, lines, wrapped = _rows(text, name, separator, options, strict=True)
    except InputError as error:
        # A stray quote is harmless as long as it swallows no line.
        if not isinstance(error.__cause__, csv.Error):
            raise
        rows, lines, wrapped = _rows(text, name, separator, options, strict=False)
        if wrapped:
            raise
    if wrapped:
        notes.append(
            f"Text in quotes runs over several lines in {counted(len(wrapped), 'row')}, "
            f"from line {shortened(wrapped, 5)}."
        )
    return Grid.of(rows, lines, name, is_delimited=True), separator


def separator_name(separator: str) -> str:
    return _NAMES.get(separator, repr(separator))


def _reader(text: str, separator: str, *, strict: bool = False, keep_spaces: bool = False) -> Any:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    skip = separator == " " or not keep_spaces
    return csv.reader(lines, delimiter=separator, skipinitialspace=skip, strict=strict)


def _rows(
    text: str, name: str, separator: str, options: ReadOptions, *, strict: bool
) -> tuple[list[tuple[str, ...]], list[int], list[int]]:
    """The rows, the line on which each starts, and those lines whose row runs on."""
    reader = _reader(text, separator, strict=strict, keep_spaces=options.verbatim)
    rows, lines, wrapped = [], [], []
    seen: dict[str, str] = {}
    line, width = 1, 1
    try:
        for row in reader:
            # Equal cells share one string, which saves most of the memory of a registry export.
            rows.append(tuple(map(seen.setdefault, row, row)))
            if len(seen) > _MOST_SHARED:
                seen.clear()
            lines.append(line)
            if reader.line_num > line:
                wrapped.append(line)
            line = reader.line_num + 1
            if len(row) > width or len(rows) % 1024 == 0:
                width = max(width, len(row))
                check_size(name, len(rows) - 1, width)
    except csv.Error as error:
        raise InputError(
            f'Line {line} of {name} has a quote (") that is not closed, or a cell that is too long. Mend that line.'
        ) from error
    return rows, lines, wrapped


def _likely_separator(head: str) -> str:
    fits = {separator: _fit(head, separator) for separator in "\t;|,"}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < 0.3 and _fit(head, " ") > 0.8:
        return " "
    return best if fits[best] else ","


def _fit(head: str, separator: str) -> float:
    """High if most rows have equally many cells, and those do not look as if they should be parted further."""
    rows: list[list[str]] = []
    try:
        rows.extend(islice((row for row in _reader(head, separator) if "".join(row).strip()), _SAMPLE_ROWS))
    except csv.Error:
        rows.append([])
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = [cell for row in rows for cell in row[:50]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) for cell in cells) / len(cells)
    # Rows that leave off their empty last cells still speak for the separator.
    evenness = (widths.most_common(1)[0][1] + widths.total()) / 2 / len(rows)
    return evenness * (1 - unsplit * 0.75)
