"""Asks the model about samples under many rows' rules, in few large calls."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.space import MOST_CELLS, RuleSpace
from tabxai.kernels.anchor_samples import FREE
from tabxai.kernels.rule_moves import WHOLE, moved_samples
from tabxai.models.model import Model
from tabxai.tasks import Binary

_FLOOR = 0.01  # added to probabilities, so that a forest's last few votes do not decide a lead
_CELLS_IN_CACHE = 2**18


def _is_bounded(bounds: Array, moves: Array) -> Array:
    """moves × columns: whether the rule has a condition on the column after the move."""
    is_bounded, moved = bounds[moves[:, 0], 1] != FREE, np.flatnonzero(moves[:, 1] != WHOLE)
    is_bounded[moved, moves[moved, 1]] = moves[moved, 3] != FREE
    return is_bounded


@dataclass(frozen=True, eq=False)
class Sampler:
    """Samples for a batch of rows. `bounds` are rows × (lowest, highest state) × columns; `moves` are as in the kernel."""

    model: Model
    space: RuleSpace
    values: Array  # rows × columns
    classes: Array

    def outputs(
        self, keys: Array, bounds: Array, moves: Array, samples: int | Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield in parts, for each sample that a move changes: the move, the sample's number and the model's outputs.

        `samples` is a count, or per row the numbers of the samples.
        """
        numbers = np.tile(np.arange(samples), (len(keys), 1)) if isinstance(samples, int) else samples.copy()
        width, size = len(self.model.schema), numbers.shape[1]
        step = max(1, (_CELLS_IN_CACHE if self.model.trees else MOST_CELLS) // (size * width))
        room = min(step, len(moves)) * size
        drawn, origins = np.empty((room, width)), np.empty(room, np.int64)
        work = np.empty((size, width)), np.empty(size, np.uint64), np.empty(size, np.int64)
        for start in range(0, len(moves), step):
            part = moves[start : start + step]
            if count := moved_samples(
                self.space.training, keys, self.values, bounds, part, numbers, work, drawn, origins
            ):
                move, sample = np.divmod(origins[:count], size)
                rows = drawn[:count]
                if self.model.schema.has_tests:
                    rows = self.space.possible(self.model.schema, rows, _is_bounded(bounds, part)[move])
                yield start + move, sample, self.model.predict(rows)

    def whole(self, keys: Array, bounds: Array, rows: Array, samples: int) -> Array:
        """The outputs under the rules as they are, as rows × samples × outputs."""
        moves = np.column_stack(np.broadcast_arrays(rows, WHOLE, 0, FREE))
        parts = [outputs for *_, outputs in self.outputs(keys, bounds, moves, samples)]
        return np.concatenate(parts).reshape(len(rows), -1, parts[0].shape[1])

    def hits(self, outputs: Array, rows: Array) -> Array:
        """Whether each sample gets its row's class. `rows` is broadcast against the samples."""
        decisions = self.model.task.decide(outputs.reshape(-1, outputs.shape[-1]))
        return decisions.reshape(outputs.shape[:-1]) == self.classes[rows]

    def leads(self, outputs: Array, rows: Array) -> Array:
        """By how much, in log-odds, each sample's output favours its row's class."""
        task, classes = self.model.task, self.classes[rows]
        if isinstance(task, Binary):
            risks, bar = (
                outputs[..., task.positive],
                (task.threshold + _FLOOR) / (1 + _FLOOR - task.threshold),
            )
            return np.log((risks + _FLOOR) / (1 + _FLOOR - risks) / bar) * np.where(
                classes == task.positive, 1, -1
            )
        is_row_class = classes[..., None] == np.arange(outputs.shape[-1])
        return np.log(
            ((outputs * is_row_class).sum(axis=-1) + _FLOOR)
            / ((outputs * ~is_row_class).max(axis=-1) + _FLOOR)
        )
