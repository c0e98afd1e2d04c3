"""Which of the user's columns each column of the last step is made from, found by probing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError
from tabxai.core.streams import generator

_PROBES = 256


@dataclass(frozen=True, eq=False)
class Columns:
    """A `Design`: preprocessing, then the coding of categories that the last step does itself."""

    inputs: Callable[[Rows], Any]
    to_numbers: Callable[[Any], Array]
    sources: Array

    def transform(self, rows: Rows) -> Array:
        return np.ascontiguousarray(self.to_numbers(self.inputs(rows)), dtype=np.float64)


def probed_sources(design: Columns, background: Rows) -> Array:
    """Each column's source, or -1 for one that never moved. Refuses preprocessing that mixes columns.

    Two tables are spliced column-wise, once for each bit of a column's position. A column with one
    source then equals its value for the one table or for the other, and the choices spell that source.
    """
    first, second = _probe_tables(design, background)
    at_first, at_second = design.transform(first), design.transform(second)
    positions = np.arange(background.shape[1])
    sources = np.zeros(at_first.shape[1], dtype=np.intp)
    for bit in range(int(positions[-1]).bit_length()):
        is_set = (positions >> bit) & 1 == 1
        spliced = design.transform(np.where(is_set, second, first))
        follows = _same(spliced, at_second)
        if not (follows | _same(spliced, at_first)).all():
            raise NotApplicableError("its preprocessing makes a column out of several of the table's")
        sources |= follows.astype(np.intp) << bit
    return np.where(_same(at_first, at_second), -1, sources)


def with_sources(design: Columns, sources: Array) -> Columns:
    return replace(design, sources=sources)


def _same(one: Array, other: Array) -> Array:
    return ((one == other) | (np.isnan(one) & np.isnan(other))).all(axis=0)


def _probe_tables(design: Columns, background: Rows) -> tuple[Rows, Rows]:
    """Rows that hold the whole spread of each column, with missing cells if the preprocessing takes them."""
    random = generator("design")
    spread = np.empty((_PROBES, background.shape[1]))
    for column, values in zip(spread.T, background.T, strict=True):
        distinct = np.unique(values)
        column[:] = distinct[np.linspace(0, len(distinct), _PROBES, endpoint=False).astype(np.intp)]
        column[-1] = distinct[-1]
    first, second = random.permuted(spread, axis=0), random.permuted(spread, axis=0)
    holed = np.where(random.random(first.shape) < 0.2, np.nan, first)[: _PROBES // 4]
    try:
        design.transform(holed)
    except Exception:  # whatever the user's steps raise at a missing cell
        return first, second
    return np.vstack([first, holed]), np.vstack([second, holed[::-1]])
