"""What rules can be made of: the columns and their states."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.core.streams import generator
from tabxai.core.summaries import made_possible
from tabxai.explainers.bins import Bins
from tabxai.kernels.anchor_samples import FREE, Training
from tabxai.models.model import Model

MOST_COLUMNS = 100
MOST_CELLS = 2**21  # in one call of the model
_SCREENING_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class RuleSpace:
    """The training rows, and the bins of the columns that rules may use."""

    training: Training
    bins: Bins

    @classmethod
    def of(cls, model: Model, background: Rows, *, fine: bool = False) -> "RuleSpace":
        rows = np.require(background, np.float64, ["C", "W"])
        features = np.arange(rows.shape[1]) if rows.shape[1] <= MOST_COLUMNS else _screened(model, rows)
        values = rows[:, features]
        bins = (Bins.fine if fine else Bins.of)(model.schema.take(features), values)
        states = bins.states(values)
        order = np.argsort(states.T, axis=1, kind="stable")
        sorted_states = np.take_along_axis(states.T, order, axis=1)
        every_state = np.arange(bins.missing.max() + 2)
        step = max(1, MOST_CELLS // rows.shape[1])
        decisions = np.concatenate(
            [model.decide(rows[start : start + step]) for start in range(0, len(rows), step)]
        )
        training = Training(
            rows=rows,
            decisions=decisions.astype(np.int64),
            features=features.astype(np.int64),
            n_edges=np.where(bins.is_category, -1, np.isfinite(bins.table).sum(axis=1)).astype(np.int64),
            missing=bins.missing,
            states=np.ascontiguousarray(states, np.int32),
            sorted_values=np.ascontiguousarray(np.take_along_axis(values.T, order, axis=1)),
            sorted_states=np.ascontiguousarray(sorted_states, np.int32),
            starts=np.array([np.searchsorted(column, every_state) for column in sorted_states], np.int64),
        )
        return cls(training, bins)

    @property
    def most_predicates(self) -> int:
        """The most predicates that any row can have."""
        return int(np.maximum(1, self.training.n_edges).sum())

    @property
    def note(self) -> str:
        n_features = self.training.rows.shape[1]
        if n_features <= MOST_COLUMNS:
            return ""
        return f"Rules use the {MOST_COLUMNS} of {n_features:,} columns that move the model most."

    def possible(self, schema: Schema, samples: Rows, is_bounded: Array) -> Rows:
        """The samples, with each test's free summaries made to fit those that the rule bounds."""
        is_set = np.zeros(samples.shape, dtype=bool)
        is_set[:, self.training.features] = is_bounded
        return made_possible(schema, samples, is_set)

    def conditions(self, low: Array, high: Array) -> tuple[Array, Array, Array]:
        """Rules' ranges of states (rules × columns) as the `lower`, `upper` and `missing` of `Rules`."""
        shape = (len(low), self.training.rows.shape[1])
        lower, upper, missing = np.full(shape, -np.inf), np.full(shape, np.inf), np.zeros(shape, dtype=bool)
        for column, feature in enumerate(self.training.features):
            is_missing = high[:, column] == self.bins.missing[column]
            missing[:, feature] = is_missing
            bounded = (high[:, column] != FREE) & ~is_missing
            if self.bins.is_category[column]:
                edges = np.arange(-1.0, self.bins.missing[column])
            else:
                edges = np.array([-np.inf, *self.bins.edges(column), np.inf])
            lower[bounded, feature] = edges[low[bounded, column]]
            upper[bounded, feature] = edges[high[bounded, column] + 1]
        return lower, upper, missing


def _screened(model: Model, rows: Rows) -> Array:
    """The columns whose state moves the model's outputs most.

    Columns are drawn independently, so that one earns its place by what the model does with it and not
    by its likeness to another. The draws take no seed: all passes of a run must choose from the same columns.
    """
    bins = Bins.of(model.schema, rows)
    states = bins.states(rows)
    n_rows, n_features = rows.shape
    first_cell = np.concatenate([[0], np.cumsum(bins.missing + 1)])
    counts, sums = np.zeros(first_cell[-1]), np.zeros((model.task.n_outputs, first_cell[-1]))
    random, step = generator("anchors", "screening"), max(1, MOST_CELLS // n_features)
    outputs = []
    for start in range(0, _SCREENING_SAMPLES, step):
        donors = random.integers(n_rows, size=(min(step, _SCREENING_SAMPLES - start), n_features))
        donors = donors[:, model.schema.owners]  # a test's summaries come from one row
        outputs.append(model.predict(np.take_along_axis(rows, donors, axis=0)))
        cells = (np.take_along_axis(states, donors, axis=0) + first_cell[:-1]).ravel()
        counts += np.bincount(cells, minlength=len(counts))
        for total, output in zip(sums, outputs[-1].T, strict=True):
            total += np.bincount(cells, np.repeat(output, n_features), minlength=len(counts))
    seen = np.concatenate(outputs)
    between = ((sums - seen.mean(axis=0)[:, None] * counts) ** 2).sum(axis=0) / np.maximum(1, counts)
    # Chance alone gives a column one variance for each state beyond its first.
    freedom = np.add.reduceat((counts > 0).astype(int), first_cell[:-1]) - 1
    excess = np.add.reduceat(between, first_cell[:-1]) - freedom * seen.var(axis=0).sum()
    scores = np.where(freedom > 0, excess, -np.inf)
    return np.sort(np.argsort(-scores, kind="stable")[:MOST_COLUMNS])
