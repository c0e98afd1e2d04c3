"""The bytes of a file, unpacked within the limit."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

from tabxai.core.errors import InputError, listed, near_matches
from tabxai.data.builtin import BUILT_IN
from tabxai.data.reading.table import MAX_BYTES, check_bytes, damaged

_PACKERS: dict[bytes, tuple[str, Any]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"\xfd7zXZ\x00": ("xz", lzma.open),
    **{b"BZh%d1AY&SY" % level: ("bzip2", bz2.open) for level in range(1, 10)},
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CHUNK = 2**22
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
ZIP = b"PK\x03\x04"


def read_bytes(path: Path, room: int = 1) -> tuple[bytes, list[str]]:
    """The content, and how it was packed. A workbook, which is a zip file too, stays as it is."""
    try:
        size = path.stat().st_size
        with path.open("rb") as stream:  # a pipe has no size
            content = b"" if size > room * MAX_BYTES else stream.read(size or room * MAX_BYTES + 1)
    except FileNotFoundError:
        raise _not_found(path) from None
    except (OSError, ValueError) as error:
        reason = "it is a folder" if path.is_dir() else getattr(error, "strerror", error)
        raise InputError(f"Cannot read {path}: {reason}. Name a file that holds a table.") from error
    check_bytes(path.name, max(size, len(content)), room)
    how = []
    try:
        for magic, (packer, opener) in _PACKERS.items():
            if content.startswith(magic):
                content, how = _inflated(content, opener, path.name, room), [packer]
        if content.startswith(ZIP):
            content = _unzipped(content, path.name, how, room)
    except InputError:
        raise
    except _DAMAGE as error:
        raise damaged(path.name, "an archive or workbook", error) from error
    return content, how


def _not_found(path: Path) -> InputError:
    try:
        beside = [other.name for other in path.parent.iterdir()]
    except OSError:
        beside = []
    near = near_matches(path.name, [*beside, *BUILT_IN])
    return InputError(f"There is no file {path}." + (f" Did you mean {near[0]!r}?" if near else ""))


def _inflated(content: bytes, opener: Any, name: str, room: int) -> bytes:
    # Measured first and not kept, so that a refusal costs no memory.
    size = 0
    with opener(io.BytesIO(content)) as stream:
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            check_bytes(name, size, room)
        stream.seek(0)
        return stream.read()


def _unzipped(content: bytes, name: str, how: list[str], room: int) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(name, sum(member.file_size for member in archive.infolist()), room)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        if len(members) != 1 or how[-1:] == ["zip"]:
            raise InputError(
                f"{name} is an archive of {listed((member.filename for member in members), 5) or 'nothing'}. "
                "Unpack it and name the file that holds the table."
            )
        with archive.open(members[0]) as stream:
            inner = stream.read(members[0].file_size)
    how.append("zip")
    return _unzipped(inner, name, how, room) if inner.startswith(ZIP) else inner
