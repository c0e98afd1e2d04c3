"""How the work is done and where it is kept. None of it changes a result."""

from dataclasses import dataclass, field
from typing import Any

from tabxai.study.validation.pieces import PieceKey, PieceStore
from tabxai.study.validation.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Executor:
    """By default it works in one thread, shows nothing and keeps nothing."""

    n_jobs: int = 1
    client: Any = None  # of Dask
    chunk_size: int | None = None
    root: PieceKey = field(default_factory=lambda: PieceKey(""))  # what the key of every piece builds on
    store: PieceStore = field(default_factory=lambda: PieceStore(None))
    progress: Progress = field(default_factory=Progress)
