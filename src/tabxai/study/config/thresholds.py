"""The decision threshold of a two-class model. It is fixed on the training rows and used everywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.task import Weighted
from tabxai.tasks import Binary

_RARE = 0.25


@dataclass(frozen=True)
class ThresholdRule:
    kind: str  # "auto", "prevalence", "sensitivity" or "number"
    value: float
    is_explicit: bool

    def settled(self, training: Weighted) -> "ThresholdRule":
        """Resolve `auto` to another rule. This is done once for a data set, so that all its folds use the same rule."""
        if self.kind != "auto":
            return self
        is_rare = np.bincount(
            np.unique(training.y, return_inverse=True)[1], training.weights
        ).min() < _RARE * len(training.y)
        return replace(self, kind="prevalence") if is_rare else replace(self, kind="number", value=0.5)

    @classmethod
    def of(cls, asked: Any, *, is_given: bool) -> "ThresholdRule":
        is_explicit = is_given and asked != "auto"
        if asked in ("auto", "prevalence"):
            return cls(asked, math.nan, is_explicit)
        text = str(asked)
        kind = "sensitivity" if text.startswith("sensitivity:") else "number"
        try:
            value = float(text.removeprefix("sensitivity:"))
        except ValueError:
            value = math.nan
        if not 0 < value < 1:
            raise InputError(
                "decision_threshold must be a number above 0 and below 1, 'prevalence', 'auto', or a "
                f"sensitivity such as 'sensitivity:0.9'; got {asked!r}."
            )
        return cls(kind, value, is_explicit)

    def __str__(self) -> str:
        return {"number": f"{self.value}", "sensitivity": f"sensitivity:{self.value}"}.get(
            self.kind, self.kind
        )

    def apply(self, task: Binary, training: Weighted, risks: Callable[[], Array]) -> Binary:
        """The task with its threshold. `risks` gives each training row's probability of the positive class."""
        is_positive = training.y == task.positive
        prevalence = float(np.average(is_positive, weights=training.weights))
        if self.kind == "sensitivity":
            positive_risks = risks()[is_positive]
            order = np.argsort(-positive_risks)
            detected = training.weights[is_positive][order].cumsum()
            last = order[np.argmax(detected >= self.value * detected[-1] - 1e-9)]
            return task.changed(threshold=float(positive_risks[last]), ties_positive=True)
        if self.kind == "prevalence":
            return task.changed(threshold=prevalence, ties_positive=False)
        threshold = self.value
        # At one half a tie goes the way that the model's own `predict` sends it.
        return task if threshold == task.threshold else task.changed(threshold=threshold, ties_positive=False)

    @property
    def why(self) -> str:
        """A note that explains a threshold that the user did not give as a number."""
        if self.kind == "sensitivity":
            share = f"{100 * self.value:g}%"
            return f"The decision threshold is the highest that finds {share} of the positive training rows."
        if self.kind == "prevalence" and not self.is_explicit:
            return (
                "The decision threshold is the training prevalence, since the rarer class is under 25%. "
                "Set another with --decision-threshold."
            )
        return "The decision threshold is the training prevalence." if self.kind == "prevalence" else ""
