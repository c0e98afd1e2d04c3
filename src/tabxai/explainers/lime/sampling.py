"""LIME's samples. They do not depend on the explained row, so rows share a fixed number of pools."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.streams import generator
from tabxai.explainers.bins import Bins
from tabxai.explainers.hooks import Batch, Context
from tabxai.kernels.lime import draw_states, draw_values, surrogate_error

_FRESH_NEIGHBOURS = 2000
_CELLS_PER_PREDICTION = 2**22
_MOST_KEPT_CELLS = 2**20  # a pool's states or outputs beyond this are made again whenever they are needed


class Pool(NamedTuple):
    states: Array  # columns × samples
    outputs: Array  # outputs × samples


def kernel_weights(n_columns: int, width: float | None = None) -> Array:
    """A sample's weight by the count of columns in which it leaves the row's bin, its squared distance."""
    width = 0.75 * np.sqrt(n_columns) if width is None else width
    with np.errstate(over="ignore"):
        return np.exp(-0.5 * (np.arange(n_columns + 1) / width / width))


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws each column's bin by its training frequency, and a value from a truncated normal in the bin.

    The summaries of a test are drawn together, as they stand in one training row.
    """

    bins: Bins
    training: Array  # states, columns × training rows
    first_state: Array  # per column, where its states start in `normals`
    normals: Array  # per state: mean, SD, lower bound, upper bound
    tests: tuple[tuple[list[int], Rows], ...] = ()  # the columns of each, and their training values

    @classmethod
    def of(cls, context: Context) -> "Sampler":
        return context.memo.get("lime sampler", partial(cls._fitted, context))

    @classmethod
    def _fitted(cls, context: Context) -> "Sampler":
        rows = context.background
        bins = Bins.of(context.model.schema, rows)
        states = bins.states(rows)
        first_state = np.concatenate([[0], np.cumsum(bins.missing + 1, dtype=np.int64)])
        normals = np.zeros((first_state[-1], 4))
        for column, (start, stop) in enumerate(pairwise(first_state)):
            normals[stop - 1, 0] = np.nan
            if bins.is_category[column]:
                normals[start : stop - 1, 0] = np.arange(stop - 1 - start)
            else:
                _fit_normals(
                    rows[:, column], states[:, column], bins.edges(column), normals[start : stop - 1]
                )
        dtype = np.promote_types(np.uint16, np.min_scalar_type(bins.missing.max()))
        tests = tuple(
            (list(members), rows[:, members]) for members in context.model.schema.members if len(members) > 1
        )
        return cls(bins, np.ascontiguousarray(states.T, dtype=dtype), first_state, normals, tests)

    def states(self, rows: Rows) -> Array:
        return np.ascontiguousarray(self.bins.states(rows), dtype=self.training.dtype)

    def unseen(self, rows: Rows) -> Array:
        """rows × columns: whether the cell's bin holds no training row, so that no sample shares it."""
        states = self.bins.states(rows)
        is_new = self.bins.is_category & (rows >= self.bins.missing)  # its code may be that of "missing"
        by_column = [np.isin(cells, seen) for cells, seen in zip(states.T, self.training, strict=True)]
        return is_new | ~np.column_stack(by_column)

    def draw(self, count: int, *key: int | str) -> Array:
        """columns × count states."""
        states = np.empty((len(self.training), count), dtype=self.training.dtype)
        draw_states(generator(*key, "states"), self.training, states)
        for (columns, _), donors in zip(self.tests, self._donors(count, *key), strict=True):
            states[columns] = self.training[columns][:, donors]
        return states

    def _donors(self, count: int, *key: int | str) -> Array:
        """tests × count: the training rows from which the samples take each test."""
        return generator(*key, "donors").integers(self.training.shape[1], size=(len(self.tests), count))

    def values(self, states: Array, *key: int | str) -> Iterator[Rows]:
        """Rows in the drawn states, in blocks of a bounded size."""
        rng = generator(*key, "values")
        n_columns, count = states.shape
        step = max(1, _CELLS_PER_PREDICTION // n_columns)
        donors = self._donors(count, *key)
        for start in range(0, count, step):
            rows = np.empty((min(step, count - start), n_columns))
            draw_values(rng, states, start, self.first_state, self.normals, rows)
            for (columns, values), test_donors in zip(self.tests, donors, strict=True):
                rows[:, columns] = values[test_donors[start : start + step]]
            yield rows

    def pool(self, context: Context, count: int, purpose: str, stream: str, number: int) -> Pool:
        key = (context.seed, purpose, stream, number, count)

        def kept(part: str, lines: int, compute: Callable[[], Array]) -> Array:
            return context.memo.get((*key, part), compute) if lines * count <= _MOST_KEPT_CELLS else compute()

        def predict() -> Array:
            blocks = [context.model.predict(rows) for rows in self.values(states, *key)]
            return np.array(np.concatenate(blocks).T, order="C")

        states = kept("states", len(self.training), partial(self.draw, count, *key))
        return Pool(states, kept("outputs", context.model.task.n_outputs, predict))

    def pools(self, context: Context, batch: Batch, count: int, purpose: str) -> Iterator[tuple[int, Pool]]:
        """Each row's position with its pool, one pool after the other."""
        numbers = batch.pools(batch.keys(context.seed, purpose, batch.stream))
        # In the order of first need: in one fixed order, threads would all wait for the same new pool.
        for number in dict.fromkeys(numbers.tolist()):
            pool = self.pool(context, count, purpose, batch.stream, number)
            for position in np.flatnonzero(numbers == number):
                yield int(position), pool


def neighbour_error(context: Context, batch: Batch, explanation: Attributions) -> Array:
    """Per row, the weighted mean |model − surrogate| on samples that no surrogate was fitted to.

    Their count and the kernel are fixed, so that an explainer's options cannot make its own test easier.
    """
    assert explanation.base is not None
    sampler = Sampler.of(context)
    states = sampler.states(batch.rows)
    weights = kernel_weights(states.shape[1])
    values = np.ascontiguousarray(explanation.opened().values)
    errors = np.empty(len(states))
    for row, pool in sampler.pools(context, batch, _FRESH_NEIGHBOURS, "lime neighbours"):
        outputs = pool.outputs[explanation.class_index[row]]
        errors[row] = surrogate_error(
            pool.states, outputs, states[row], weights, values[row], explanation.base[row]
        )
    return errors


def _fit_normals(values: Array, states: Array, edges: Array, normals: Array) -> None:
    """Fill in the mean, SD and bounds of each bin of one column of numbers."""
    finite = np.isfinite(values)
    if not finite.any():
        return
    bounds = [values[finite].min(), *edges, values[finite].max()]
    for state in range(len(normals)):
        inside = values[finite & (states == state)]
        if len(inside) == 0:  # drawn only for an infinite training value, which lies beyond the last bound
            normals[state, 0] = bounds[state]
        elif inside.min() == inside.max():
            normals[state, 0] = inside[0]
        else:
            scale = np.abs(inside).max()  # squares of very large or small values would leave the floats
            mean = np.clip((inside / scale).mean() * scale, inside.min(), inside.max())
            normals[state] = mean, (inside / scale).std() * scale, bounds[state], bounds[state + 1]
