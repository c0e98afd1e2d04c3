"""A checksum inside a Word or LaTeX file, which shows whether it is still as tabxai wrote it."""

import hashlib
import io
import re
import zipfile
from pathlib import Path

from tabxai.core.errors import InputError
from tabxai.core.files import file_error

_SEAL = re.compile(rb"tabxai-sha256:[0-9a-f]{64}")
BLANK = f"tabxai-sha256:{'0' * 64}"


def seal_of(content: bytes) -> str:
    """The seal that belongs in this file, whatever seal it holds now."""
    return f"tabxai-sha256:{hashlib.sha256(_SEAL.sub(BLANK.encode(), _unzipped(content))).hexdigest()}"


def refuse_if_edited(path: Path) -> None:
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise file_error("read", path, error) from error
    if content and seal_of(content).encode() not in _unzipped(content):
        raise InputError(
            f"{path} has been edited, or was not written by this release of tabxai, so it is left as it is. "
            "Rename or delete it, or export under another name."
        )


def _unzipped(content: bytes) -> bytes:
    """The parts of a Word file joined together; any other content unchanged."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    except Exception:  # LaTeX, or a damaged archive
        return content
