"""What a model predicts, and how its outputs become a decision."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tabxai.core.arrays import Array


@dataclass(frozen=True)
class Task:
    """The classes and the decision rule. Outputs are rows × classes, or rows × 1 for regression."""

    classes: tuple[Any, ...] = ()  # in the order of the output columns; none for regression
    positive: int = 1  # two classes: the position of the positive one
    threshold: float = 0.5  # two classes: the positive probability above which the answer is positive
    ties_positive: bool = False  # two classes: the answer at exactly the threshold

    @property
    def kind(self) -> Literal["regression", "binary", "multiclass"]:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def n_outputs(self) -> int:
        return max(1, len(self.classes))

    def decide(self, outputs: Array, tolerance: float = 0.0) -> Array:
        """The position of each row's predicted class; 0 for regression.

        Outputs within `tolerance` of a tie count as a tie, which goes the way the model breaks it.
        """
        if self.kind != "binary":
            return np.argmax(outputs >= outputs.max(axis=1, keepdims=True) - tolerance, axis=1)
        lead = outputs[:, self.positive] - self.threshold
        is_positive = lead >= -tolerance if self.ties_positive else lead > tolerance
        return np.where(is_positive, self.positive, 1 - self.positive)

    def explained_classes(self, outputs: Array) -> Array:
        """The class that attributions explain by default: the positive of two, otherwise the predicted."""
        if self.kind == "binary":
            return np.full(len(outputs), self.positive)
        return self.decide(outputs)
