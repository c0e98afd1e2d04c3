"""An equation as a model of one data set, once it is checked that the two fit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed, unknown
from tabxai.core.links import Link
from tabxai.core.schema import Column, Schema, plain
from tabxai.core.task import Task
from tabxai.core.wording import Note, counted, joined
from tabxai.models.equation.equation import COX, IDENTITY, LOGIT, OTHER_LEVELS, Equation
from tabxai.models.equation.expression import MISSING, call, named, walk
from tabxai.models.equation.terms import Terms, compared_level, place_of
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.models.recalibration import Recalibrated
from tabxai.tasks import Binary, Regression, Survival

_LINKS: dict[str, Link] = {LOGIT: "logistic", COX: "hazard", IDENTITY: "identity"}


def linear_of(equation: Equation, schema: Schema, task: Task, centre: Array | None = None) -> Linear:
    """The equation as a `Linear`, before any recalibration. A term may use several columns."""
    terms, sums = Terms(equation, schema), equation.sums
    margins = np.repeat(np.arange(len(sums)), [len(part.terms) for part in sums])
    weights = np.zeros((len(margins), len(sums)))
    weights[np.arange(len(margins)), margins] = [term.coefficient for part in sums for term in part.terms]
    intercept, baselines = np.array([part.intercept for part in sums]), None
    if equation.link == COX:
        assert isinstance(task, Survival)
        if equation.competing_predictor is None:
            intercept = intercept + np.log(-np.log(equation.baseline_survival[task.horizon]))
        else:
            baselines = np.array(equation.baseline_hazards[task.horizon])
    return Linear(terms, weights, intercept, _LINKS[equation.link], centre, baselines)


def equation_model(equation: Equation, schema: Schema, task: Task, centre: Array | None = None) -> Model:
    """The equation must be `fitted_to` these columns. The model's `estimator` is the equation."""
    linear, terms = linear_of(equation, schema, task, centre), Terms(equation, schema)
    predict = linear.predict
    return Model(
        name=equation.name,
        schema=schema,
        task=task,
        predict_own=Recalibrated(predict, "hazard", *equation.recalibration)
        if equation.recalibration
        else predict,
        estimator=equation,
        design=terms if terms.is_additive else None,
        linear=linear if terms.is_additive else None,
        why_no_trees="the equation has a term of several columns",
    )


def fitted_to(equation: Equation, schema: Schema, rows: Rows, task: Task) -> tuple[Equation, list[str]]:
    """The equation with a value for every missing cell, and what the user must know of how it is used."""
    try:
        _check_outcome(equation, task)
        terms, fills, notes = Terms(equation, schema), {}, list[str]()
        for name, at in terms.positions.items():
            fills[name] = equation.if_missing.get(name, _typical(schema.columns[at], rows[:, at]))
            notes += _about_missing(equation, schema.columns[at], rows[:, at], name, fills[name])
        completed = replace(equation, if_missing=fills)
        notes += _checked_levels(terms, rows)
        Terms(completed, schema).transform(rows)
    except InputError as error:
        raise InputError(f"The equation {equation.name!r}: {error}") from None
    return completed, notes


def _check_outcome(equation: Equation, task: Task) -> None:
    if equation.link == COX:
        if not isinstance(task, Survival):
            raise InputError("It is a Cox model. Name the column of the follow-up with --duration.")
        if task.unit and equation.time_unit and task.unit != equation.time_unit:
            raise InputError(
                f"Its times are in {equation.time_unit}, and the follow-up is in {task.unit}. Convert one of them."
            )
        if task.horizon not in equation.horizons:
            times = joined(f"{time:g}" for time in equation.horizons)
            raise InputError(
                f"It has no baseline at the horizon {task.horizon:g}, only at {times}. "
                "Give that as --horizon, or add the baseline."
            )
    elif not isinstance(task, Regression if equation.link == IDENTITY else Binary):
        gives = "a quantity" if equation.link == IDENTITY else "the risk of one class of two"
        remedy = (
            "Check its link, or give --task regression"
            if equation.link == IDENTITY
            else "Name it with --positive"
        )
        raise InputError(f"It gives {gives}, and the target has {task.describe_outcome()}. {remedy}.")
    elif equation.positive is not None and place_of(equation.positive, task.classes) == 0:
        raise InputError(
            f"It gives the risk of {equation.positive!r}, and the positive class is {task.output_name(1)!r}. "
            f"Give --positive {equation.positive!r}."
        )


def _typical(column: Column, values: Array) -> Any:
    if not len(known := values[~np.isnan(values)]):
        return None
    if column.categories:
        return plain(column.categories[np.bincount(known.astype(np.intp)).argmax()])
    return float(f"{np.median(known):.6g}")


def _about_missing(equation: Equation, column: Column, values: Array, name: str, fill: Any) -> Iterator[str]:
    if fill is None:
        raise InputError(
            f"{column.name!r} is empty in every row. Say what stands in for it under [if_missing]."
        )
    if n_missing := int(np.isnan(values).sum()):
        is_given = name in equation.if_missing
        how = (
            "as the equation says"
            if is_given
            else f"its {'commonest level' if column.categories else 'median'} here"
        )
        if any(
            call(MISSING, named(name)) in walk(term.body) for part in equation.sums for term in part.terms
        ):
            how += ", and the equation adds its term for being missing"
        note = Note(
            "{}",
            ""
            if is_given
            else "The equation may do better on complete data. [if_missing] sets another value.",
        )
        fact = partial(f"{{!r}} is missing in {{}}, where it counts as {{!r}}, {how}.".format, column.name)
        yield note.detailed(fact("some rows", fill), fact(counted(n_missing, "row"), fill))


def _checked_levels(terms: Terms, rows: Rows) -> Iterator[str]:
    """Check the equation's levels against the data's. A misspelt one would silently count as the reference."""
    equation, compared = terms.equation, dict[str, list[Any]]()
    for node in (part for whole in (*terms.bodies, *equation.definitions.values()) for part in walk(whole)):
        if (pair := compared_level(node, equation)) and pair[0] in terms.positions:
            compared.setdefault(pair[0], []).append(pair[1])
    for name in dict.fromkeys([*compared, *equation.levels]):
        column, values = terms.schema.columns[terms.positions[name]], rows[:, terms.positions[name]]
        present = [
            column.categories[int(value)] if column.categories else value
            for value in np.unique(values[~np.isnan(values)]).tolist()
        ]
        # True and False are compared as numbers.
        known = equation.levels.get(name) or [
            *present,
            *(int(value) for value in present if isinstance(value, bool)),
        ]
        for level in compared.get(name, ()):
            if place_of(level, known) is None:
                raise unknown(
                    "level", level, equation.levels.get(name) or present, where=f"the column {name!r}"
                )
        new = [level for level in present if place_of(level, known) is None]
        if new and name in equation.levels and OTHER_LEVELS not in known:
            raise InputError(
                f"{column.name!r} holds {listed(new, 3)}, and the equation knows only {listed(known)}. "
                "Recode or empty those cells."
            )
        others = [level for level in present if place_of(level, compared.get(name, ())) is None]
        if name not in equation.levels and column.categories and len(others) > 1:
            note = Note("{}", "Check that none of them is another spelling of a level that it names.")
            ending = f"as the reference of {column.name!r}, since the equation does not name them."
            yield note.detailed(f"Several levels count {ending}", f"{listed(others, 6)} all count {ending}")
