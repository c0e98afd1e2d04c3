"""From CSV and its relatives to a grid of cells."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from tabxai.core.errors import InputError
from tabxai.core.wording import Note, counted, shortened
from tabxai.data.reading.grid import Grid
from tabxai.data.reading.table import MAX_CELLS, MAX_ROWS, ReadOptions, check_size

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_UNSPLIT = re.compile(r"[\t;|]|(?<!\d),(?! )|,(?![\d ])|,\d+,")
_SAMPLE_ROWS = 200
_CELLS_PER_BATCH = 100_000

SAMPLE_BYTES = 2_000_000


def read_delimited(text: bytes, name: str, options: ReadOptions, notes: list[str]) -> tuple[Grid, str]:
    """The cells of text in UTF-8, and the separator."""
    sep_line = re.match(rb'"?sep=([^\r\n"])"?[,;]*(?=[\r\n])', text, re.IGNORECASE)
    if sep_line:
        text = text[sep_line.end() :]
    head = text[:SAMPLE_BYTES].decode(errors="ignore")
    separator = options.separator or (sep_line[1].decode() if sep_line else _likely_separator(head))
    try:
        grid, wrapped = _parse(text, name, separator, options, strict=True)
    except InputError as error:
        # A stray quote is harmless as long as it swallows no line.
        if not isinstance(error.__cause__, csv.Error):
            raise
        grid, wrapped = _parse(text, name, separator, options, strict=False)
        if wrapped:
            raise
    if wrapped:
        where = f"{counted(len(wrapped), 'row')}, from line {shortened(wrapped, 5)}"
        notes.append(Note("Text in quotes runs over several lines in {}.").detailed("some rows", where))
    return grid, separator


def check_text_size(content: bytes, name: str, user_separator: str | None, room: int) -> None:
    """Refuse a table that is too large while it is still bytes, since its text would double the memory."""
    if len(content) <= SAMPLE_BYTES:
        return
    head = content[:SAMPLE_BYTES].replace(b"\0", b"").decode("latin-1")
    separator, end = user_separator or _likely_separator(head), b"\n" if "\n" in head else b"\r"
    width = int(np.median([len(row) for row in _first_rows(head, separator)] or [1]))
    about = len(content) / SAMPLE_BYTES * content.count(end, 0, SAMPLE_BYTES)
    if 2 * about > room * min(MAX_ROWS, MAX_CELLS / width):
        n_lines = content.count(end)
        # Blank lines, and text that runs on, are no rows.
        check_size(
            name, n_lines - 1, min(width, round(content.count(separator.encode()) / n_lines) + 1), room
        )


def separator_name(separator: str) -> str:
    return _NAMES.get(separator, repr(separator))


def _lines(text: bytes, separator: str) -> Iterator[str]:
    lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    return (line.replace("\t", " ").strip() + "\n" for line in lines) if separator == " " else lines


def _parse(
    text: bytes, name: str, separator: str, options: ReadOptions, *, strict: bool
) -> tuple[Grid, list[int]]:
    """The grid of non-empty rows, and the first line of each row that spans several lines."""
    reader = csv.reader(
        _lines(text, separator),
        delimiter=separator,
        skipinitialspace=separator == " " or not options.verbatim,
        strict=strict,
    )
    batches: list[pa.Array] = []
    cells: list[str] = []
    widths, lines, wrapped, line, widest = array("i"), array("i"), [], 1, 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                cells += row
                widths.append(len(row))
                lines.append(line)
            if reader.line_num > line:
                wrapped.append(line)
            line = reader.line_num + 1
            if len(cells) > _CELLS_PER_BATCH:
                widest = max(widest, len(row))
                check_size(name, len(lines) - 1, widest, options.room)
                batches.append(pa.array(cells, pa.string()))
                cells = []
    except csv.Error as error:
        raise InputError(
            f'Line {line} of {name} has a quote (") that is not closed, or a cell that is too long. Mend that line.'
        ) from error
    flat = pa.concat_arrays([*batches, pa.array([*cells, ""], pa.string())])
    return Grid(flat, np.array(widths), np.array(lines, dtype=np.intp), True).checked(
        name, options.room
    ), wrapped


def _first_rows(head: str, separator: str) -> list[list[str]]:
    """The first non-empty rows. If parsing fails, the list ends with an empty row."""
    rows: list[list[str]] = []
    reader = csv.reader(_lines(head.encode(), separator), delimiter=separator, skipinitialspace=True)
    try:
        rows.extend(islice((row for row in reader if "".join(row).strip()), _SAMPLE_ROWS))
    except csv.Error:
        rows.append([])
    return rows


def _likely_separator(head: str) -> str:
    fits = {separator: _fit(head, separator) for separator in "\t;|,"}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < 0.3 and _fit(head, " ") > 0.8:
        return " "
    return best if fits[best] else ","


def _fit(head: str, separator: str) -> float:
    """A separator's score from 0 to 1: high if rows have equally many cells, and no other separator is left in them."""
    rows = _first_rows(head, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = [cell for row in rows for cell in row[:50]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) for cell in cells) / len(cells)
    # Rows that leave off their empty last cells still speak for the separator.
    evenness = (widths.most_common(1)[0][1] + widths.total()) / 2 / len(rows)
    return evenness * (1 - unsplit * 0.75)
