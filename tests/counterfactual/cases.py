"""Small models and tables for the tests of counterfactuals and similar rows."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tabxai.core.schema import Column, Schema
from tabxai.explainers.hooks import Batch, Context
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.tasks import task_for

BINARY = task_for(("no", "yes"))
SCHEMA = Schema(
    (
        Column("age"),
        Column("bmi"),
        Column("marker"),
        Column("smoker", "category", ("no", "yes")),
        Column("ward", "category", ("a", "b", "c")),
    )
)


def scorer(risk, schema, task=BINARY):
    """A model whose probability of "yes" is `risk(rows)`."""

    def predict(rows):
        return np.column_stack([1 - risk(rows), risk(rows)]).astype(float)

    return Model(name="rule", schema=schema, task=task, predict_own=predict)


def explained(explainer, model, training, rows):
    rows = np.array(rows, dtype=float)
    bound = explainer._bound(Context(model, np.array(training, dtype=float), seed=0))
    return bound.explain_batch(Batch(rows, model.decide(rows)))


@cache
def clinic(learner="rf", n_classes=2):
    """A model, its training rows and 40 other rows. Cells are missing in both. No classes: regression."""
    rng = np.random.default_rng(3)
    count = 240
    numbers = [rng.integers(20, 90, count), rng.normal(27, 4, count).round(1), rng.normal(size=count)]
    X = np.column_stack([*numbers, rng.integers(0, 2, count), rng.integers(0, 3, count)]).astype(float)
    y = X[:, 0] / 20 + X[:, 1] / 4 + X[:, 2] + X[:, 3] + (X[:, 4] == 1) + rng.normal(0, 0.5, count)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    X[rng.random(X.shape) < 0.06] = np.nan
    task = BINARY if n_classes == 2 else task_for(tuple("pqrs"[:n_classes]))
    return train(learner, SCHEMA, X[:200], y[:200], task, seed=0), X[:200], X[200:]


def with_rules(model, **rules):
    columns = tuple(replace(column, **rules.get(column.name, {})) for column in model.schema.columns)
    return replace(model, schema=Schema(columns))


def visits():
    return pd.DataFrame(
        {
            "age": [30, 45, 60, 75],
            "glucose": [90, 110, 150, 180],
            "ward": ["a", "b", "c", "a"],
            "smoker": ["no", "yes", "no", "yes"],
        }
    )


def visit_risk(frame):
    return (frame["age"] + frame["glucose"]) / 400
