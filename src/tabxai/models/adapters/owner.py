"""A user's model with its training rows, and the check that we get the predictions that the user gets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import container_of, part_of
from tabxai.core.errors import InputError, check_choice, check_number
from tabxai.core.schema import Schema
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.foreign import Statsmodels
from tabxai.models.adapters.pipeline import take_apart
from tabxai.models.adapters.survival import adapt_at_horizon
from tabxai.models.blocks import InBlocks
from tabxai.models.learners.base import muted
from tabxai.models.libraries import library_of
from tabxai.models.model import Model
from tabxai.models.predictor import Predictor
from tabxai.models.processes import in_threads
from tabxai.stats.survival import follow_up
from tabxai.tasks.survival import Survival

CHECKED_ROWS = 200
_ROUNDING = 1e-4  # of the largest output: the owner may hold single precision


@dataclass(frozen=True, eq=False)
class OwnModel:
    """What an explainer was fitted on."""

    estimator: Any
    schema: Schema
    background: Rows
    kind: str | None  # the user's word for the task
    horizon: float | None  # for a survival model
    follow_up: Array | None

    @classmethod
    def of(
        cls, estimator: Any, training: Any, kind: str | None, horizon: float | None = None, y: Any = None
    ) -> "OwnModel":
        if kind is not None:
            check_choice("task", kind, ("classification", "regression"))
        schema = Schema.of(training)
        rows = _encoded(estimator, schema, training)
        if horizon is not None:
            check_number("horizon", horizon, low=0, high=np.inf, strict=True)
        return cls(estimator, schema, rows, kind, horizon, None if y is None else _follow_up(y, len(rows)))

    @property
    def is_sparse(self) -> bool:
        return self.schema.container == "sparse"

    def encode(self, schema: Schema, table: Any) -> Rows:
        return _encoded(self.estimator, schema, table)

    def adapted(self, schema: Schema, table: Any) -> Model:
        if self.horizon is None:
            model = adapt(self.estimator, schema, self.background, kind=self.kind)
        else:
            task = Survival(
                (f"no event by {self.horizon:g}", f"event by {self.horizon:g}"), horizon=self.horizon
            )
            model = adapt_at_horizon(self.estimator, schema, self.background, self.follow_up, task)
        self.check(model, table, self.encode(schema, part_of(table, slice(CHECKED_ROWS), None)))
        return model

    def check(self, model: Model, table: Any, rows: Rows) -> None:
        check_view(self.estimator, model, table, rows)


def _follow_up(y: Any, n_rows: int) -> Array:
    names = list(getattr(getattr(y, "dtype", None), "names", None) or ())
    if len(names) != 2 or len(y) != n_rows or y.dtype[0].kind != "b":
        raise InputError(
            f"y must be a structured array of (event, time), as scikit-survival takes it, for each of the {n_rows:,} rows."
        )
    return follow_up(y[names[1]], y[names[0]])


def _encoded(estimator: Any, schema: Schema, table: Any) -> Rows:
    """Encode the table. For XGBoost a sparse matrix's absent cells are missing, and its stored zeros are 0."""
    rows = schema.encode(table)
    if container_of(table) == "sparse" and library_of(take_apart(estimator).first) == "xgboost":
        stored, dense = table.tocoo(), rows
        rows = np.full(dense.shape, np.nan)
        rows[stored.row, stored.col] = dense[stored.row, stored.col]
    return rows


def check_view(estimator: Any, model: Model, table: Any, rows: Rows) -> None:
    """Refuse an adapted model whose predictions differ from the estimator's own. `rows` are `table`, encoded."""
    predictor: Any = (
        model.predict_own.function if isinstance(model.predict_own, InBlocks) else model.predict_own
    )
    feed = predictor.inputs.feed
    is_our_table = type(table) is np.ndarray and table.dtype == np.float64 and feed.plain == np.float64
    if (
        is_our_table
        and model.trees is not None
        and not predictor.inputs.steps
        and not feed.codes
        and feed.labels is None
    ):
        return  # the trees were proved on just such arrays
    names, count = (
        None if isinstance(predictor.final, Statsmodels) else list(feed.schema.names),
        min(len(rows), CHECKED_ROWS),
    )
    if (rows[:count, feed.positions[list(feed.codes)]] % 1 > 0).any():
        return  # a value between two codes is moved on purpose, as a note says
    expected = _own_outputs(estimator, predictor, part_of(table, slice(count), names), count)
    if expected is None or _are_close(ours := model.predict(rows[:count]), expected).all():
        return
    again = _own_outputs(estimator, predictor, part_of(table, slice(count), names), count)
    if again is None or not _are_close(again, expected).all():
        return  # it draws at random, so there is nothing to hold our view to
    raise InputError(
        f"For {(~_are_close(ours, expected)).sum()} of {count} rows, the model answers otherwise when tabxai asks it "
        f"than when it is given your {type(table).__name__} itself, by up to {np.abs(ours - expected).max():.3g}. "
        "Its explanations would be of another model. Its answer for a row must depend on that row's values "
        "alone: not on the other rows, the index, or zeros that a sparse matrix stores."
    )


def _own_outputs(estimator: Any, predictor: Predictor, table: Any, count: int) -> Array | None:
    """The model's outputs for the user's table as it is; None if it refuses it, as a booster refuses text."""
    table = table.copy() if hasattr(table, "copy") else table  # a model may write into it
    if isinstance(table, pd.DataFrame) and not table.index.is_unique:
        table = table.reset_index(drop=True)  # an answer may be matched to its row by label
    try:
        with muted(""), in_threads():
            for step in take_apart(estimator).steps:
                table = step.transform(table)
            needs_constant = isinstance(predictor.final, Statsmodels) and predictor.at_horizon is None
            ask = predictor.final.as_its_owner if needs_constant else predictor.ask
            return predictor.outputs(ask(table), count)
    except Exception:
        return None


def _are_close(ours: Array, expected: Array) -> Array:
    return (np.abs(ours - expected) <= _ROUNDING * np.abs(expected).max()).all(axis=1)
