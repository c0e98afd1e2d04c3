"""How the work is done and where it is kept. None of it changes a result."""

from dataclasses import dataclass
from typing import Any

from tabxai.study.execution.pieces import PieceStore
from tabxai.study.execution.progress import Progress
from tabxai.study.plan.keys import Keys


@dataclass(frozen=True, kw_only=True)
class Executor:
    n_jobs: int
    client: Any  # of Dask, or None
    chunk_size: int | None
    keys: Keys
    store: PieceStore
    progress: Progress
