"""Reading a table from any supported source."""

import json
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.containers import as_pandas, container_of
from tabxai.core.errors import InputError, TabxaiWarning
from tabxai.data.builtin import built_in_table, is_built_in
from tabxai.data.reading.arff import is_arff, read_arff
from tabxai.data.reading.delimited import SAMPLE_BYTES, check_text_size, read_delimited, separator_name
from tabxai.data.reading.files import ZIP, read_bytes
from tabxai.data.reading.frames import table_of_body, tidied
from tabxai.data.reading.labelled import labelled_format, read_labelled
from tabxai.data.reading.layout import find_body
from tabxai.data.reading.openml import PREFIX, read_openml
from tabxai.data.reading.r_data import is_r_data, read_r_data
from tabxai.data.reading.table import ReadOptions, Table

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_FORMATS = "Use CSV, Excel, ARFF, Parquet, R, SPSS, Stata or SAS."


def read_table(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | str | None = None,
    missing: Iterable[str | float] | str | float = (),
    date_order: str | None = None,
) -> pd.DataFrame:
    """Read a table as people save it. Each option is found out unless it is given.

    Whatever is skipped, assumed or changed is said in a `TabxaiWarning`.

    Parameters
    ----------
    source : path, str or DataFrame
        CSV or other delimited text, Excel, OpenDocument, ARFF, Parquet, R, SPSS, Stata or SAS, perhaps
        compressed; ``"openml:ID"``; the name of a built-in table; or a pandas, polars or Arrow table, which is not changed.
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1, or the data frame of an R file.
    separator : str, optional
        One character, or ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark in numbers such as 1,234.
    encoding : str, optional
        Such as ``"cp1252"``, for text that is not UTF-8, UTF-16 or UTF-32.
    header : int or "none", optional
        The line that holds the column names, from 1.
    missing : list of str or numbers, optional
        More codes for a missing value, such as -99.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order in dates such as 01/02/03.

    Returns
    -------
    DataFrame
        With columns of numbers, dates, booleans, text and, where the file declares them, categories.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous or beyond the limits.

    Examples
    --------
    >>> import tabxai
    >>> tabxai.read_table("breast-cancer").shape
    (569, 31)
    """
    settings = {"sheet": sheet, "separator": separator, "decimal": decimal, "encoding": encoding}
    options = ReadOptions.of(settings | {"header": header, "missing": missing, "date_order": date_order})
    table = read_source(source, options)
    for note in [*table.notes, *(f"{why} They stay text until then." for why in table.open_dates.values())]:
        warnings.warn(note, TabxaiWarning, stacklevel=2)
    return table.frame


def read_source(source: Any, options: ReadOptions) -> Table:
    if isinstance(frame := as_pandas(source), pd.DataFrame):
        return tidied(
            Table(frame, index=frame.index if frame is source else None, container=container_of(source)),
            "The table",
            options,
        )
    if is_built_in(source):
        frame, target, truth = built_in_table(source)
        return Table(frame, target=target, truth=truth)
    if isinstance(source, str) and source.startswith(PREFIX):
        return tidied(read_openml(source), source, options)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The data must be a file's path or a pandas, polars or Arrow table; got {type(source).__name__}."
        )
    if "://" in str(source):
        raise InputError(f"{source} is an address. Download the file and name that.")
    path = Path(os.path.expanduser(source))
    try:
        content, packing = read_bytes(path, options.room)
        table = _read_content(content, path, options)
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}. Use a part of it.") from None
    return replace(table, how=packing + table.how)


def _read_content(content: bytes, path: Path, options: ReadOptions) -> Table:
    """Read a file in the format that its content shows, since exports often have the wrong extension."""
    name = path.name
    notes: list[str] = []
    if content.startswith((ZIP, _OLD_EXCEL)):
        from tabxai.data.reading.workbook import read_workbook

        body, sheet = read_workbook(content, name, options, notes)
        table, how = table_of_body(body, options), [f"sheet {sheet!r} of a workbook"]
    elif content.startswith(b"PAR1") and b"\x15" in content[4:8]:
        from tabxai.data.reading.parquet import read_parquet

        return tidied(read_parquet(content, name, options.room), name, options)
    elif is_r_data(content):
        return tidied(read_r_data(content, name, options), name, options)
    elif kind := labelled_format(content):
        return tidied(read_labelled(content, kind, path, options), name, options)
    else:
        check_text_size(content, name, options.separator, options.room)
        content, encoding = _in_utf8(content, name, options)
        if is_arff(content[:SAMPLE_BYTES].decode(errors="ignore")):
            table, how = tidied(read_arff(content.decode(), name), name, options), []
        else:
            grid, separator = read_delimited(content, name, options, notes)
            table = table_of_body(
                find_body(grid, name, options), options, is_comma_separated=separator == ","
            )
            how = [f"{encoding} text", f"separated by {separator_name(separator)}"]
    return replace(table, notes=notes + table.notes, how=how + table.how)


def _in_utf8(content: bytes, name: str, options: ReadOptions) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it had."""
    encoding = options.encoding or json.detect_encoding(content)
    shown = encoding.removesuffix("-sig")
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        _check_is_table(content[: 2**16].decode("latin-1"), name)
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        other = (
            ", or name its encoding with --encoding, such as cp1252 or cp1250"
            if options.takes_encoding
            else ""
        )
        raise InputError(
            f"Line {line} of {name} is not valid {shown}. Save the file as UTF-8{other}."
        ) from None
    _check_is_table(text[: 2**16], name)
    return text.replace("\ufeff", "").replace("\x00", "").rstrip("\x1a").encode(), shown


def _check_is_table(head: str, name: str) -> None:
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", head)) > 2 + len(head) / 20 or head.startswith("%PDF"):
        raise InputError(f"{name} is not a table in a known format. {_FORMATS}")
    if re.match(r'\W?\s*(<(\?xml|!doctype|html|table)|\[?\s*\{\s*"[^"]*"\s*:)', head, re.IGNORECASE):
        raise InputError(f"{name} holds HTML, XML or JSON. {_FORMATS}")
