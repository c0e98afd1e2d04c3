"""The user's columns, and the conversion between a DataFrame and the float matrix used for computing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import Container, as_frame, container_of, has_names
from tabxai.core.digits import significant
from tabxai.core.errors import InputError, listed


@dataclass(frozen=True)
class Column:
    """One feature. The fields from `label` on come from a codebook; None means "as in the training rows"."""

    name: str
    kind: Literal["number", "category"] = "number"
    categories: tuple[Any, ...] = ()
    label: str = ""
    unit: str = ""
    low: float | None = None
    high: float | None = None
    step: float | None = None  # 0: continuous
    noise: float | None = None  # the SD for a number, the redraw rate for a category
    fixed: bool = False  # never perturbed, never changed by a counterfactual
    direction: Literal["", "up", "down"] = ""  # the only way in which a counterfactual may move it
    expected: Literal["", "up", "down", "relevant"] = ""  # what is known of it as a risk factor
    test: str = ""  # the repeated measurement of which it is a summary
    summary: str = ""  # which one, such as "last"
    # How the column stood in the user's DataFrame, so that their model gets it back the same way.
    key: Any = field(default=None, compare=False, repr=False)
    dtype: Any = field(default=None, compare=False, repr=False)

    @property
    def title(self) -> str:
        return self.label or self.name

    def show(self, value: float) -> str:
        """An encoded value as the user would write it."""
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return str(self.categories[int(value)])
        return f"{significant(value)} {self.unit}".rstrip()


@dataclass(frozen=True)
class Schema:
    """The features of a data set, in order."""

    columns: tuple[Column, ...]
    container: Container = field(default="", compare=False, repr=False)  # what the user holds the rows in

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def is_category(self) -> Array:
        return np.array([column.kind == "category" for column in self.columns], dtype=bool)

    @property
    def is_unnamed(self) -> bool:
        """Whether the columns came from an array, and so have only the names x0, x1 and so on."""
        return all(column.key == at and column.name == f"x{at}" for at, column in enumerate(self.columns))

    @cached_property
    def has_tests(self) -> bool:
        """Whether some columns are summaries of a repeated measurement. A test's summaries are one feature."""
        return any(column.test for column in self.columns)

    @cached_property
    def members(self) -> tuple[tuple[int, ...], ...]:
        """Per feature, the positions of its columns."""
        by_feature: dict[str, list[int]] = {}
        for at, column in enumerate(self.columns):
            by_feature.setdefault(column.test or column.name, []).append(at)
        return tuple(map(tuple, by_feature.values()))

    @cached_property
    def owners(self) -> Array:
        """Per column, the position of its feature."""
        owners = np.empty(len(self), dtype=np.intp)
        for feature, members in enumerate(self.members):
            owners[list(members)] = feature
        return owners

    @cached_property
    def features(self) -> "Schema":
        """The schema with one column per feature. A repeated test takes the description of its first summary."""
        if not self.has_tests:
            return self
        firsts = (self.columns[members[0]] for members in self.members)
        return Schema(tuple(_as_test(column) if column.test else column for column in firsts))

    def features_of(self, positions: Array) -> Array:
        """The positions of these columns' features, in the order that they have in `take(positions)`."""
        return pd.unique(self.owners[positions])

    def summed(self, values: Array, axis: int = -1) -> Array:
        """Sum the values of each feature's columns along `axis`."""
        if not self.has_tests:
            return values
        return np.stack([values.take(members, axis).sum(axis) for members in self.members], axis)

    def take(self, positions: Sequence[int] | Array) -> "Schema":
        return replace(self, columns=tuple(self.columns[position] for position in positions))

    @classmethod
    def of(cls, table: Any) -> "Schema":
        """The columns of a DataFrame or array just as they are: nothing pooled, retyped or left out."""
        if type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "fiu":
            return cls(tuple(Column(f"x{at}", key=at, dtype=table.dtype) for at in range(table.shape[1])))
        frame = as_frame(table)
        names = pd.Index([_name(key, table) for key in frame.columns])
        if names.has_duplicates:
            repeated = listed(names[names.duplicated()].unique())
            raise InputError(f"The column names {repeated} are repeated. Give each column its own name.")
        columns = tuple(_column(name, frame[key]) for name, key in zip(names, frame.columns, strict=True))
        return cls(columns, container_of(table))

    def widened(self, table: Any) -> "Schema":
        """This schema with the categories of `table` that it lacks added at the end."""
        if not self.is_category.any():
            return self
        frame = self._matched(table)
        columns = list(self.columns)
        for position in np.flatnonzero(self.is_category):
            column = columns[position]
            known = set(column.categories)
            unseen = [value for value in _distinct(frame.iloc[:, position]) if value not in known]
            columns[position] = replace(column, categories=(*column.categories, *unseen))
        return replace(self, columns=tuple(columns))

    def encode(self, table: Any) -> Rows:
        """A DataFrame (columns matched by name) or array (by position) as a float matrix."""
        is_plain = (
            type(table) is np.ndarray and table.shape[1:] == (len(self),) and table.dtype.kind in "fiub"
        )
        if is_plain and not self.is_category.any():
            return np.array(table, dtype=np.float64, order="C")
        frame = self._matched(table)
        if not self.is_category.any() and all(dtype.kind in "fiub" for dtype in frame.dtypes):
            return np.array(frame.to_numpy(dtype=np.float64, na_value=np.nan), order="C")
        rows = np.empty(frame.shape)
        for position, column in enumerate(self.columns):
            rows[:, position] = _encode(column, frame.iloc[:, position])
        return rows

    def decode(self, rows: Rows) -> pd.DataFrame:
        """A float matrix as a DataFrame with the original names, categories and, where they fit, dtypes."""
        return pd.DataFrame(
            {
                column.name if column.key is None else column.key: _decode(column, rows[:, position])
                for position, column in enumerate(self.columns)
            }
        )

    def to_json(self) -> list[dict[str, Any]]:
        stored = [entry.name for entry in fields(Column) if entry.compare]
        return [
            {name: getattr(column, name) for name in stored if column.test or name not in ("test", "summary")}
            | {"categories": [plain(category) for category in column.categories]}
            for column in self.columns
        ]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> "Schema":
        return cls(tuple(Column(**{**entry, "categories": tuple(entry["categories"])}) for entry in columns))

    def _matched(self, table: Any) -> pd.DataFrame:
        frame = as_frame(table)
        if self.is_unnamed or not has_names(table):
            if frame.shape[1] != len(self):
                raise InputError(
                    f"The rows have {frame.shape[1]} columns; the training rows have {len(self)}."
                )
            return frame
        positions = {str(key): position for position, key in enumerate(frame.columns)}
        absent = [name for name in self.names if name not in positions]
        if absent:
            raise InputError(f"The rows lack the columns {listed(absent)}, which the training rows have.")
        return frame.iloc[:, [positions[name] for name in self.names]]


def plain(value: Any) -> str | int | float | bool:
    """Convert a label to a type that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | bool) else str(value)


def _as_test(summary: Column) -> Column:
    label = summary.label.removesuffix(f" ({summary.summary})")
    return replace(summary, name=summary.test, label=label, test="", summary="")


def _name(key: Any, table: Any) -> str:
    return str(key) if has_names(table) else f"x{key}"


def _distinct(values: pd.Series) -> list[Any]:
    return sorted(values.dropna().unique().tolist(), key=str)


def _column(name: str, values: pd.Series) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = values.dtype.categories.tolist()
    elif values.infer_objects().dtype.kind in "fiu":
        return Column(name, key=values.name, dtype=values.dtype)
    else:
        categories = _distinct(values)
    return Column(name, "category", tuple(categories), key=values.name, dtype=values.dtype)


def _encode(column: Column, values: pd.Series) -> Array:
    if column.kind == "category":
        codes = pd.Index(column.categories, dtype=object).get_indexer(values.astype(object))
        encoded = np.where(codes < 0, np.nan, codes)
    else:
        encoded = pd.to_numeric(values, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    lost = np.isnan(encoded) & values.notna().to_numpy()
    if lost.any():
        wanted = f"one of {listed(column.categories)}" if column.kind == "category" else "a number"
        raise InputError(
            f"Column {column.name!r} holds {listed(values[lost].unique(), 3)}; expected {wanted}."
        )
    return encoded


def _decode(column: Column, encoded: Array) -> pd.Series:
    missing = np.isnan(encoded)
    dtype = column.dtype
    if column.kind == "number":
        # Samples may fall between whole numbers; cutting them off would change what is asked of the model.
        fits = dtype is not None and (dtype.kind == "f" or _fits_integers(encoded, dtype))
        return pd.Series(encoded).astype(dtype) if fits else pd.Series(encoded)
    codes = np.where(missing, -1, encoded).astype(np.intp)
    if dtype is None or isinstance(dtype, pd.CategoricalDtype):
        ordered = dtype is not None and dtype.ordered
        return pd.Series(pd.Categorical.from_codes(codes, list(column.categories), ordered=ordered))
    values = pd.Series(np.array([*column.categories, np.nan], dtype=object)[codes], dtype=object)
    cannot_hold_missing = isinstance(dtype, np.dtype) and dtype.kind in "biu"
    return values if cannot_hold_missing and missing.any() else values.astype(dtype)


def _fits_integers(values: Array, dtype: Any) -> bool:
    if dtype.kind not in "iu" or not (values == np.round(values)).all():
        return False
    limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
    return bool(((values >= limits.min) & (values <= limits.max)).all())
