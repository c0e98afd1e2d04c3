"""Which of the user's columns each column of the last step is made from, found by probing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError
from tabxai.core.schema import Schema
from tabxai.core.streams import generator
from tabxai.models.learners.base import muted

_PROBES = 256
_MOST_PROBES = 4096


@dataclass(frozen=True, eq=False)
class ProbedDesign:
    """A `Design`: preprocessing, then the coding of categories that the last step does itself."""

    inputs: Callable[[Rows], Any]
    to_numbers: Callable[[Any], Array]
    sources: Array

    def transform(self, rows: Rows) -> Array:
        return np.ascontiguousarray(self.to_numbers(self.inputs(rows)), dtype=np.float64)


def probed_sources(design: ProbedDesign, schema: Schema, background: Rows) -> Array:
    """Each column's source, or -1 for one that never moved. Refuses preprocessing that mixes columns.

    Two tables are spliced column-wise, once for each bit of a column's position. A column with one
    source then equals its value for the one table or for the other, and the choices spell that source.
    """
    with muted("Found unknown categories"):
        return _spliced(design, *_probe_tables(design, schema, background))


def _spliced(design: ProbedDesign, first: Rows, second: Rows) -> Array:
    at_first, at_second = design.transform(first), design.transform(second)
    positions = np.arange(first.shape[1])
    sources = np.zeros(at_first.shape[1], dtype=np.intp)
    for bit in range(int(positions[-1]).bit_length()):
        is_set = (positions >> bit) & 1 == 1
        spliced = design.transform(np.where(is_set, second, first))
        follows = _same(spliced, at_second)
        if not (follows | _same(spliced, at_first)).all():
            raise NotApplicableError("its preprocessing makes a column out of several of the table's")
        sources |= follows.astype(np.intp) << bit
    return _filled(np.where(_same(at_first, at_second), -1, sources))


def _filled(sources: Array) -> Array:
    """Give a constant column that lies between two of one source that source: it is a level that the rows lack."""
    moved = np.flatnonzero(sources >= 0)
    for before, after in pairwise(moved):
        if sources[before] == sources[after]:
            sources[before:after] = sources[before]
    return sources


def _same(one: Array, other: Array) -> Array:
    return ((one == other) | (np.isnan(one) & np.isnan(other))).all(axis=0)


def _probe_tables(design: ProbedDesign, schema: Schema, background: Rows) -> tuple[Rows, Rows]:
    """Rows with the whole spread of each column, and with whatever else the preprocessing takes."""
    random = generator("design")
    distinct = [np.unique(values) for values in background.T]
    # Each level of a category, or of whole numbers, may have a column of its own.
    levels = [len(values) for values in distinct if not (values % 1 > 0).any()]
    count = min(max([_PROBES, *levels]), _MOST_PROBES)
    spread = np.column_stack([_stretched(values, count) for values in distinct])
    tables = [(random.permuted(spread, axis=0), random.permuted(spread, axis=0))]
    usual = tables[0][0][:_PROBES]
    unseen = usual.copy()
    for at, column in enumerate(schema.columns):
        if len(absent := np.setdiff1d(np.arange(len(column.categories)), distinct[at])):
            unseen[:, at] = np.resize(absent, len(usual))
    for unusual in (np.where(random.random(usual.shape) < 0.2, np.nan, usual), unseen):
        with suppress(Exception), muted(""):  # whatever the user's steps raise at such cells
            design.transform(unusual)
            tables.append((unusual, usual[::-1]))
    # The spread gives each value once, so it seldom joins common values, such as two results at a laboratory's limit.
    drawn = background[random.integers(len(background), size=_PROBES)]
    tables.append((drawn, drawn[::-1]))
    firsts, seconds = zip(*tables, strict=True)
    return np.vstack(firsts), np.vstack(seconds)


def _stretched(values: Array, count: int) -> Array:
    positions = np.linspace(0, len(values), count, endpoint=False).astype(np.intp)
    positions[-1] = len(values) - 1
    return values[positions]
