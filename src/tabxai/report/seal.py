"""Checksums that show whether an export is still as tabxai wrote it: inside Word and LaTeX files, and beside figures."""

import hashlib
import io
import re
import zipfile
from pathlib import Path

from tabxai.core.errors import InputError
from tabxai.core.files import file_error, replace_files

_SEAL = re.compile(rb"tabxai-sha256:[0-9a-f]{64}")
BLANK = f"tabxai-sha256:{'0' * 64}"
_SEALS_OF_FIGURES = ".checksums"


def seal_of(content: bytes) -> str:
    """The seal that belongs in this file, whatever seal it holds now."""
    return f"tabxai-sha256:{hashlib.sha256(_SEAL.sub(BLANK.encode(), _unzipped(content))).hexdigest()}"


def refuse_if_edited(path: Path, seals: bytes = b"") -> None:
    """A file is unedited if its seal is inside it, or among `seals`."""
    content = _read(path)
    if content and seal_of(content).encode() not in _unzipped(content) + seals:
        raise InputError(
            f"{path} has been edited, or was not written by this release of tabxai, so it is left as it is. "
            "Rename or delete it, or export under another name."
        )


def replace_figures(folder: Path, figures: dict[str, bytes]) -> None:
    """Write all of them, or none if one would replace an edited file.

    Unedited figures in their formats that are no longer drawn go, since they would pass for this study's.
    """
    seals = _read(folder / _SEALS_OF_FIGURES)
    for name in figures:
        refuse_if_edited(folder / name, seals)
    recorded, suffixes = set(seals.splitlines()), {Path(name).suffix for name in figures}
    files: dict[str, bytes | None] = {
        file.name: None
        for file in folder.glob("*")
        if file.suffix in suffixes and _record(file.name, _read(file)) in recorded
    }
    recorded |= {_record(name, content) for name, content in figures.items()}
    files |= {_SEALS_OF_FIGURES: b"\n".join(sorted(recorded)), **figures}
    replace_files({folder / name: content for name, content in files.items()})


def _record(name: str, content: bytes) -> bytes:
    """With its name, so that a figure which its author renamed is kept."""
    return f"{seal_of(content)} {name}".encode()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise file_error("read", path, error) from error


def _unzipped(content: bytes) -> bytes:
    """The parts of a Word file joined together; any other content unchanged."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    except Exception:  # LaTeX, or a damaged archive
        return content
