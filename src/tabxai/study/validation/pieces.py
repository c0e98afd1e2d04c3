"""The finished pieces of work, kept in the run's folder so that no later command computes them again."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tabxai.core.arrays import Array
from tabxai.core.explanations.archive import pack, unpack
from tabxai.core.files import replace_files, write_bytes
from tabxai.core.hashing import digest

Piece = tuple[dict[str, Any], dict[str, Array]]  # what JSON can hold, and named arrays

_FOLDER = "work"
_NAME = re.compile(r"[0-9a-f]{32}\.piece")
_SEAL_BYTES = 32


class PieceKey(NamedTuple):
    digest: str
    # Whether the piece depends on a user's function, object or plug-in, which no hash fully captures.
    is_users: bool = False

    def then(self, *inputs: Any, is_users: bool = False) -> "PieceKey":
        return PieceKey(digest(self.digest, *inputs), self.is_users or is_users)


class PieceStore:
    """Each piece is sealed with a hash of its key and its bytes.

    So one that is cut short, edited or renamed is not found, and is computed again. Without a folder nothing
    is kept. Pieces that depend on a user's code are found only under the same `generation`. The others may
    also come from the `neighbours`, which are other run folders and are only read.
    """

    def __init__(
        self, run_folder: Path | None, generation: str = "", neighbours: Sequence[Path] = ()
    ) -> None:
        self._folder = None if run_folder is None else run_folder / _FOLDER
        self._generation = generation
        self._neighbours = [folder / _FOLDER for folder in neighbours]
        self._used: set[str] = set()

    def get(self, key: PieceKey) -> Piece | None:
        if self._folder is None:
            return None
        for folder in [self._folder, *(() if key.is_users else self._neighbours)]:
            try:
                stored = (folder / self._name(key)).read_bytes()
            except OSError:
                continue
            if stored[:_SEAL_BYTES] == self._seal(key, stored[_SEAL_BYTES:]):
                if folder != self._folder:
                    write_bytes(self._folder / self._name(key), stored)
                self._used.add(self._name(key))
                return unpack(stored[_SEAL_BYTES:])
        return None

    def put(self, key: PieceKey, piece: Piece) -> None:
        if self._folder is not None:
            content = pack(*piece)
            write_bytes(self._folder / self._name(key), self._seal(key, content) + content)
            self._used.add(self._name(key))

    def delete_unused(self) -> None:
        """Delete the pieces that were neither read nor written here. They may hold a replaced table's patients."""
        if self._folder is None or not self._folder.is_dir():
            return
        for file in self._folder.iterdir():
            if _NAME.fullmatch(file.name) and file.name not in self._used:
                replace_files({file: None})
        with suppress(OSError):  # it is not empty
            self._folder.rmdir()

    def _name(self, key: PieceKey) -> str:
        return f"{self._seal(key, b'').hex()[:32]}.piece"

    def _seal(self, key: PieceKey, content: bytes) -> bytes:
        generation = self._generation if key.is_users else ""
        return hashlib.sha256(f"{key.digest} {generation} ".encode() + content).digest()
