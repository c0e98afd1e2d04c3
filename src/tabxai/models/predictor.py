"""Calling a model: encoded rows through its preprocessing to a matrix of outputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.models.adapters.class_matching import Groups
from tabxai.models.adapters.horizon import AtHorizon
from tabxai.models.adapters.labelled import in_order_of
from tabxai.models.boosters import booster_outputs, objective_of
from tabxai.models.libraries import is_function, is_raw_booster
from tabxai.models.processes import in_threads

_PROBE_ROWS = 256


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows as the last step of a model takes them."""

    feed: Callable[[Rows], Any]
    steps: tuple[Any, ...]

    def __call__(self, rows: Rows) -> Any:
        table = self.feed(rows)
        for step in self.steps:
            with in_threads():
                table = step.transform(table)
        return table


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model's outputs, rows × classes or rows × 1, by its own library."""

    inputs: Callable[[Rows], Any]
    final: Any
    classifies: bool
    groups: Groups | None = None
    to_probabilities: Callable[[Array], Array] | None = None  # for logits, or one score for each class
    at_horizon: AtHorizon | None = None  # for a survival model

    def __call__(self, rows: Rows) -> Array:
        return self.outputs(self.answer(rows), len(rows))

    def outputs(self, answer: Any, count: int) -> Array:
        outputs = as_matrix(answer, count)
        if self.to_probabilities is not None:
            outputs = self.to_probabilities(outputs)
        if self.classifies and outputs.shape[1] == 1:
            outputs = np.hstack([1 - outputs, outputs])
        if self.groups is None:
            return outputs
        summed = np.zeros((count, len(self.groups)))
        for column, group in zip(summed.T, self.groups, strict=True):
            for member in group:
                column += outputs[:, member]
        return summed

    def table(self, rows: Rows) -> Any:
        """What the last step is given."""
        with _as_input_error():
            return self.inputs(rows)

    def answer(self, rows: Rows) -> Any:
        """Whatever the model returns."""
        table = self.table(rows)
        with _as_input_error():
            return self.ask(table)

    def ask(self, table: Any) -> Any:
        with in_threads():
            return in_order_of(table, self._ask(table))

    def _ask(self, table: Any) -> Any:
        if self.at_horizon is not None:
            return self.at_horizon.outputs(self.final, table)
        if is_function(self.final):
            return self.final(table)
        if is_raw_booster(self.final) or (self.classifies and self._objective == "binary:logitraw"):
            return booster_outputs(self.final, self._objective, table)
        has_probabilities = self.classifies and hasattr(self.final, "predict_proba")
        return self.final.predict_proba(table) if has_probabilities else self.final.predict(table)

    @cached_property
    def _objective(self) -> str:
        return objective_of(self.final)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        message = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f"The model raised {type(error).__name__}: {message}. It must take the columns as they stand in "
            "the table, and values between those it has seen: put any preprocessing into a Pipeline."
        ) from error


def is_tensor(answer: Any) -> bool:
    return hasattr(answer, "detach")


def as_matrix(answer: Any, count: int) -> Array:
    """A model's answer for `count` rows as float64, rows × outputs."""
    try:
        outputs = np.asarray(
            answer.detach().cpu().double() if is_tensor(answer) else answer, dtype=np.float64
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model returned {type(answer).__name__} that is not a table of numbers. "
            "Return probabilities, not labels, for one target."
        ) from error
    if outputs.ndim not in (1, 2) or len(outputs) != count or outputs.size < count:
        raise InputError(
            f"The model returned the shape {outputs.shape} for {count} rows. "
            f"Return ({count},) or ({count}, classes)."
        )
    if not np.isfinite(outputs).all():
        raise InputError(
            "The model returned NaN or infinity. It must give a number for every row, also one with missing cells."
        )
    return np.ascontiguousarray(outputs if outputs.ndim == 2 else outputs[:, None])


def probe_rows(background: Rows) -> Rows:
    """Training rows spread over the table, among them some with missing cells if there are any."""
    spread = np.linspace(0, len(background) - 1, min(len(background), _PROBE_ROWS)).astype(np.intp)
    first_missing = np.isnan(background).argmax(axis=0)[:_PROBE_ROWS]
    return background[np.union1d(spread, first_missing)]
