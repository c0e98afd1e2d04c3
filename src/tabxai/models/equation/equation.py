"""An equation: a sum of terms, and the link from that sum to a risk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tabxai.models.equation.expression import NAME, NUMBER, Node, call, walk

LOGIT, COX, IDENTITY = "logit", "cox", "identity"
OTHER_LEVELS = "(other)"  # among a column's levels, it stands for all that are not listed


class Term(NamedTuple):
    coefficient: float
    body: Node


class Sum(NamedTuple):
    """A linear predictor."""

    intercept: float
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, node: Node) -> "Sum":
        parts = list(_parts(node, 1.0))
        return cls(
            sum(factor for factor, body in parts if body is None),
            tuple(Term(factor, body) for factor, body in parts if body is not None),
        )


@dataclass(frozen=True)
class Development:
    """What is known of the patients from whom a model was made."""

    outcome: float | None = None  # its share, its risk by the horizon, or its mean
    means: Mapping[str, Any] = field(default_factory=dict)  # by column: a mean, or the share of each level


@dataclass(frozen=True, kw_only=True)
class Equation:
    name: str
    link: str
    linear_predictor: Sum
    definitions: Mapping[str, Node] = field(default_factory=dict)  # each may use those before it
    if_missing: Mapping[str, Any] = field(default_factory=dict)  # by column, the value that stands in
    levels: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # by column, all that it knows
    positive: str | None = None  # the class whose risk it gives
    baseline_survival: Mapping[float, float] = field(default_factory=dict)  # by horizon
    time_unit: str = ""
    # With competing events: a second Cox model, and by horizon the `baselines` of `cumulative_incidence`.
    competing_predictor: Sum | None = None
    baseline_hazards: Mapping[float, Sequence[Sequence[float]]] = field(default_factory=dict)
    recalibration: tuple[float, float] | None = None  # an intercept and a slope for that incidence
    development: Development = field(default_factory=Development)

    @property
    def sums(self) -> list[Sum]:
        """The linear predictors: the competing event's, if there is one, and then the event's."""
        return [part for part in (self.competing_predictor, self.linear_predictor) if part is not None]

    @property
    def horizons(self) -> list[float]:
        return sorted(self.baseline_survival or self.baseline_hazards)

    @cached_property
    def columns(self) -> list[str]:
        names = (name for part in self.sums for term in part.terms for name in self.columns_in(term.body))
        return list(dict.fromkeys(names))

    def columns_in(self, node: Node) -> list[str]:
        return _columns_in(node, self._columns_of_definitions)

    @cached_property
    def _columns_of_definitions(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for name, node in self.definitions.items():
            columns[name] = _columns_in(node, columns)
        return columns

    def updated(
        self, horizon: float, intercept: float, slope: float, changes: Sequence[float] = ()
    ) -> "Equation":
        """The equation whose margin is `intercept` + `slope` × the old one, with `changes` added to the coefficients."""
        if self.competing_predictor is not None:
            old_intercept, old_slope = self.recalibration or (0.0, 1.0)
            return replace(
                self,
                baseline_hazards={horizon: self.baseline_hazards[horizon]},
                recalibration=(intercept + slope * old_intercept, slope * old_slope),
            )
        old = self.linear_predictor
        terms = tuple(
            Term(float(slope * term.coefficient + change), term.body)
            for term, change in zip(old.terms, changes if len(changes) else [0] * len(old.terms), strict=True)
        )
        constant, baseline = intercept + slope * old.intercept, {}
        if self.link == COX:  # the baseline stays, since one close to 0 or 1 would lose digits
            baseline = {horizon: self.baseline_survival[horizon]}
            constant += (slope - 1) * np.log(-np.log(baseline[horizon]))
        return replace(self, linear_predictor=Sum(float(constant), terms), baseline_survival=baseline)


def _columns_in(node: Node, definitions: Mapping[str, list[str]]) -> list[str]:
    names = (part.args[0] for part in walk(node) if part.op == NAME)
    return list(dict.fromkeys(column for name in names for column in definitions.get(name, [name])))


def _parts(node: Node, factor: float) -> Iterator[tuple[float, Node | None]]:
    """Each summand's constant factor and the rest, which is None for a constant.

    A bracket of one name, such as a spline, stays one term. A bracket of several is multiplied out.
    """
    if node.op == "+":
        for arg in node.args:
            yield from _parts(arg, factor)
        return
    constant, body = _factored(node)
    names = set() if body is None else {part.args for part in walk(body) if part.op == NAME}
    if body is not None and body.op == "+" and len(names) != 1:
        yield from _parts(body, factor * constant)
    else:
        yield factor * constant, body


def _factored(node: Node) -> tuple[float, Node | None]:
    if node.op == NUMBER:
        return node.args[0], None
    if node.op == "-":
        factor, body = _factored(node.args[0])
        return -factor, body
    if node.op in ("*", "/"):
        (first, left), (second, right) = map(_factored, node.args)
        if node.op == "*":
            return first * second, call("*", left, right) if left and right else left or right
        if right is None and second != 0:
            return first / second, left
        if right is not None and left is not None:
            return first, call("/", left, node.args[1])
    return 1.0, node
