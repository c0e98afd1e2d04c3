"""From CSV and its relatives to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tabxai.core.errors import InputError
from tabxai.core.wording import counted, shortened
from tabxai.data.reading.grid import FIELD_END, Grid
from tabxai.data.reading.table import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, ReadOptions, check_size

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_UNSPLIT = re.compile(r"[\t;|]|(?<!\d),(?! )|,(?![\d ])|,\d+,")
_FILLED = re.compile(r"[^\s\0]")
_SAMPLE_ROWS = 200
_END_BYTES = 2**16

SAMPLE_BYTES = 2_000_000


def read_delimited(text: bytes, name: str, options: ReadOptions, notes: list[str]) -> tuple[Grid, str]:
    """The cells of text in UTF-8, and the separator."""
    told = re.match(rb'"?sep=([^\r\n"])"?[,;]*(?=[\r\n])', text, re.IGNORECASE)
    if told:
        text = text[told.end() :]
    head = text[:SAMPLE_BYTES].decode(errors="ignore")
    separator = options.separator or (told[1].decode() if told else _likely_separator(head))
    if (grid := _long_and_regular(text, name, separator, options)) is not None:
        return grid, separator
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
    return Grid.of_text(rows, lines, name), separator


def _long_and_regular(text: bytes, name: str, separator: str, options: ReadOptions) -> Grid | None:
    """Arrow reads all but the two ends, where titles and footers stand. None unless each line there is one full row."""
    start, stop = text.find(b"\n", _END_BYTES) + 1, text.rfind(b"\n", 0, max(0, len(text) - _END_BYTES)) + 1
    has_quotes = text.find(b'"', start, stop) >= 0
    if (
        not 0 < start < stop
        or separator == " "
        or not separator.isascii()
        or (has_quotes and f'{separator} "'.encode() in text)
    ):
        return None
    try:
        above, below = (
            _rows(end, name, separator, options, strict=True) for end in (text[:start], text[stop:])
        )
        names = list(map(str, range(above[0][-1].count(FIELD_END) + 1)))
        bulk = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(start, stop - start)),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=max(2**20, 4000 * len(names))
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except (InputError, IndexError, pa.ArrowInvalid):
        return None
    if (
        above[2]
        or below[2]
        or (has_quotes and len(bulk) != text.count(b"\n", start, stop))
        or _has_blank_row(bulk)
    ):
        return None
    if not options.verbatim and text.find(b" ", start, stop) >= 0:
        bulk = pa.table([pc.ascii_ltrim(column, " ") for column in bulk.columns], names)
    line = len(text[:start].splitlines()) + 1
    lines = above[1] + [line + len(bulk) - 1 + number for number in below[1]]
    return Grid.of_text(above[0] + below[0], lines, name).with_bulk(bulk, line, name)


def _has_blank_row(table: pa.Table) -> bool:
    is_blank = True
    for column in table.columns:
        is_blank = pc.and_(is_blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(is_blank).as_py():
            return False
    return True


def check_text_size(content: bytes, name: str, given: str | None) -> None:
    """Refuse a table that is too large while it is still bytes, since its text would double the memory."""
    if len(content) <= SAMPLE_BYTES:
        return
    head = content[:SAMPLE_BYTES].replace(b"\0", b"").decode("latin-1")
    separator, end = given or _likely_separator(head), b"\n" if "\n" in head else b"\r"
    width = int(np.median([len(row) for row in _first_rows(head, separator)] or [1]))
    about = len(content) / SAMPLE_BYTES * content.count(end, 0, SAMPLE_BYTES)
    if 2 * about > min(MAX_ROWS, MAX_CELLS / width):
        n_lines = content.count(end)
        # Blank lines, and text that runs on, are no rows.
        check_size(name, n_lines - 1, min(width, round(content.count(separator.encode()) / n_lines) + 1))


def separator_name(separator: str) -> str:
    return _NAMES.get(separator, repr(separator))


def _lines(text: bytes, separator: str) -> Iterator[str]:
    lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    return (line.replace("\t", " ").strip() + "\n" for line in lines) if separator == " " else lines


def _rows(
    text: bytes, name: str, separator: str, options: ReadOptions, *, strict: bool
) -> tuple[list[str], list[int], list[int]]:
    """The rows that hold anything, the line on which each starts, and those lines whose row runs on."""
    skips_spaces = separator == " " or not options.verbatim
    rows, numbers, wrapped = [], [], []
    lines, number, width = _lines(text, separator), 1, 1
    try:
        for line in lines:
            if '"' in line or (skips_spaces and " " in line):
                reader = csv.reader(
                    chain([line], lines), delimiter=separator, skipinitialspace=skips_spaces, strict=strict
                )
                row, n_lines = FIELD_END.join(next(reader)), reader.line_num
            else:
                row, n_lines = line.rstrip("\r\n").replace(separator, FIELD_END), 1
            if _FILLED.search(row):
                rows.append(row)
                numbers.append(number)
            if n_lines > 1:
                wrapped.append(number)
            if len(row) > MAX_COLUMNS or len(rows) % 1024 == 1:
                width = max(width, row.count(FIELD_END) + 1)
                check_size(name, len(rows) - 1, width)
            number += n_lines
    except csv.Error as error:
        raise InputError(
            f'Line {number} of {name} has a quote (") that is not closed, or a cell that is too long. Mend that line.'
        ) from error
    return rows, numbers, wrapped


def _first_rows(head: str, separator: str) -> list[list[str]]:
    """An empty row stands for the rest, if that cannot be read."""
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
    """High if most rows have equally many cells, and those do not look as if they should be parted further."""
    rows = _first_rows(head, separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = [cell for row in rows for cell in row[:50]]
    unsplit = sum(bool(_UNSPLIT.search(cell)) for cell in cells) / len(cells)
    # Rows that leave off their empty last cells still speak for the separator.
    evenness = (widths.most_common(1)[0][1] + widths.total()) / 2 / len(rows)
    return evenness * (1 - unsplit * 0.75)
