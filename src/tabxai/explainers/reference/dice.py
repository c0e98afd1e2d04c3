"""The random method of DiCE (Mothilal, Sharma and Tan; the `dice-ml` package), as a yardstick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import import_extra
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.limits import Limits
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.reference.seeding import keyed_global_state
from tabxai.explainers.unlike import confirmed
from tabxai.models.model import Model

_OUTCOME = "flipped"
_RANGE_DIGITS = 3  # of a continuous column; DiCE's own guess fails on values such as 1e-05


class DiceReference(Explainer[Counterfactuals]):
    """DiCE's random method, one counterfactual a row. What it returns is predicted again.

    It is told the fixed features, the ranges and, as a range for each row, the directions. It leaves
    missing cells as they are.
    """

    name = "dice-reference"
    _parts_summaries = True
    citations = (
        "Mothilal RK, Sharma A, Tan C. Explaining machine learning classifiers through diverse counterfactual "
        "explanations. Conference on Fairness, Accountability, and Transparency 2020:607–617.",
    )
    _packages = ("dice-ml",)
    summary = "the random method of the dice-ml package"
    gives = frozenset({"counterfactuals"})
    is_random = True
    explains_prediction = True

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def prepare(self) -> None:
        dice = self._import("dice_ml")
        schema, training = self.context.model.schema, self.context.background
        self._limits = Limits.of(schema, training)
        # DiCE cannot describe a column without values, so it sees only the others.
        self._shown: list[int] = np.flatnonzero(np.isfinite(training).any(axis=0)).tolist()
        self._stand_ins = np.zeros(len(schema))
        self._stand_ins[self._shown] = np.nanquantile(training[:, self._shown], 0.5, axis=0, method="lower")
        training = np.where(np.isnan(training), self._stand_ins, training)
        self._codes = {
            column: np.unique(training[:, column]) for column in self._shown if schema.is_category[column]
        }
        decimals = {
            f"f{column}": self._decimals(column) for column in self._shown if column not in self._codes
        }
        self._data = dice.Data(
            dataframe=self._frame(training).assign(**{_OUTCOME: 0}),
            continuous_features=list(decimals),
            continuous_features_precision=decimals,
            outcome_name=_OUTCOME,
        )

    def explain_batch(self, batch: Batch) -> Counterfactuals:
        keys = batch.keys(self.context.seed, self.name, batch.stream)
        by_row = {}
        for position, (row, class_index, key) in enumerate(
            zip(batch.rows, batch.class_index, keys, strict=True)
        ):
            with keyed_global_state(int(key)), self._quiet():
                point = self._counterfactual(row, class_index)
            if point is not None:
                by_row[position] = point
        points = np.array(list(by_row.values())).reshape(-1, batch.rows.shape[1])
        return confirmed(self, batch, np.array(list(by_row), dtype=np.intp), points)

    def _counterfactual(self, row: Array, class_index: int) -> Array | None:
        dice = self._import("dice_ml")
        ranges = {
            f"f{column}": allowed for column in self._shown if (allowed := self._range(column, row[column]))
        }
        # DiCE refuses a missing cell, and a category that no training row has. It is shown a stand-in,
        # and the cell stays as it is.
        unseen = [column for column, codes in self._codes.items() if row[column] not in codes]
        held = [*unseen, *np.flatnonzero(np.isnan(row))]
        query = row.copy()
        query[held] = self._stand_ins[held]
        flips = _Flips(self.context.model, row, class_index, np.setdiff1d(self._shown, held))
        varied = [name for name in ranges if int(name[1:]) not in held]
        if not varied:
            return None
        search = dice.Dice(self._data, dice.Model(model=flips, backend="sklearn"), method="random")
        try:
            result = search.generate_counterfactuals(
                self._frame(query[None]), 1, desired_class=1, features_to_vary=varied, permitted_range=ranges
            ).cf_examples_list[0]
        except self._import("raiutils.exceptions").UserConfigValidationException as error:
            if "No counterfactuals found" in str(error):
                return None
            raise
        return flips.rows(result.final_cfs_df_sparse)[0]

    def _range(self, feature: int, value: float) -> list[Any]:
        """What DiCE may draw for one cell; empty if the cell must stay."""
        column = self.context.model.schema.columns[feature]
        if column.fixed or np.isnan(value):
            return []
        floor = value if column.direction == "up" else -np.inf
        ceiling = value if column.direction == "down" else np.inf
        if feature in self._codes:
            return [str(code) for code in self._codes[feature] if floor <= code <= ceiling]
        known = self.context.background[np.isfinite(self.context.background[:, feature]), feature]
        low, high = self._limits.low[feature], self._limits.high[feature]
        low = max(floor, low if np.isfinite(low) else known.min())
        high = min(ceiling, high if np.isfinite(high) else known.max())
        return [low, high] if low < high else []

    def _decimals(self, column: int) -> int:
        if self._limits.step[column] > 0:
            return len(np.format_float_positional(self._limits.step[column]).partition(".")[2])
        values = self.context.background[:, column]
        span = np.ptp(values[np.isfinite(values)]) or 1.0
        return max(0, _RANGE_DIGITS - int(np.floor(np.log10(span))))

    def _frame(self, rows: Rows) -> pd.DataFrame:
        """Columns named by position, with category codes as text, so no name or label can upset DiCE."""
        return pd.DataFrame(
            {
                f"f{column}": pd.Series(list(map(str, rows[:, column])), dtype=object)
                if column in self._codes
                else rows[:, column]
                for column in self._shown
            }
        )

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """Without DiCE's progress bar and prints. Redirecting the streams would silence other threads too."""
        base = self._import("dice_ml.explainer_interfaces.explainer_base")
        method = self._import("dice_ml.explainer_interfaces.dice_random")
        with mock.patch.object(base, "tqdm", iter), mock.patch.object(method, "print", create=True):
            yield

    def _import(self, module: str) -> ModuleType:
        return import_extra(module, extra="reference", purpose=self.name)


@dataclass(frozen=True)
class _Flips:
    """The model as DiCE sees it: class 1 is "any other class than the row's", at the task's threshold."""

    model: Model
    row: Array
    class_index: int
    columns: Array

    def rows(self, frame: pd.DataFrame) -> Rows:
        rows = np.tile(self.row, (len(frame), 1))
        rows[:, self.columns] = frame[[f"f{at}" for at in self.columns]].to_numpy(dtype=np.float64)
        # DiCE passes cells through single precision, which is not a change.
        return np.where(rows.astype(np.float32) == self.row.astype(np.float32), self.row, rows)

    def predict_proba(self, frame: pd.DataFrame) -> Array:
        flipped = self.model.decide(self.rows(frame)) != self.class_index
        return np.column_stack([~flipped, flipped]).astype(np.float64)
