"""A small table with missing cells and categories, and ways to put models of it to work."""

import numpy as np
import pandas as pd

from tabxai.core.schema import Schema
from tabxai.explainers.hooks import Batch, Context


def patients(count=300, seed=0, *, typed=True):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "blood pressure": random.normal(size=count),
            "ward": random.choice(list("edcba"), count),
            "age": random.integers(20, 80, count).astype(float),
            "sex": random.choice(["m", "f"], count),
            "dose": random.normal(size=count).round(1),
        }
    )
    for name in ("blood pressure", "ward"):
        table.loc[random.random(count) < 0.12, name] = np.nan
    return table.astype({"ward": "category", "sex": "category"}) if typed else table


def outcome(table, kind="binary"):
    pressure = table["blood pressure"].fillna(1.5)
    risk = pressure + 2 * table.ward.isin(["a", "d"]) + (table.sex == "m") * (table.age > 50) + table.dose / 2
    risk = (risk + table.ward.isna()).to_numpy(dtype=float)
    if kind == "regression":
        return np.exp(risk / 3)
    return np.digitize(risk, np.quantile(risk, [0.5] if kind == "binary" else [0.3, 0.6]))


def encoded(table):
    schema = Schema.of(table)
    return schema, schema.encode(table)


def explained(explainer, model, rows, classes=1, background=None):
    bound = explainer._bound(Context(model, rows if background is None else background, 0))
    return bound.explain_batch(Batch(rows, np.broadcast_to(classes, len(rows)), numbers=np.arange(len(rows))))
