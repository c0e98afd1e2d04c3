"""What the explainers that lean on training rows share, and the final check of counterfactuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.gower import Gower
from tabxai.data.neighbours import Neighbours
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch, Context
from tabxai.models.trees.path import TreePath

_ROWS_AT_ONCE = 8192


def training_outputs(context: Context) -> Array:
    """The model's outputs for the training rows, computed once for all explainers."""

    def predict() -> Array:
        starts = range(0, len(context.background), _ROWS_AT_ONCE)
        return np.concatenate(
            [context.model.predict(context.background[start : start + _ROWS_AT_ONCE]) for start in starts]
        )

    return context.memo.get("outputs for the training rows", predict)


def leaves_of(trees: TreePath, rows: Rows) -> Array:
    """rows × trees: the leaf that each row reaches, counted from its tree's root."""
    return trees.layout.leaves(trees.inputs(rows)) - trees.forest.roots.astype(np.int32)


@dataclass(frozen=True)
class UnlikeRows:
    """The training rows by the class that the model gives them."""

    gower: Gower
    training: Rows
    by_class: tuple[Neighbours, ...]

    @classmethod
    def of(cls, context: Context) -> "UnlikeRows":
        def build() -> UnlikeRows:
            task, training = context.model.task, context.background
            gower = Gower.of(context.model.schema, training)
            decided = task.decide(training_outputs(context))
            searches = (
                Neighbours(gower.scaled, training, decided == label) for label in range(task.n_outputs)
            )
            return cls(gower, training, tuple(searches))

        return context.memo.get("unlike rows", build)

    def others(self, class_index: int) -> list[Neighbours]:
        return [search for label, search in enumerate(self.by_class) if label != class_index and len(search)]

    def nearest(self, rows: Rows, class_index: Array, count: int) -> Array:
        """rows × count positions of training rows of any other class, nearest first; −1 where they run out."""
        result = np.full((len(rows), count), -1)
        for label, members in self._groups(class_index):
            candidates = np.hstack([search.nearest(rows[members], count) for search in self.others(label)])
            distances = np.stack(
                [self.gower.between(rows[members], self.training[positions]) for positions in candidates.T],
                axis=1,
            )
            order = np.lexsort((candidates, distances))[:, :count]
            result[members, : order.shape[1]] = np.take_along_axis(candidates, order, axis=1)
        return result

    def _groups(self, class_index: Array) -> Iterator[tuple[int, Array]]:
        for label in np.unique(class_index):
            if self.others(label):
                yield label, np.flatnonzero(class_index == label)


def confirmed(
    explainer: Explainer[Counterfactuals], batch: Batch, owners: Array, points: Rows, note: str = ""
) -> Counterfactuals:
    """For each row, its first proposal to which the model's own library gives another class.

    `owners` says which row each of the `points` is proposed for.
    """
    model = explainer.context.model
    values = np.full(batch.rows.shape, np.nan)
    new_class_index = np.full(len(batch.rows), -1)
    waiting = np.arange(len(owners))
    while len(waiting):
        rows, first = np.unique(owners[waiting], return_index=True)
        tried = points[waiting[first]]
        decided = model.task.decide(model.predict_own(tried))
        valid = decided != batch.class_index[rows]
        values[rows[valid]], new_class_index[rows[valid]] = tried[valid], decided[valid]
        waiting = np.delete(waiting, first)
        waiting = waiting[new_class_index[owners[waiting]] < 0]
    return Counterfactuals(
        **explainer.about(batch), values=values, new_class_index=new_class_index, note=note
    )
