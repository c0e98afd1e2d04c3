"""A table made ready for models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.hashing import digest
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.data.levels import levels_of
from tabxai.data.repeated.landmarks import Landmarks

NO_SITE = "(missing)"


class Inferred(NamedTuple):
    """Groups that the user did not name."""

    groups: Array
    column: Any  # its key in the table; None for copies
    unit: str  # what one group is called: the column's name, or "set of copies"
    chance: float = 0.0  # the share of rows that would have a copy among distinct patients


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Encoded features and target. Every array has one entry per kept row, in the order of the source."""

    name: str
    target: str
    target_label: str = ""  # from a codebook
    target_unit: str = ""  # from a codebook, or as the file states it
    schema: Schema
    task: Task  # of two classes, the positive one is the second
    told_task: str | None = None  # "classification" or "regression", if the user said so
    X: Rows
    y: Array  # positions in `task.classes`, floats for regression, or records of follow-up
    row_numbers: Array  # the position in the source table, from 0; rows of a test file count from 0 again
    row_labels: pd.Index  # the index of a DataFrame, and otherwise `row_numbers`
    row_lines: Array | None = None  # the line in the file, from 1; NaN for a row that has none
    identifiers: pd.Series | None = None  # the column that tells whose row it is
    people: tuple[str, ...] = ()  # without groups: columns that look like a person's number, and repeat
    n_read: int  # rows in the source and the test file, before any was dropped
    groups: Array | None = None  # whole numbers, one per patient
    group_column: Any = None  # its key in `table`
    inferred: Inferred | None = None  # set if `groups` are our own guess, which never names sites
    site_column: Any = None  # its key in `table`
    time_column: Any = None
    times: Array | None = None  # floats that sort as the dates do
    is_test: Array | None = None  # set if a test file was given; its rows come last
    feature_groups: Mapping[str, str] = field(default_factory=dict)  # feature → its group in the codebook
    subgroups: Mapping[str, Array] = field(default_factory=dict)  # column → each row's group, as text
    truth: Callable[[Rows], Array] | None = None  # synthetic data: the true attributions of any rows
    notes: tuple[str, ...] = ()  # all that was assumed, changed or left out
    # A class that stands for several values of the target → those values.
    pooled: Mapping[Any, tuple[Any, ...]] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)  # column → why it is no feature
    units: Mapping[str, str] = field(default_factory=dict)  # column → its unit in the file
    pairs: Mapping[str, list[str]] = field(default_factory=dict)  # column → the two that it was split into
    ticked: Mapping[str, dict[str, str]] = field(default_factory=dict)  # column → option → its yes/no column
    missing_codes: Mapping[str, list[float]] = field(default_factory=dict)  # column → the codes that we found
    landmarks: Landmarks | None = None  # if each row is a patient at a landmark
    table: pd.DataFrame | None = None  # the kept rows with every column as it was read, before encoding

    @property
    def strata(self) -> Array | None:
        return self.task.strata(self.y)

    @property
    def has_fixed_test(self) -> bool:
        """Whether a test file or a time column says which rows are the test rows."""
        return self.is_test is not None or self.times is not None

    @property
    def group_unit(self) -> str:
        """The noun for one group, as in "keeping each patient_id on one side"."""
        return "" if self.groups is None else self.inferred.unit if self.inferred else str(self.group_column)

    @cached_property
    def _site_levels(self) -> tuple[Array | None, list[str]]:
        if self.site_column is None or self.table is None:
            return None, []
        codes, labels = levels_of(self.table[self.site_column])
        names = [*map(str, labels), *([NO_SITE] if (codes < 0).any() else [])]
        return codes % len(names), names

    @property
    def sites(self) -> Array | None:
        """Each row's position in `site_names`."""
        return self._site_levels[0]

    @property
    def site_names(self) -> list[str]:
        return self._site_levels[1]

    @cached_property
    def as_recorded(self) -> "Dataset":
        """The data set for descriptive tables: a category that only the test table has is a level, and not missing."""
        if self.table is None or self.is_test is None:
            return self
        X, columns, table = self.X.copy(), list(self.schema.columns), self.table.rename(columns=str)
        for at in np.flatnonzero(self.schema.is_category):
            column = columns[at]
            is_unseen = np.isnan(X[:, at]) & table[column.name].notna().to_numpy()
            codes, labels = levels_of(table[column.name][is_unseen])
            X[is_unseen, at] = len(column.categories) + codes
            columns[at] = replace(column, categories=(*column.categories, *labels))
        return replace(self, X=X, schema=replace(self.schema, columns=tuple(columns)))

    @cached_property
    def digest(self) -> str:
        """A hash of all that a model can learn from, which does not change with the file's format."""
        return digest(self.X, self.y, self.groups, self.schema.to_json(), vars(self.task), self.pooled)

    def only(self, rows: Array) -> "Dataset":
        """The subset of these rows, with every field kept."""

        def taken(value: Any) -> Any:
            if isinstance(value, pd.Series | pd.DataFrame):
                return value.iloc[rows].reset_index(drop=True)
            if isinstance(value, Mapping):
                return {key: taken(item) for key, item in value.items()}
            if isinstance(value, Inferred):
                return value._replace(groups=value.groups[rows])
            if isinstance(value, Landmarks):
                return value.take(rows)
            return value.take(rows, axis=0) if isinstance(value, np.ndarray | pd.Index) else value

        return Dataset(**{entry.name: taken(getattr(self, entry.name)) for entry in fields(self)})

    def take(self, rows: Array, features: Array | None = None) -> "Dataset":
        """The subset of these rows and features, with only the fields that training needs."""
        X, groups = self.X[rows], self.groups
        if groups is None and len(np.unique(rows)) < len(rows):
            # Copies of a row in a bootstrap sample must stay in one inner fold.
            groups = np.arange(len(self.y))
        return Dataset(
            name=self.name,
            target=self.target,
            schema=self.schema if features is None else self.schema.take(features),
            task=self.task,
            told_task=self.told_task,
            X=X if features is None else np.ascontiguousarray(X[:, features]),
            y=self.y[rows],
            row_numbers=self.row_numbers[rows],
            row_labels=pd.RangeIndex(len(rows)),
            n_read=len(rows),
            groups=None if groups is None else groups[rows],
            pooled=self.pooled,
        )


@dataclass(frozen=True)
class Split:
    """Positions in a data set."""

    train: Array
    test: Array
    repeat: int = 0
    fold: int = 0
