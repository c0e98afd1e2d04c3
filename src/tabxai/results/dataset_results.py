"""One data set's part of a run, with the look-ups that verdicts, checks and reports need."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.explanations.base import Explanation
from tabxai.core.schema import Column
from tabxai.core.summaries import LANDMARK
from tabxai.core.task import Task
from tabxai.core.wording import counted, joined, time_words
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import (
    CohortRow,
    ConclusionRow,
    ExplainerRow,
    FollowUpRow,
    KeyedRow,
    MetricRow,
    PerformanceRow,
    Row,
    ScoreKey,
    ScoreRow,
    SummaryRow,
)
from tabxai.results.run import HELD_OUT, DatasetRecord, Explained, Run
from tabxai.study.keeping import outcome_words
from tabxai.tasks import TASKS, Binary, Survival, task_for

R = TypeVar("R", bound=Row)


@dataclass(frozen=True, eq=False)
class DatasetResults:
    run: Run
    facts: DatasetRecord
    model: str | None = None  # only this model's rows

    @property
    def name(self) -> str:
        return self.facts.name

    @cached_property
    def task(self) -> Task:
        """The task, with the classes in the data set's order. A model's order may differ: see `task_of`."""
        return self._task(self.facts.classes)

    @cached_property
    def source(self) -> Mapping[str, Any]:
        """The options with which the data set's table was read."""
        name = self.facts.selected_from or self.name
        return next(entry for entry in self.run.manifest["settings"]["datasets"] if entry["name"] == name)

    @property
    def outcome(self) -> str:
        """What is predicted, in the user's words."""
        facts, task = self.facts, self.task
        target = facts.target_label or facts.target
        if not isinstance(task, Survival):
            return outcome_words(task, target, task.positive) if isinstance(task, Binary) else target
        event = task.output_name(1).removesuffix(f" by {task.horizon_words}")
        by = task.horizon_words if facts.time_unit else f"time {facts.horizon:g}"
        return f"{target if event == 'event' else event} by {by}"

    @property
    def n_candidates(self) -> int:
        """The number of candidate features, not counting the landmark."""
        has_landmark = bool(self.facts.landmarks) and any(
            row.feature == LANDMARK for row in self.rows(CohortRow)
        )
        return self.facts.n_features - has_landmark

    @property
    def moment(self) -> str:
        """The words that tell this data set from the others of its table, such as "at hour 24" or "by 5
        years".
        """
        facts = self.facts
        horizons = {other.horizon for other in self.run.datasets if other.table == facts.table}
        parts = [f"at {joined(facts.landmarks)}"] * bool(facts.landmarks)
        return " ".join(parts + [f"by {time_words(facts.horizon, facts.time_unit)}"] * (len(horizons) > 1))

    def performance(self, model: str) -> PerformanceRow:
        return next(row for row in self.rows(PerformanceRow) if row.model == model)

    def equation(self, model: str) -> Mapping[str, Any] | None:
        """The manifest's entry for the model's equation, if the folder holds one."""
        return self._entry("equations", model)

    def stores(self, model: str) -> bool:
        return bool((self._entry("stored_models", model) or {}).get("file"))

    def _entry(self, listing: str, model: str) -> Mapping[str, Any] | None:
        entries = self.run.manifest.get(listing, ())
        return next(
            (entry for entry in entries if (entry["dataset"], entry["model"]) == (self.name, model)), None
        )

    def tested_words(self, count: int, noun: str = "test row") -> str:
        """The tested rows in words, such as "120 test rows", naming any that could not be followed to the
        horizon.
        """
        facts = self.facts
        if not facts.n_unfollowed:
            return counted(count, noun)
        horizon = time_words(facts.horizon, facts.time_unit) if facts.time_unit else "the horizon"
        return f"the {count:,} of {count + facts.n_unfollowed:,} {noun}s that could be followed to {horizon}"

    def task_of(self, explanation: Explanation) -> Task:
        return self._task([str(label) for label in explanation.labels])

    def table(self, kind: type[Row]) -> pd.DataFrame:
        name = HELD_OUT if kind is PerformanceRow and HELD_OUT in self.run.tables else kind.table
        table = self.run.tables[name] if name in self.run.tables else kind.to_frame([])
        for column, wanted in (("dataset", self.name), ("model", self.model)):
            if column in table and wanted is not None and not (is_wanted := table[column] == wanted).all():
                table = table[is_wanted]
        return table

    def rows(self, kind: type[R]) -> list[R]:
        if kind not in self._rows:
            self._rows[kind] = kind.from_frame(self.table(kind))
        return self._rows[kind]

    @cached_property
    def summary(self) -> dict[ScoreKey, SummaryRow]:
        return {row.key: row for row in self.rows(SummaryRow)}

    @cached_property
    def explained(self) -> list[Explained]:
        """The explanations of the first repeat, in which each row appears once."""
        ours = [
            entry
            for entry in self.run.explained
            if entry.dataset == self.name and self.model in (None, entry.model)
        ]
        first = min((entry.repeat for entry in ours), default=0)
        return [entry for entry in ours if entry.repeat == first]

    @cached_property
    def focal(self) -> list[str]:
        return [row.model for row in self.rows(PerformanceRow) if row.focal]

    @cached_property
    def leading(self) -> list[str]:
        """The recommended model, and with --focal all the others after it."""
        recommended = [row.model for row in self.rows(PerformanceRow) if row.recommended]
        return distinct([*recommended, *(self.focal if self.run.manifest["focal"][1:] else ())])

    def conclusions(self, model: str, *topics: str) -> list[str]:
        return [
            row.sentence for row in self.rows(ConclusionRow) if row.model == model and row.topic in topics
        ]

    @cached_property
    def outcome_sizes(self) -> dict[str, int]:
        """The number of rows of each class, unless it is withheld."""
        return {
            name: size_of(rows) for name, rows in grouped(self.rows(CohortRow), "outcome").items() if name
        }

    @property
    def base_rate(self) -> float:
        """The share of all rows that have the positive outcome; NaN if that is withheld."""
        if isinstance(self.task, Survival):
            return next((row.risk for row in self.rows(FollowUpRow)), math.nan)
        return self.outcome_sizes.get(str(self.facts.positive), math.nan) / self.facts.n_rows

    def scores(self, row: KeyedRow) -> pd.DataFrame:
        """The `repeat`, `row` and `value` behind a row of the summary."""
        scores = self._scores.get(row.key)
        return pd.DataFrame({"repeat": [], "row": [], "value": []}) if scores is None else scores

    def values(self, row: KeyedRow) -> Array:
        return self.scores(row)["value"].dropna().to_numpy()

    def model_title(self, model: str) -> str:
        record = self.run.models[model]
        return record.titles.get(self.facts.task, record.title)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        schemas = (entry.passes["original"].schema for entry in self.explained)
        return {column.name: column for schema in schemas for column in schema.columns}

    def column(self, feature: str) -> Column:
        return self._columns.get(feature) or Column(
            feature, **dict[str, Any](self.facts.columns.get(feature, {}))
        )

    def feature_title(self, feature: str) -> str:
        return self.column(feature).title

    def is_control(self, explainer: str) -> bool:
        return explainer in self._explainers and self._explainers[explainer].control

    def family(self, explainer: str) -> str:
        return self._explainers[explainer].family if explainer in self._explainers else ""

    def kind(self, explainer: str) -> str:
        return self._explainers[explainer].kind if explainer in self._explainers else ""

    def declared(self, row: KeyedRow) -> MetricRow:
        """The definition of the row's metric, for the kind of explanation that the row is about."""
        definitions = [entry for entry in self.rows(MetricRow) if entry.metric == row.metric]
        return next(
            (entry for entry in definitions if entry.kind == self.kind(row.explainer)), definitions[0]
        )

    def _task(self, classes: list[str]) -> Task:
        if TASKS[self.facts.task] is Survival:
            return Survival(tuple(classes), horizon=self.facts.horizon, unit=self.facts.time_unit)
        if len(classes) == 2 and self.facts.positive in classes:
            return Binary(tuple(classes), classes.index(str(self.facts.positive)))
        return task_for(classes)

    @cached_property
    def _rows(self) -> dict[type[Row], list[Any]]:
        return {}

    @cached_property
    def _explainers(self) -> dict[str, ExplainerRow]:
        return {row.explainer: row for row in self.rows(ExplainerRow)}

    @cached_property
    def _scores(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.table(ScoreRow).groupby(list(ScoreKey._fields))))


def size_of(rows: Sequence[CohortRow]) -> int:
    """The number of rows with one outcome, worked out from that outcome's lines of the cohort
    table.

    A line counts only the rows with a value, and a withheld level has no line.
    """
    sizes = (
        row.n / (row.share if row.level else 1) / (1 - np.nan_to_num(row.missing)) for row in rows if row.n
    )
    return round(next(sizes, 0))
