"""An equation's terms as numbers, for rows of a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed, unknown
from tabxai.core.schema import Schema
from tabxai.core.wording import counted
from tabxai.models.equation.equation import Equation
from tabxai.models.equation.expression import (
    COMPARISONS,
    FUNCTIONS,
    MISSING,
    NAME,
    NUMBER,
    TEXT,
    Node,
    written,
)

_OPERATIONS: dict[str, Any] = {
    "+": lambda *values: sum(values),
    "-": np.negative,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "and": np.logical_and,
    "or": np.logical_or,
    **COMPARISONS,
    **{name: function for name, (function, _) in FUNCTIONS.items()},
}


def place_of(label: Any, labels: Sequence[Any]) -> int | None:
    """The position of a name or level: as it is written, or else whatever its case, if that leaves no doubt."""
    for key in (_as_text, lambda value: "_".join(_as_text(value).casefold().split())):
        if len(places := [at for at, other in enumerate(labels) if key(other) == key(label)]) == 1:
            return places[0]
    return None


def _as_text(label: Any) -> str:
    return f"{label:.15g}" if isinstance(label, float) else str(label)


@dataclass(frozen=True, eq=False)
class Terms:
    """A `Design` if the equation `is_additive`. Its columns are the terms without their coefficients."""

    equation: Equation
    schema: Schema

    @cached_property
    def bodies(self) -> list[Node]:
        return [term.body for part in self.equation.sums for term in part.terms]

    @cached_property
    def positions(self) -> dict[str, int]:
        """The schema position of each column, keyed by the equation's name for it."""
        exact, positions = {name: at for at, name in enumerate(self.schema.names)}, {}
        for name in self.equation.columns:
            if (at := exact[name] if name in exact else place_of(name, self.schema.names)) is None:
                raise unknown("column", name, self.schema.names)
            positions[name] = at
        return positions

    @cached_property
    def _used(self) -> list[set[int]]:
        return [{self.positions[name] for name in self.equation.columns_in(body)} for body in self.bodies]

    @property
    def is_additive(self) -> bool:
        return all(len(columns) <= 1 for columns in self._used)

    @cached_property
    def sources(self) -> Array:
        """The column of each term. A constant term such as log(2) is assigned to the first column."""
        first = min(self.positions.values(), default=0)
        return np.array([min(columns, default=first) for columns in self._used], dtype=np.intp)

    def labels(self, name: str) -> list[Any]:
        """A column's categories, followed by the levels that only the equation knows."""
        categories = list(self.schema.columns[self.positions[name]].categories)
        return categories + [
            level for level in self.equation.levels.get(name, ()) if place_of(level, categories) is None
        ]

    def transform(self, rows: Rows) -> Array:
        table, values = np.empty((len(rows), len(self.bodies))), _Values(self, rows)
        with np.errstate(all="ignore"):
            for at, body in enumerate(self.bodies):
                table[:, at] = values.of(body)
        for at in np.flatnonzero(~np.isfinite(table).all(axis=0)).tolist():
            raise InputError(
                f"The term {written(self.bodies[at])} has no value in {counted((~np.isfinite(table[:, at])).sum(), 'row')}, "
                "as with the logarithm of 0 or a division by 0. Mend those cells, or bound the value with max()."
            )
        return table


class _Values:
    """The value of any part of an equation for some rows."""

    def __init__(self, terms: Terms, rows: Rows) -> None:
        self._terms, self._equation, self._rows = terms, terms.equation, rows
        self._named: dict[str, Array] = {}

    def of(self, node: Node) -> Any:
        op, args = node
        if op == NUMBER:
            return args[0]
        if op == TEXT:
            raise InputError(
                f'The level {args[0]!r} must be compared with a column, as in (size == "large").'
            )
        if op == NAME:
            if (name := args[0]) not in self._named:
                is_defined = name in self._equation.definitions
                self._named[name] = (
                    self.of(self._equation.definitions[name]) if is_defined else self._numbers(name)
                )
            return self._named[name]
        if op == MISSING:
            positions = [self._terms.positions[name] for name in self._equation.columns_in(args[0])]
            return np.isnan(self._rows[:, positions]).any(axis=1).astype(np.float64)
        if (compared := compared_level(node, self._equation)) and isinstance(compared[1], str):
            return COMPARISONS[op](self._codes(compared[0]), self._code(*compared)).astype(np.float64)
        values = [self.of(arg) for arg in args]
        result = np.asarray(_OPERATIONS[op](*values), dtype=np.float64)
        # A comparison would otherwise turn the logarithm of a negative number into a plain 0.
        return np.where(np.isnan(sum(values)), np.nan, result) if op in COMPARISONS else result

    def _code(self, name: str, level: Any) -> int:
        if not (labels := self._terms.labels(name)):
            raise InputError(
                f"{name!r} holds numbers, and is compared with {level!r}. Compare it with a number."
            )
        if (code := place_of(level, labels)) is None:
            raise unknown("level", level, labels, where=f"the column {name!r}")
        return code

    def _codes(self, name: str) -> Array:
        codes = self._rows[:, self._terms.positions[name]]
        if not np.isnan(codes).any():
            return codes
        return np.where(np.isnan(codes), self._code(name, self._equation.if_missing[name]), codes)

    def _numbers(self, name: str) -> Array:
        values = self._rows[:, at := self._terms.positions[name]]
        labels, fill = self._terms.schema.columns[at].categories, self._equation.if_missing[name]
        if texts := [label for label in (*labels, fill) if isinstance(label, str)]:
            raise InputError(
                f"{name!r} holds {listed(dict.fromkeys(texts), 4)}, and is used as a number. "
                f'Compare it with a level, as in ({written(Node(NAME, (name,)))} == "{texts[-1 if labels else 0]}").'
            )
        if labels:
            values = np.array([*labels, np.nan], dtype=np.float64)[
                np.nan_to_num(values, nan=-1).astype(np.intp)
            ]
        return np.where(np.isnan(values), fill, values)


def compared_level(node: Node, equation: Equation) -> tuple[str, Any] | None:
    """The column and the level, if the node tests whether a column has one value."""
    if node.op not in ("==", "!="):
        return None
    for column, level in (node.args, node.args[::-1]):
        if column.op == NAME and column.args[0] not in equation.definitions and level.op in (TEXT, NUMBER):
            return column.args[0], level.args[0]
    return None
