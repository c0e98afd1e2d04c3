"""What a study keeps of each fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.explanations.archive import as_tuples
from tabxai.core.task import Task
from tabxai.models.model import Model
from tabxai.study.validation.loop import Trial
from tabxai.study.validation.pieces import Piece
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import TASKS


@dataclass(frozen=True, eq=False)
class Fit:
    """The model itself is not stored, since that would take a pickle."""

    task: Task
    family: str
    untrained: bool
    notes: tuple[str, ...]
    features: Array  # the positions of the features that the model uses
    train_outputs: Array
    test_outputs: Array
    variant_outputs: Mapping[str, Array]  # for the test rows, of each of `Model.variants`

    def outcomes(self, split: DataSplit, positions: Array) -> Array:
        """The true outcomes of rows of the data set, in the model's order of the classes."""
        return self.task.recode(split.dataset.y[positions], split.dataset.task)

    @staticmethod
    def assess(model: Model, trial: Trial) -> Piece:
        split = trial.split
        facts: dict[str, Any] = {"kind": model.task.kind, "task": vars(model.task), "family": model.family}
        facts |= {"untrained": model.untrained, "notes": model.notes, "variants": list(model.variants)}
        arrays = {
            "features": np.arange(len(split.schema))
            if model.design is None
            else np.unique(model.design.sources),
            "train_outputs": model.predict(split.X_train),
            "test_outputs": model.predict_own(split.X_test),
        }
        return facts, arrays | {
            f"variant {name}": predict(split.X_test) for name, predict in model.variants.items()
        }

    @classmethod
    def from_piece(cls, piece: Piece, like: Task) -> "Fit":
        facts, arrays = piece
        labels = {str(label): label for label in like.classes}  # JSON cannot hold every type of label
        classes = tuple(labels.get(str(label), label) for label in facts["task"]["classes"])
        return cls(
            TASKS[facts["kind"]](**{**facts["task"], "classes": classes}),
            facts["family"],
            facts["untrained"],
            as_tuples(facts["notes"]),
            arrays["features"],
            arrays["train_outputs"],
            arrays["test_outputs"],
            {name: arrays[f"variant {name}"] for name in facts["variants"]},
        )
