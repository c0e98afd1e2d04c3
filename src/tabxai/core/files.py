"""Writing files so that they are whole or absent, and CSV that is safe to open in a spreadsheet."""

import os
import re
import shutil
import uuid
from collections.abc import Mapping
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
    replace_files({path: content})


def replace_files(contents: Mapping[Path, bytes | None]) -> None:
    """Write each file, or delete it for None, in order. If one fails, all stay as they were."""
    new, old = ({path: _beside(path) for path in contents} for _ in range(2))
    replaced: list[Path] = []
    try:
        for path, content in contents.items():
            if content is not None:
                _write(new[path], content)
        for path, content in contents.items():
            if path.exists() and len(replaced) < len(contents) - 1:  # after the last one nothing can fail
                shutil.copy2(path, old[path])
            if content is None:
                path.unlink(missing_ok=True)
            else:
                new[path].replace(path)
            replaced.append(path)
    except OSError as error:
        raise file_error("write", path, error) from error
    finally:
        for changed in replaced if len(replaced) < len(contents) else ():
            if old[changed].exists():
                old[changed].replace(changed)
            else:
                changed.unlink(missing_ok=True)
        for partial in filter(os.path.lexists, [*new.values(), *old.values()]):
            partial.unlink()


def file_error(verb: str, path: Path, error: OSError) -> InputError:
    if isinstance(error, PermissionError):  # which is all that Windows says of a file that is open elsewhere
        remedy = (
            "If Excel or another program has it open, close the file; if not, check its permissions. Then"
        )
    else:
        remedy = "Make room or choose another place, and" if verb == "write" else "Check the disk, and"
    return InputError(f"Cannot {verb} {path}: {error.strerror or error}. {remedy} run the command again.")


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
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
