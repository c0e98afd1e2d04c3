"""What all kinds of task share."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Task, Weighted


@dataclass(frozen=True)
class BaseTask:
    classes: tuple[Any, ...] = ()

    @property
    def n_outputs(self) -> int:
        return max(1, len(self.classes))

    @property
    def reported_outputs(self) -> list[int]:
        return list(range(self.n_outputs))

    def changed(self, **fields: Any) -> Self:
        return replace(self, **fields)

    def decide(self, outputs: Array, tolerance: float = 0.0) -> Array:
        return np.argmax(outputs >= outputs.max(axis=1, keepdims=True) - tolerance, axis=1)

    def explained_classes(self, outputs: Array) -> Array:
        return self.decide(outputs)

    def weighted(self, y: Array) -> Weighted:
        return Weighted(cast(Task, self), y, np.ones(len(y)))

    def calibration(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        splits: Array | None = None,
        *,
        corrected: bool = True,
    ) -> dict[str, tuple[float, float]]:
        return {}

    def rows_needed(
        self, parameters: int, training: Array, y: Array, outputs: Array, *, has_signal: bool
    ) -> tuple[float, dict[str, int]]:
        return np.nan, {}
