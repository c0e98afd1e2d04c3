"""A model as plain lists, which the calculator's script evaluates. Nothing in them is code.

A *column* is a tree of arithmetic: a number, or a list of an operation and its arguments. A regression weighs the
columns, and trees split on them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.schema import Schema
from tabxai.models.equation.binding import linear_of
from tabxai.models.equation.equation import Equation
from tabxai.models.equation.expression import MISSING, NAME, NUMBER, Node
from tabxai.models.equation.terms import Terms, compared_level, place_of
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.models.recalibration import Recalibrated
from tabxai.models.trees.path import TreePath
from tabxai.models.trees.shapley import ShapleyValues
from tabxai.report.calculator.fields import Field

Program = dict[str, Any]

_HUGE = np.finfo(np.float64).max  # JSON has no infinity


def program_of(model: Model, fields: Sequence[Field], training: Rows) -> Program:
    """`groups` lists the fields of each reason, and `group_of` gives each column's group."""
    outer = model.predict_own
    if isinstance(model.estimator, Model):
        program = program_of(model.estimator, fields, training)
    elif model.trees is not None:
        program = _of_trees(model.trees, _Columns(model.schema, fields), len(model.schema))
    else:
        linear = model.linear or linear_of(model.estimator, model.schema, model.task)
        program = _of_regression(linear, _Columns(model.schema, fields), training)
    if isinstance(outer, Recalibrated):
        program["recalibrations"].append([outer.link, outer.intercept, outer.slope, outer.floor])
    return program


def _of_regression(linear: Linear, writer: "_Columns", training: Rows) -> Program:
    program = writer.program(linear.design, linear.link, linear.baselines)
    centre = linear.design.transform(training).mean(axis=0) if linear.centre is None else linear.centre
    # A constant column goes into the base. As a reason, it would show the coefficient of a few patients.
    columns = program["columns"]
    centre = np.array(
        [centre[at] if isinstance(column, list) else column for at, column in enumerate(columns)]
    )
    used = [at for at, column in enumerate(columns) if isinstance(column, list)]
    centres = np.zeros((len(program["groups"]), len(linear.intercept)))
    np.add.at(
        centres, np.array(program["group_of"], dtype=np.intp)[used], (centre[:, None] * linear.weights)[used]
    )
    return program | {
        **{name: [program[name][at] for at in used] for name in ("columns", "group_of")},
        "weights": linear.weights[used].tolist(),
        "centres": centres.tolist(),
        "base": (linear.intercept + centre @ linear.weights).tolist(),
    }


def _of_trees(trees: TreePath, writer: "_Columns", n_features: int) -> Program:
    forest, layout = trees.forest, trees.layout
    assert forest.also_missing is None, "no learner of ours has it"

    def node(at: int) -> Any:
        """A leaf's values, or a split. The share of its rows that go left stands in for their number."""
        if forest.left[at] < 0:
            return (forest.value[at] / forest.divisor).tolist()
        is_set = forest.category_set[at] >= 0
        return {
            "column": int(forest.feature[at]),
            "left_if": np.flatnonzero(forest.category_sets[forest.category_set[at]]).tolist()
            if is_set
            else float(forest.threshold[at].clip(-_HUGE, _HUGE)),
            "missing": bool(forest.missing_left[at]),
            "share": float(layout.left_share[at]),
            "sides": [node(forest.left[at]), node(forest.right[at])],
        }

    program = writer.program(trees.design, forest.link, forest.baselines)
    points, weights = np.polynomial.legendre.leggauss(
        min(len(layout.levels), len(program["groups"])) // 2 + 1
    )
    return program | {
        "trees": [
            [int(first), node(root)] for first, root in zip(forest.first_output, forest.roots, strict=True)
        ],
        "base": ShapleyValues(layout, trees.design.sources, n_features).base.tolist(),
        "quadrature": np.column_stack([(points + 1) / 2, weights / 2]).tolist(),
    }


class _Columns:
    """Writes a design's columns. The indicator of a level that no field offers is a plain 0."""

    def __init__(self, schema: Schema, fields: Sequence[Field]) -> None:
        self._fields = fields
        self._place = {schema.names.index(field.name): at for at, field in enumerate(fields)}

    def program(self, design: Design, link: str, baselines: Array | None) -> Program:
        definitions = []
        if isinstance(design, Terms):
            equation = design.equation
            columns = [self._of_node(design, body) for body in design.bodies]
            sources = [self._places(design, body) for body in design.bodies]
            # A definition that no term uses may name a column that has no field.
            definitions = [
                self._of_node(design, node) if set(equation.columns_in(node)) <= set(equation.columns) else 0
                for node in equation.definitions.values()
            ]
        else:
            assert isinstance(design, Encoding | SplineBasis)
            write: Any = self._of_spline if isinstance(design, SplineBasis) else self._of_encoding
            columns = [write(design, at) for at in range(len(design.sources))]
            sources = [(self._place[source],) for source in design.sources]
        groups = {places: at for at, places in enumerate(dict.fromkeys(sources))}
        return {
            "columns": columns,
            "definitions": definitions,
            "groups": list(groups),
            "group_of": [groups[places] for places in sources],
            "link": link,
            "baselines": None if baselines is None else baselines.tolist(),
            "recalibrations": [],
        }

    def _is_level(self, place: int, code: float, fill: float) -> Any:
        if code != fill and all(code != offered for _, offered in self._fields[place].options):
            return 0
        return ["==", ["field", place, fill], code]

    def _of_encoding(self, design: Encoding, at: int) -> Any:
        place, level = self._place[design.sources[at]], int(design.levels[at])
        if level == IS_MISSING:
            return ["missing", place]
        if level != VALUE:
            return self._is_level(place, level, -1)
        fill = None if design.fill is None else float(design.fill[at])
        field = self._fields[place]
        is_constant = (
            fill is not None and field.kind == "choice" and all(code == fill for _, code in field.options)
        )
        if design.centre is None or design.scale is None:
            return fill if is_constant else ["field", place, fill]
        centre, scale = float(design.centre[at]), float(design.scale[at])
        return (
            ((fill or 0) - centre) / scale
            if is_constant
            else ["/", ["+", ["field", place, fill], -centre], scale]
        )

    def _of_spline(self, design: SplineBasis, at: int) -> Any:
        value = self._of_encoding(design.encoding, at)
        for operation, limit in zip(("max", "min"), design.limits[at].tolist(), strict=True):
            value = [operation, value, limit] if np.isfinite(limit) else value
        if not np.isnan(design.shift[at]):
            value = ["log", ["+", value, float(design.shift[at])]]
        return ["cubic", value, *design.knots[at].tolist()] if design.is_bent[at] else value

    def _places(self, terms: Terms, node: Node) -> tuple[int, ...]:
        return tuple(sorted({self._place[terms.positions[name]] for name in terms.equation.columns_in(node)}))

    def _of_node(self, terms: Terms, node: Node) -> Any:
        equation: Equation = terms.equation
        op, args = node
        if op == NUMBER:
            return float(args[0])
        if op == MISSING:
            return ["missing", *self._places(terms, args[0])]
        if op == NAME and args[0] in equation.definitions:
            return ["defined", list(equation.definitions).index(args[0])]
        if op == NAME:
            at, fill = terms.positions[args[0]], float(equation.if_missing[args[0]])
            if labels := terms.schema.columns[at].categories:  # numbers that were read as categories
                place = self._place[at]
                values = [[code, float(labels[int(code)])] for _, code in self._fields[place].options]
                return ["label", place, fill, values]
            return ["field", self._place[at], fill]
        if (compared := compared_level(node, equation)) and isinstance(compared[1], str):
            name, level = compared
            code, usual = (
                place_of(label, terms.labels(name)) for label in (level, equation.if_missing[name])
            )
            assert code is not None
            is_level = self._is_level(
                self._place[terms.positions[name]], code, -1 if usual is None else usual
            )
            return is_level if op == "==" else ["==", is_level, 0]
        return [op, *(self._of_node(terms, arg) for arg in args)]
