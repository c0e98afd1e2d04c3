"""New patients' predictions from landmark to landmark, and each feature's share of the change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import differs
from tabxai.core.streams import generator
from tabxai.core.summaries import LAST
from tabxai.data.repeated.new_patients import NewHistories
from tabxai.models.model import Model
from tabxai.results.new_patients import NewPatients
from tabxai.study.keeping import KeptModel
from tabxai.tasks import Multiclass

_ORDERS = 16  # random orders of the features; each is also used reversed
_NEARLY = 0.5  # A test's last value is preferred if it has this share of the strongest summary's effect.


class Step(NamedTuple):
    """From one landmark to the next, for the patients who count at both."""

    earlier: float
    later: float
    rows: Array  # positions among the later landmark's rows
    before: Rows
    after: Rows
    classes: Array  # the class that is explained at the later landmark
    start: Array  # that class's prediction at the earlier landmark, and `end` at the later
    end: Array
    contributions: Array  # rows × features


@dataclass(frozen=True, eq=False)
class OverTime:
    kept: Mapping[float, KeptModel]  # by landmark: the same model, with that landmark's track record
    histories: NewHistories

    @property
    def model(self) -> Model:
        return next(iter(self.kept.values())).model

    @cached_property
    def by_landmark(self) -> dict[float, NewPatients]:
        return {
            time: NewPatients(self.kept[time], landmark.new)
            for time, landmark in self.histories.by_landmark.items()
        }

    @cached_property
    def steps(self) -> list[Step]:
        steps = []
        for (earlier, first), (later, second) in pairwise(self.histories.by_landmark.items()):
            _, old, new = np.intersect1d(first.patients, second.patients, return_indices=True)
            if len(new):
                before, after, classes = (
                    first.new.rows[old],
                    second.new.rows[new],
                    self.by_landmark[later].reasons.class_index[new],
                )
                ends = (
                    self.by_landmark[earlier].outputs[old, classes],
                    self.by_landmark[later].outputs[new, classes],
                )
                shares = contributions(self.model, before, after, classes)
                steps.append(Step(earlier, later, new, before, after, classes, *ends, shares))
        return steps

    @cached_property
    def table(self) -> pd.DataFrame:
        """A line for each patient and landmark."""
        parts = []
        for time, patients in self.by_landmark.items():
            table = patients.table.drop(columns=["row", "line"], errors="ignore")
            table.insert(1, "landmark", _plain(time))
            parts.append(table.set_axis(self.histories.by_landmark[time].patients))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A line for each patient, later landmark and feature."""
        columns = ["identifier", "landmark", "since", "explained_class", "change", "feature", "contribution"]
        parts = list(self._changes())
        table = pd.concat(parts).sort_index(kind="stable") if parts else pd.DataFrame(columns=columns)
        unused = [] if isinstance(self.model.task, Multiclass) else ["explained_class"]
        return table[columns].drop(columns=unused).reset_index(drop=True)

    def _changes(self) -> Iterator[pd.DataFrame]:
        features = np.array(self.model.schema.features.names, dtype=object)
        for step in self.steps:
            landmark = self.histories.by_landmark[step.later]
            order = np.argsort(-np.abs(step.contributions), axis=1, kind="stable")
            rows = np.repeat(np.arange(len(order)), len(features))
            yield pd.DataFrame(
                {
                    "identifier": np.asarray(landmark.new.identifiers)[step.rows[rows]],
                    "landmark": _plain(step.later),
                    "since": _plain(step.earlier),
                    "explained_class": np.array(self.model.task.classes or [""], dtype=object)[
                        step.classes[rows]
                    ],
                    "change": (step.end - step.start)[rows],
                    "feature": features[order.ravel()],
                    "contribution": step.contributions[rows, order.ravel()],
                },
                index=landmark.patients[step.rows[rows]],
            )


def contributions(model: Model, before: Rows, after: Rows, classes: Array) -> Array:
    """rows × features: Shapley values of the change in the prediction, against the same patient's earlier row.

    The features are updated one by one, a test with all its summaries, in a fixed sample of orders. So the values
    add up exactly, in the prediction's own unit, and a feature that did not change gets 0.
    """
    schema, random = model.schema, generator("changes")
    has_changed = schema.summed(differs(before, after)) > 0
    orders = [random.permutation(len(schema.members)) for _ in range(_ORDERS)]
    start, values = model.predict(before)[np.arange(len(before)), classes], np.zeros(has_changed.shape)
    for order in (direction for forward in orders for direction in (forward, forward[::-1])):
        rows, outputs = before.copy(), start.copy()
        for feature in order:
            if len(moved := np.flatnonzero(has_changed[:, feature])):
                rows[:, schema.members[feature]] = after[:, schema.members[feature]]
                updated = model.predict(rows[moved])[np.arange(len(moved)), classes[moved]]
                values[moved, feature] += updated - outputs[moved]
                outputs[moved] = updated
    return values / (2 * _ORDERS)


def moving_column(model: Model, step: Step, row: int, feature: int) -> int:
    """Of the feature's columns that changed, the one that alone moves the prediction furthest the feature's way."""
    before, after = step.before[row], step.after[row]
    columns = [column for column in model.schema.members[feature] if differs(before, after)[column]]
    is_set = np.arange(len(before)) == np.array(columns)[:, None]
    outputs = model.predict(np.where(is_set, after, before))
    effects = (outputs[:, step.classes[row]] - step.start[row]) * np.sign(step.contributions[row, feature])
    is_last = model.schema.columns[columns[0]].summary == LAST and effects[0] >= _NEARLY * effects.max()
    return columns[0 if is_last or np.isnan(before[columns]).all() else effects.argmax()]


def _plain(time: float) -> float:
    return int(time) if float(time).is_integer() else time
