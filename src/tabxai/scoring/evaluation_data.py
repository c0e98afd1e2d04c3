"""One fitted model's rows and outputs: all that metrics may need, apart from explanations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabxai.core.arrays import Array, Rows
from tabxai.core.memo import Memo
from tabxai.core.task import Task
from tabxai.metrics.base import Metric, MetricOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class EvaluationData:
    task: Task
    background: Rows
    background_outputs: Array
    held_out: Rows
    held_out_outputs: Array
    explained: Array  # positions in `held_out`
    # The explained rows under each noise. "perturbed" is the run's own; the others are a sweep.
    noisy: Mapping[str, Rows]
    truth: Array | None  # for the explained rows
    metrics: tuple[Metric, ...]
    options: MetricOptions
    seed: int
    patients: Array | None = None  # per test row, if draws are keyed by patient
    memo: Memo = field(default_factory=Memo)

    def supplies(self, part: slice = slice(None)) -> dict[str, Any]:
        """The metric inputs that it can supply, for a part of the explained rows."""
        shared = (
            "task",
            "background",
            "background_outputs",
            "held_out",
            "held_out_outputs",
            "options",
            "seed",
            "memo",
        )
        return {name: getattr(self, name) for name in shared} | {
            "patients": None if self.patients is None else self.patients[self.explained[part]],
            "held_out_patients": self.patients,
            "outputs": self.held_out_outputs[self.explained[part]],
            "truth": None if self.truth is None else self.truth[part],
        }
