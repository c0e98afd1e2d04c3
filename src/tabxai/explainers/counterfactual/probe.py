"""The search's access to the model. It batches many rows' queries, and keeps each row within its budget."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import differs
from tabxai.core.summaries import made_possible
from tabxai.models.model import Model
from tabxai.tasks import Binary

_CELLS_AT_ONCE = 2**19
# A library's last bits may depend on the size of the batch. They must not steer the search.
_MARGIN_DECIMALS = 6


class Answers(NamedTuple):
    flipped: Array  # whether the model gives another class than to the row
    margin: Array  # in log-odds, how far another class leads; −inf where the budget was spent


def probability_floor(outputs: Array) -> float:
    """What to add to probabilities before taking logs: one vote's worth for a model that answers 0."""
    return float(outputs[outputs > 0].min(initial=1.0)) if (outputs <= 0).any() else 1e-300


def ranks_within(owners: Array) -> Array:
    """For each entry, how many earlier ones have the same owner."""
    order = np.argsort(owners, kind="stable")
    counts = np.bincount(owners)
    ranks = np.empty(len(owners), dtype=np.intp)
    ranks[order] = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


class Probe:
    """Asks the model about variants of some rows. The owner of a variant is the position of its row."""

    def __init__(self, model: Model, rows: Rows, class_index: Array, floor: float) -> None:
        self.rows = rows
        self._left = np.zeros(len(rows), dtype=np.int64)
        self._model = model
        self._class_index = class_index
        self._floor = floor

    def allow(self, questions: int) -> None:
        """Add to each row's budget."""
        self._left += questions

    def ask(self, owners: Array, build: Callable[[Array], Rows]) -> Answers:
        """`build` makes the variants at some positions of `owners`, so they need never all exist at once."""
        asked = np.arange(len(owners))
        counts = np.bincount(owners, minlength=len(self.rows))
        if (counts > self._left).any():
            asked = asked[ranks_within(owners) < self._left[owners]]
        self._left = np.maximum(self._left - counts, 0)
        answers = Answers(np.zeros(len(owners), dtype=bool), np.full(len(owners), -np.inf))
        size = max(1, _CELLS_AT_ONCE // self.rows.shape[1])
        for start in range(0, len(asked), size):
            part = asked[start : start + size]
            outputs, classes = (
                self._model.predict(self.possible(owners[part], build(part))),
                self._class_index[owners[part]],
            )
            answers.flipped[part] = self._model.task.decide(outputs) != classes
            answers.margin[part] = self._margin(outputs, classes)
        return answers

    def possible(self, owners: Array, points: Rows) -> Rows:
        """Adjust the other summaries of each changed test, so that the points stay possible."""
        schema = self._model.schema
        return (
            made_possible(schema, points, differs(self.rows[owners], points)) if schema.has_tests else points
        )

    def ask_points(self, owners: Array, points: Rows) -> Answers:
        return self.ask(owners, lambda at: points[at])

    def ask_moves(self, owners: Array, points: Rows, which: Array, features: Array, values: Array) -> Answers:
        """Each variant is the point `which` with one feature set to a value. `owners` go with `points`."""

        def build(at: Array) -> Rows:
            variants = points[which[at]]
            variants[np.arange(len(at)), features[at]] = values[at]
            return variants

        return self.ask(owners[which], build)

    def _margin(self, outputs: Array, classes: Array) -> Array:
        task = self._model.task
        logs = np.log(np.maximum(outputs, 0) + self._floor)
        if isinstance(task, Binary):
            bar = np.log(task.threshold + self._floor) - np.log(1 - task.threshold + self._floor)
            lead = logs[:, task.positive] - logs[:, 1 - task.positive] - bar
            margin = np.where(classes == task.positive, -lead, lead)
        else:
            is_row_class = np.arange(outputs.shape[1]) == classes[:, None]
            margin = np.where(is_row_class, -np.inf, logs).max(axis=1) - logs[is_row_class]
        return np.round(margin, _MARGIN_DECIMALS)
