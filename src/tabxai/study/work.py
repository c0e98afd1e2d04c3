"""Finished pieces of an unfinished run, so that the same command goes on where it stopped."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabxai.core.arrays import Array
from tabxai.core.files import write_bytes
from tabxai.study.archive import pack, unpack

Piece = tuple[dict[str, Any], dict[str, Array]]
Key = tuple[str | int, ...]

_FOLDER = "work"
_NAME = re.compile(r"[0-9a-f]{32}\.piece")
_SEAL_BYTES = 32


class Work:
    """Each piece is sealed with a hash of the run's fingerprint, its key and its bytes.

    So one that is cut short, edited, renamed or from other data is not found, and is computed again.
    Without a folder nothing is kept.
    """

    def __init__(self, run_folder: Path | None, fingerprint: Mapping[str, str]) -> None:
        self._folder = None if run_folder is None else run_folder / _FOLDER
        self._fingerprint = dict(fingerprint)

    def get(self, key: Key) -> Piece | None:
        if self._folder is None:
            return None
        try:
            stored = (self._folder / self._name(key)).read_bytes()
        except OSError:
            return None
        if stored[:_SEAL_BYTES] != self._seal(key, stored[_SEAL_BYTES:]):
            return None
        return unpack(stored[_SEAL_BYTES:])

    def put(self, key: Key, piece: Piece) -> None:
        if self._folder is not None:
            content = pack(*piece)
            write_bytes(self._folder / self._name(key), self._seal(key, content) + content)

    def discard(self) -> None:
        """Delete our pieces, and nothing else that may have been put there."""
        if self._folder is None or not self._folder.is_dir():
            return
        for file in self._folder.iterdir():
            if _NAME.fullmatch(file.name):
                file.unlink()
        with suppress(OSError):
            self._folder.rmdir()

    def _name(self, key: Key) -> str:
        return f"{self._seal(key, b'').hex()[:32]}.piece"

    def _seal(self, key: Key, content: bytes) -> bytes:
        return hashlib.sha256(
            json.dumps([self._fingerprint, key], sort_keys=True).encode() + content
        ).digest()
