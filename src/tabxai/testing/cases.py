"""Small tables and models on which the contracts are tried."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Column, Schema
from tabxai.core.task import Task
from tabxai.data.perturbations import Noise, perturb
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.tasks import task_for

KINDS = ("binary", "multiclass", "regression")
N_EXPLAINED = 6

_N_TRAINING, _N_TEST = 120, 40


@dataclass(frozen=True, eq=False)
class Case:
    """Numbers, a category and missing cells. The first column decides most."""

    schema: Schema
    task: Task
    X_train: Rows
    y_train: Array
    X_test: Rows
    y_test: Array


def require(holds: bool | np.bool_, reason: str) -> None:
    if not holds:
        raise AssertionError(reason)


def same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")


@cache
def case(kind: str) -> Case:
    random = np.random.default_rng(0)
    size = _N_TRAINING + _N_TEST
    X = np.column_stack([random.normal(size=(size, 3)).round(2), random.integers(3, size=size)])
    signal = 2 * X[:, 0] + 0.7 * X[:, 1] + (X[:, 3] == 1) + 0.2 * random.normal(size=size)
    X[::8, 2] = np.nan
    schema = Schema(
        (Column("a"), Column("b"), Column("c"), Column("d", "category", ("low", "middle", "high")))
    )
    classes = {"binary": ("no", "yes"), "multiclass": ("mild", "moderate", "severe"), "regression": ()}[kind]
    y = (
        np.searchsorted(np.quantile(signal, np.arange(1, len(classes)) / len(classes)), signal)
        if classes
        else signal
    )
    return Case(schema, task_for(classes), X[:_N_TRAINING], y[:_N_TRAINING], X[_N_TRAINING:], y[_N_TRAINING:])


@cache
def model_of(kind: str, name: str = "rf") -> Model:
    data = case(kind)
    return train(name, data.schema, data.X_train, data.y_train, data.task, seed=0)


def evaluation_data_of(kind: str, model: Model, metrics: tuple[Metric, ...], seed: int = 0) -> EvaluationData:
    data, explained = case(kind), np.arange(N_EXPLAINED)
    rows = data.X_test[explained]
    noisy = perturb(
        rows, explained, Noise("clinical", 0.2), schema=data.schema, training=data.X_train, seed=0
    )
    return EvaluationData(
        task=model.task,
        background=data.X_train.copy(),
        background_outputs=model.predict(data.X_train),
        held_out=data.X_test.copy(),
        held_out_outputs=model.predict(data.X_test),
        explained=explained,
        noisy={"perturbed": noisy},
        truth=np.nan_to_num(rows) * [2, 0.7, 0, 0],
        metrics=metrics,
        options=MetricOptions(),
        seed=seed,
    )
