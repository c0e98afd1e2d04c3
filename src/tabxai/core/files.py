"""Writing files so that they are whole or absent, and CSV that is safe to open in a spreadsheet."""

import os
import re
import uuid
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError

PARTIAL_SUFFIX = ".partial"

# A spreadsheet runs a cell that starts like this as a formula; an apostrophe in front keeps it text.
# Text that already starts with apostrophes gets one more, so that reading back is exact.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file in one step. A kill or a full disk leaves the old one as it was."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Make room or choose another place, and run the command again."
        ) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def as_text(cell: Any) -> Any:
    """A cell that no spreadsheet takes for a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def from_text(cell: Any) -> Any:
    """The inverse of `as_text`."""
    was_guarded = isinstance(cell, str) and cell.startswith("'") and as_text(cell[1:]) == cell
    return cell[1:] if was_guarded else cell


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8 CSV without the index. Only a byte-order mark makes Excel read other scripts right."""
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(as_text))
    safe.columns = [as_text(str(name)) for name in frame.columns]
    text = safe.to_csv(index=False, lineterminator="\r\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    write_bytes(path, csv_bytes(frame))
