"""One of our regression models as an equation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import FEWEST_SHOWN
from tabxai.core.schema import Column, Schema, plain
from tabxai.models.equation.equation import (
    COX,
    IDENTITY,
    LOGIT,
    OTHER_LEVELS,
    Development,
    Equation,
    Sum,
    Term,
)
from tabxai.models.equation.expression import MISSING, TEXT, Node, call, named
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.tasks import Survival

_LINKS = {"logistic": LOGIT, "hazard": COX, "identity": IDENTITY}


def has_equation(model: Model) -> bool:
    return isinstance(model.estimator, Equation) or (
        model.linear is not None
        and model.linear.link in _LINKS
        and isinstance(model.linear.design, Encoding | SplineBasis)
    )


def development_of(schema: Schema, rows: Rows, columns: Array, outcome: float) -> Development:
    """Summarise the development data: the outcome, and each column's mean or shares unless very few rows are behind one."""
    means: dict[str, Any] = {}
    for column, values in ((schema.columns[at], rows[:, at]) for at in columns):
        if len(known := values[~np.isnan(values)]) < FEWEST_SHOWN:
            continue
        if not column.categories:
            means[column.name] = float(f"{known.mean():.6g}")
        elif (counts := np.bincount(known.astype(np.intp)))[counts > 0].min() >= FEWEST_SHOWN:
            means[column.name] = {
                str(level): round(float(count / len(known)), 3)
                for level, count in zip(column.categories, counts, strict=False)
                if count
            }
    return Development(float(f"{outcome:.3g}"), means)


def equation_of(model: Model, name: str, training: Rows, development: Development) -> Equation:
    """Write a model that `has_equation` as one. A stored model needs no training rows."""
    if isinstance(model.estimator, Equation):
        return replace(model.estimator, name=name, development=development)
    linear, task = model.linear, model.task
    assert linear is not None
    writer = _Writer(linear, model.schema)
    *competing, event = (writer.sum(margin) for margin in range(linear.weights.shape[1]))
    equation = Equation(
        name=name,
        link=_LINKS[linear.link],
        linear_predictor=event,
        competing_predictor=competing[0] if competing else None,
        development=development,
    )
    if isinstance(task, Survival) and linear.baselines is not None:
        equation = replace(equation, baseline_hazards={task.horizon: linear.baselines.tolist()})
    elif isinstance(task, Survival) and equation.link == COX:
        # The linear predictor is 0 for the average patient, whose survival can then be printed.
        centre = linear.design.transform(training).mean(axis=0) if linear.centre is None else linear.centre
        average = float(centre @ linear.weights[:, 0] + linear.intercept[0])
        survival = float(np.clip(round(np.exp(-np.exp(average)), 6), 1e-6, 1 - 1e-6))
        shifted = event._replace(intercept=event.intercept - float(np.log(-np.log(survival))))
        equation = replace(equation, linear_predictor=shifted, baseline_survival={task.horizon: survival})
    elif task.classes and not isinstance(task, Survival):
        equation = replace(equation, positive=task.output_name(1))
    equation = replace(equation, definitions=writer.definitions)
    return replace(
        equation,
        time_unit=task.unit if isinstance(task, Survival) and equation.link == COX else "",
        if_missing={column: writer.if_missing[column] for column in equation.columns},
        levels={column: writer.levels[column] for column in equation.columns if column in writer.levels},
    )


class _Writer:
    """Writes a linear model's terms, and collects the definitions, imputed values and levels that they need."""

    def __init__(self, linear: Linear, schema: Schema) -> None:
        assert isinstance(linear.design, Encoding | SplineBasis) and linear.design.fill is not None
        self._linear, self._design, self._fill = linear, linear.design, linear.design.fill
        self._schema = schema
        self._names: dict[Node, str] = {}
        self.if_missing: dict[str, Any] = {}
        self.levels: dict[str, list[Any]] = {}

    @property
    def definitions(self) -> dict[str, Node]:
        return {name: node for node, name in self._names.items()}

    def sum(self, margin: int) -> Sum:
        design, weights = self._design, self._linear.weights[:, margin]
        intercept = float(self._linear.intercept[margin])
        if isinstance(design, Encoding) and design.centre is not None and design.scale is not None:
            weights = weights / design.scale
            intercept -= float(weights @ design.centre)
        coefficients: dict[Node, float] = defaultdict(float)
        for source in np.unique(design.sources):
            column, positions = self._schema.columns[source], np.flatnonzero(design.sources == source)
            if column.kind == "category":
                reference, terms = self._of_category(column, positions, weights[positions])
                intercept += reference
            else:
                terms = list(self._of_number(column, positions, weights[positions]))
            for coefficient, body in terms:
                coefficients[body] += float(coefficient)
        return Sum(intercept, tuple(Term(value, body) for body, value in coefficients.items() if value))

    def _of_category(self, column: Column, positions: Array, weights: Array) -> tuple[float, list[Term]]:
        """The effect of the reference level, and each other level's difference from that."""
        levels, fill = self._design.levels[positions], self._fill[positions[0]]
        codes = np.append(np.arange(len(column.categories)), np.nan)[:, None]
        *effects, if_missing = (
            Encoding(0 * positions, levels, self._fill[positions]).transform(codes) @ weights
        )
        labels = list(map(plain, column.categories))
        # New data spell out the levels that were pooled, so those must be the ones that the equation does not name.
        reference = labels.index(OTHER_LEVELS) if OTHER_LEVELS in labels else int(fill)
        usual = int(fill) if labels[int(fill)] != OTHER_LEVELS else 0
        self.if_missing[column.name] = labels[usual]
        self.levels[column.name] = labels
        terms = [
            Term(effect - effects[reference], call("==", named(column.name), _level(label)))
            for effect, label in zip(effects, labels, strict=True)
        ]
        return float(effects[reference]), [*terms, Term(if_missing - effects[usual], _is_missing(column))]

    def _of_number(self, column: Column, positions: Array, weights: Array) -> Iterator[Term]:
        design = self._design
        self.if_missing[column.name] = float(self._fill[positions[0]])
        for at, weight in zip(positions, weights, strict=True):
            value = named(column.name) if design.levels[at] == VALUE else _is_missing(column)
            if not isinstance(design, SplineBasis) or design.levels[at] == IS_MISSING:
                yield Term(weight, value)
                continue
            low, high = design.limits[at]
            if np.isfinite(low) and np.isfinite(high):
                value = self._defined(f"{column.name}_clipped", call("clip", value, low, high))
            elif np.isfinite(low) or np.isfinite(high):
                value = call("max", value, low) if np.isfinite(low) else call("min", value, high)
            if not np.isnan(shift := design.shift[at]):
                value = self._defined(
                    f"{column.name}_log", call("log", call("+", value, shift) if shift else value)
                )
            if not design.is_bent[at]:
                yield Term(weight, value)
                continue
            first, last_but_one, last = design.knots[at]
            share = (last - first) / (last - last_but_one)
            for knot, part in ((first, 1), (last_but_one, -share), (last, share - 1)):
                yield Term(weight * part, call("**", call("max", call("+", value, -knot), 0), 3))

    def _defined(self, name: str, node: Node) -> Node:
        if node not in self._names:
            while name in self._schema.names or name in self._names.values():
                name += "_"
            self._names[node] = name
        return named(self._names[node])


def _level(label: Any) -> Node | float:
    return Node(TEXT, (label,)) if isinstance(label, str) else float(label)


def _is_missing(column: Column) -> Node:
    return call(MISSING, named(column.name))
