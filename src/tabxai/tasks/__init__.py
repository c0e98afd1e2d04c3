"""The kinds of task, one module each. Whatever differs between them belongs here, behind `core.task.Task`."""

from collections.abc import Sequence
from typing import Any

from tabxai.core.task import Task
from tabxai.tasks.binary import Binary
from tabxai.tasks.classification import Classification
from tabxai.tasks.multiclass import Multiclass
from tabxai.tasks.regression import Regression
from tabxai.tasks.survival import Survival

__all__ = [
    "TASKS",
    "Binary",
    "Classification",
    "Multiclass",
    "Regression",
    "Survival",
    "kind_for",
    "task_for",
]

TASKS: dict[str, Any] = {
    "binary": Binary,
    "multiclass": Multiclass,
    "regression": Regression,
    "survival": Survival,
}


def task_for(classes: Sequence[Any] = ()) -> Task:
    """The task of predicting these classes, or a quantity if there are none."""
    task: Task = TASKS[kind_for(len(classes))](tuple(classes))
    return task


def kind_for(n_classes: int) -> str:
    return {0: "regression", 2: "binary"}.get(n_classes, "multiclass")
