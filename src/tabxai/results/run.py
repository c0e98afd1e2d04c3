"""A finished study of any kind as plain data: its manifest, its tables and its explanations."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.explanations.base import Explanation
from tabxai.core.wording import time_words
from tabxai.results.records import Row, ScoreKey

R = TypeVar("R", bound=Row)
Facts = Mapping[str, Any]
Tables = Mapping[str, pd.DataFrame]

RUN, SELECTION, SMALL_MODEL = "run", "selection", "small model"  # the kinds of folder
HELD_OUT = "held_out"  # in a small model's folder, the table that a run calls `performance`


@dataclass(frozen=True, kw_only=True)
class DatasetRecord:
    """An entry of the manifest's `datasets`."""

    name: str
    target: str
    task: str
    classes: list[str]
    positive: str | None
    n_read: int
    n_rows: int
    n_features: int
    n_groups: int | None
    n_splits: int
    n_train: int  # `n_train` and `n_test` are those of the first split
    n_test: int
    n_explained: int
    split: str  # in words
    built_in: bool
    selected_from: str
    hash: str
    horizon: float = 0.0
    duration: str = ""
    start: str = ""  # the column of first dates, if `duration` holds the last
    keeps_all_rows: bool = False  # whether the kept model was fitted on all rows
    time_unit: str = ""
    chooses_on_tested_rows: bool = False  # otherwise models were chosen by folds of the training rows
    target_label: str = ""  # from a codebook
    inferred_group: str = ""  # if nobody named the groups: the column that was found, or "set of copies"
    # Tested rows that could not have been followed to the horizon, which the figures leave out.
    n_unfollowed: int = 0
    sites: str = ""  # the column that names the sites
    # With repeated measurements: this data set's landmarks, all of its model's landmarks, and the tests'
    # summaries.
    landmarks: list[str] = field(default_factory=list)
    landmark_times: list[float] = field(default_factory=list)
    all_landmarks: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    stack: str = ""  # the name that the data sets of one model's landmarks share
    table: str = ""  # the name that the data sets of one table's horizons and landmarks share
    compares_within_splits: bool = True  # whether the AUROC compares only rows of the same split
    # By name, the label, unit, test and summary of each column that has any.
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    has_copies: bool = False  # whether the groups are sets of copies, and come from no column


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """An entry of the manifest's `models`."""

    name: str
    title: str
    family: str
    titles: Mapping[str, str] = field(default_factory=dict)  # by kind of task, where the title differs
    citations: Sequence[str] = ()
    is_baseline: bool = False
    settings: str = ""  # in words


@dataclass(frozen=True, kw_only=True)
class ExplainerRecord:
    """An entry of the manifest's `explainers`: what a report needs to know of one, without running its code."""

    name: str
    title: str
    colour: str = ""
    citations: Sequence[str] = ()
    is_shap: bool = False
    is_random: bool = False
    settings: Sequence[str] = ()  # one for each of its variants, such as "threshold=0.95"
    methods: Mapping[str, str] = field(default_factory=dict)  # the titles of the algorithms that it used


@dataclass(frozen=True, kw_only=True, eq=False)
class Explained:
    """One explainer's explanations of the explained rows of one split. Arrays have an entry per row."""

    dataset: str
    model: str
    explainer: str
    setting: str
    repeat: int
    fold: int
    passes: Mapping[str, Explanation]  # "original", and "perturbed" if a metric needed it
    rows: Array  # the `row` of the table `scores`
    y: Array  # the true outcome: a position in the explanation's labels, or a number
    outputs: Array  # rows × labels, or rows × 1
    predicted: Array  # a position in the labels, by the run's decision threshold; 0 for regression
    perturbed_outputs: Array
    perturbed_predicted: Array


@dataclass(frozen=True, eq=False)
class Run:
    manifest: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    explained: tuple[Explained, ...]
    row_labels: pd.Index | None = None  # one for each line of the table `rows`
    stored_models: Mapping[str, bytes] = field(default_factory=dict)  # by file
    # Gives the `KeptModel` for a data set and a model. None if the run was loaded from a folder.
    trained: Callable[[str, str], Any] | None = None

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def validates(self) -> bool:
        """Whether `tabxai validate` made it."""
        return bool(self.manifest.get("validates"))

    @cached_property
    def facts(self) -> Facts:
        """What `simplify` or `select` recorded beside its tables."""
        return {
            **self.manifest["facts"],
            "command": self.manifest["command"],
            "versions": self.manifest["versions"],
        }

    def rows(self, kind: type[R]) -> list[R]:
        """The rows of one table, or none if the run has no such table."""
        return kind.from_frame(self.tables[kind.table]) if kind.table in self.tables else []

    def with_rows(self, kind: type[R], rows: Iterable[R]) -> "Run":
        return replace(self, tables={**self.tables, kind.table: kind.to_frame(rows)})

    @cached_property
    def datasets(self) -> list[DatasetRecord]:
        return [DatasetRecord(**entry) for entry in self.manifest["datasets"]]

    @cached_property
    def models(self) -> dict[str, ModelRecord]:
        return {entry["name"]: ModelRecord(**entry) for entry in self.manifest["models"]}

    @cached_property
    def explainers(self) -> dict[str, ExplainerRecord]:
        return {entry["name"]: ExplainerRecord(**entry) for entry in self.manifest["explainers"]}

    @cached_property
    def shares_at_cap(self) -> dict[ScoreKey, float]:
        """For each score of simplicity that reaches the explainer's cap, the share of the rows that do."""
        return {ScoreKey(*entry["key"]): entry["share"] for entry in self.manifest["at_cap"]}


def dataset_called(manifest: Mapping[str, Any], name: str | None) -> str | None:
    """A data set's name in the tables. Its horizon may be given as it was to the run: "by 1826" for "by 5 years"."""
    names = {}
    for entry in manifest.get("datasets", ()):
        horizon = entry.get("horizon", 0)
        words = time_words(horizon, entry.get("time_unit", ""))
        names[f" by {horizon:g}".join(entry["name"].rsplit(f" by {words}", 1))] = entry["name"]
    return name if name is None or name in names.values() else names.get(name, name)
