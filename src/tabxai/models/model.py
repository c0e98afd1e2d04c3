"""A fitted model as the layers above see it: encoded rows in, outputs out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.models.linear import Effects, Linear

if TYPE_CHECKING:  # it loads numba
    from tabxai.models.trees.path import TreePath


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A fitted model. It can be pickled and called from several threads at once."""

    name: str
    schema: Schema
    task: Task
    predict_own: Callable[[Rows], Array]  # rows × outputs in float64, by the model's own library
    estimator: Any = None  # the last step, after any preprocessing
    inputs: Callable[[Rows], Any] | None = None  # rows as `estimator` takes them
    design: Design | None = None  # None if the preprocessing is not column-wise
    trees: "TreePath | None" = None
    why_no_trees: str = ""
    linear: Linear | None = None
    effects: Effects | None = None
    family: str = ""  # "ebm" or "tabnet" for a model that has an explanation of its own
    # Per class of the task, the outputs of `estimator` that add up to it; None if they are the same.
    groups: tuple[tuple[int, ...], ...] | None = None
    sample: Rows | None = None  # an EBM's training rows, or a spread of them: its shapes are read there
    has_own_threshold: bool = False  # `task.threshold` is part of the user's model
    decides_otherwise: bool = False  # the user's `predict` follows no threshold on its probabilities
    untrained: bool = False  # training took no step: the weights are the random initial ones
    notes: tuple[str, ...] = ()  # what was imputed, sampled or assumed, for the user
    # By name, other models that the same fit gives at little cost, such as a score of points. Each gives outputs.
    variants: Mapping[str, Callable[[Rows], Array]] = field(default_factory=dict)

    def predict(self, rows: Rows) -> Array:
        """rows × outputs by the fastest way that proved equal to `predict_own`."""
        return self.trees.predict(rows) if self.trees is not None else self.predict_own(rows)

    def decide(self, rows: Rows) -> Array:
        """The position of each row's predicted class."""
        return self.task.decide(self.predict(rows))
