"""Showing a finished run again without loading the numerical libraries, which alone would take seconds.

What a run printed is kept with its work. It is shown again only if the command, its files, the software, the
terminal and the run folder are all exactly as they were. In any doubt the run takes its usual way.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from tabxai.report.writers.terminal import console
from tabxai.study.plan.versions import source_digest, versions, versions_of

_FILE = Path("work", "printed.json")
_READERS = ("pyarrow", "python-calamine", "pyreadstat", "charset-normalizer")


@dataclass(frozen=True)
class Replay:
    key: str

    @classmethod
    def of(cls, source: str, flags: Mapping[str, Any]) -> Self | None:
        """None where a run depends on more than the files that its command names."""
        is_indirect = source.lower().endswith(".toml") or "model_file" in flags
        if (
            is_indirect
            or console().legacy_windows
            or any(group.startswith("tabxai.") for group in entry_points().groups)
        ):
            return None
        named = [
            Path(str(name)).expanduser()
            for name in (source, flags.get("test"), flags.get("codebook"))
            if name
        ]
        if any(os.path.exists(file) and not os.path.isfile(file) for file in named):
            return None  # a pipe can be read only once
        catalogs = [found for file in named for found in sorted(file.parent.glob("*.sas7bcat"))]
        screen = console()
        facts = (
            source,
            flags,
            versions(),
            versions_of(_READERS),
            source_digest(),
            screen.width,
            screen.color_system,
            screen.encoding,
        )
        return cls(_digest([*named, *catalogs], repr(facts)))

    def find(self, folders: Iterable[Path]) -> tuple[Path, str] | None:
        """The folder that holds this run, and what it printed."""
        for folder in folders:
            with suppress(OSError, ValueError, KeyError, TypeError):
                kept = json.loads((folder / _FILE).read_bytes())
                if kept["key"] == self.key and kept["seal"] == _seal(folder, kept["text"]):
                    return folder, kept["text"]
        return None

    def keep(self, folder: Path, text: str) -> None:
        with suppress(OSError):  # the user may have deleted the work
            kept = {"key": self.key, "seal": _seal(folder, text), "text": text}
            (folder / _FILE).write_text(json.dumps(kept), encoding="ascii")


def _seal(folder: Path, text: str) -> str:
    listed = json.loads((folder / "manifest.json").read_bytes())["files"]
    return _digest([folder / name for name in ("manifest.json", "report.html", *listed)], f"{folder} {text}")


def _digest(files: list[Path], text: str) -> str:
    total = hashlib.sha256(ascii(text).encode())
    for file in files:
        with suppress(OSError):  # a built-in table is no file
            if file.is_file():
                with file.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()
