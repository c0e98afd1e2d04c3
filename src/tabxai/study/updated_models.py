"""A given model, with its update, as one to keep."""

from dataclasses import replace

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Task
from tabxai.data.dataset import Dataset
from tabxai.data.options import DataOptions
from tabxai.models.equation.binding import equation_model, fitted_to, linear_of
from tabxai.models.equation.equation import COX, IDENTITY, LOGIT, Equation, Sum, Term
from tabxai.models.equation.expression import call, named
from tabxai.models.equation.writing import development_of
from tabxai.models.model import Model
from tabxai.models.recalibration import link_of, recalibrated
from tabxai.study.given.base import Given, position_in
from tabxai.study.given.own import OwnModel
from tabxai.study.given.published import GivenEquation, RiskColumn
from tabxai.study.given.stored import StoredModel
from tabxai.study.keeping import KeptModel
from tabxai.study.updating import NONE, Update
from tabxai.tasks import Survival

_LINKS = {"logistic": LOGIT, "hazard": COX, "identity": IDENTITY}


def as_kept(
    given: Given, data: Dataset, options: DataOptions, task: Task, floor: float
) -> tuple[KeptModel, Array]:
    """The model before any update, and the rows as it takes them. `task` has its decision threshold."""
    if isinstance(given, StoredModel):
        kept, rows = given.kept, given.selection(data)(data.X)
        if kept.equation is None:
            return kept, rows
        return replace(kept, model=equation_model(kept.equation, kept.intake.schema, kept.model.task)), rows
    if isinstance(given, OwnModel):
        positions = given.positions(data.schema)
    else:
        positions = np.unique(
            [position_in(data.schema, name) for name in given.columns or data.schema.names[:1]]
        )
    narrowed = replace(data, X=np.ascontiguousarray(data.X[:, positions]), schema=data.schema.take(positions))
    if isinstance(given, RiskColumn):
        given = GivenEquation(replace(risk_equation(given.column, task, floor), name=given.title))
    if isinstance(given, GivenEquation):
        model = equation_model(
            fitted_to(given.equation, narrowed.schema, narrowed.X, task)[0], narrowed.schema, task
        )
    else:
        assert isinstance(given, OwnModel)
        model = replace(given.adapted(narrowed), task=task)
    kept = KeptModel.of(given.title, model, narrowed, options, np.arange(len(narrowed.y)))
    return replace(kept, development=given.development), narrowed.X


def risk_equation(column: str, task: Task, floor: float) -> Equation:
    """The equation that gives back a column of risks."""
    link, risk = _LINKS[link_of(task)], call("clip", named(column), floor, 1 - floor)
    body = {
        LOGIT: call("logit", risk),
        COX: call("log", call("-", call("log", call("+", 1, call("-", risk))))),
    }
    return Equation(
        name=column,
        link=link,
        linear_predictor=Sum(0.0, (Term(1.0, body.get(link, named(column))),)),
        baseline_survival={task.horizon: float(np.exp(-1))} if isinstance(task, Survival) else {},
        time_unit=task.unit if isinstance(task, Survival) else "",
    )


def refittable_terms(kept: KeptModel, rows: Array) -> Array | None:
    """The columns that an update may refit: the equation's linear predictor, and then each of its terms."""
    equation = _equation_on_link_scale(kept.model)
    if equation is None or equation.competing_predictor is not None:
        return None
    linear = linear_of(equation, kept.model.schema, kept.model.task)
    return np.column_stack([linear.margins(rows), linear.design.transform(rows)])


def updated(
    kept: KeptModel, rows: Array, data: Dataset, step: str, update: Update, floor: float
) -> KeptModel:
    """Apply an update. The model then takes its baseline and its feature means from these patients."""
    kept, model = replace(kept, training=rows), kept.model
    if step == NONE:
        return kept
    if (equation := _equation_on_link_scale(model)) is None:
        model = recalibrated(model, update.intercept, update.slope, floor)
    else:
        horizon = model.task.horizon if isinstance(model.task, Survival) else 0.0
        equation = equation.updated(horizon, update.intercept, update.slope, update.changes)
        model = equation_model(equation, model.schema, model.task)
    baseline = data.task.constant_outputs(data.y)
    needed = np.array([model.schema.names.index(name) for name in kept.intake.needed], dtype=np.intp)
    return replace(
        kept,
        title=f"{kept.title.removesuffix(', updated')}, updated",
        model=model,
        baseline=baseline if model.task.reported_outputs == data.task.reported_outputs else baseline[::-1],
        development=development_of(model.schema, rows, needed, baseline[-1]),
        refits=(),
    )


def _equation_on_link_scale(model: Model) -> Equation | None:
    equation = model.estimator
    return (
        equation if isinstance(equation, Equation) and equation.link == _LINKS[link_of(model.task)] else None
    )
