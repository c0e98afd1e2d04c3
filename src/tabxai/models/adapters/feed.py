"""Encoded rows as a user's model takes them: its own columns, in its own order."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import Container, in_container
from tabxai.core.errors import InputError, listed, near_matches
from tabxai.core.schema import Schema
from tabxai.models.adapters.numeric_categories import category_positions, nearest_codes, whole_codes
from tabxai.models.adapters.pipeline import Parts
from tabxai.models.libraries import (
    feature_count,
    feature_names,
    holds_lightgbm,
    is_a,
    is_function,
    library_of,
)


@dataclass(frozen=True, eq=False)
class Feed:
    """Makes the table that the first step of a model is given."""

    schema: Schema  # of the model's columns alone
    positions: Array  # where those stand among the user's columns
    labels: pd.Index | None  # the DataFrame's column labels; None for a model that takes an array
    plain: np.dtype | None = None  # set to hand over one block of floats, which is much quicker
    codes: Mapping[int, Array] = field(default_factory=dict)  # the numbers that it takes as categories
    container: Container = ""

    def __call__(self, rows: Rows) -> Any:
        return in_container(self._table(rows), self.container)

    def _table(self, rows: Rows) -> Any:
        is_whole = np.array_equal(self.positions, np.arange(rows.shape[1]))
        taken = rows.copy() if is_whole else rows.take(self.positions, axis=1)  # a model may write into it
        for at, codes in self.codes.items():
            taken[:, at] = nearest_codes(taken[:, at], codes)
        if self.plain is None:
            frame = self.schema.decode(taken)
            return frame.to_numpy() if self.labels is None else frame.set_axis(self.labels, axis=1)
        for at in np.flatnonzero(self.schema.is_category).tolist():
            values = np.array([*self.schema.columns[at].categories, np.nan], dtype=np.float64)
            taken[:, at] = values[np.nan_to_num(taken[:, at], nan=-1).astype(np.intp)]
        block = taken.astype(self.plain, copy=False)
        return block if self.labels is None else pd.DataFrame(block, columns=self.labels, copy=False)

    def as_plain(self) -> "Feed | None":
        """A faster feed of one float block; None unless every value is a number and all columns share a precision."""
        columns = self.schema.columns
        if not all(isinstance(value, numbers.Real) for column in columns for value in column.categories):
            return None
        is_single = [column.dtype is not None and column.dtype == np.float32 for column in columns]
        if any(is_single) and not all(is_single):
            return None
        return replace(self, plain=np.dtype(np.float32 if all(is_single) else np.float64))


def columns_used(parts: Parts) -> list[str] | None:
    """The columns that the model needs, by name."""
    names = _fitted_names(parts)
    first = parts.first
    if names is None or not is_a(first, "ColumnTransformer"):
        return names
    # It takes a table that lacks the columns it drops, such as an identifier.
    used = {
        at
        for name, step, _ in first.transformers_
        if not (isinstance(step, str) and step == "drop")
        for at in first._transformer_to_input_indices[name]
    }
    return [name for at, name in enumerate(names) if at in used]


def categories_used(parts: Parts) -> list[str]:
    """The columns that the model takes as categories, if it names them."""
    names = _fitted_names(parts)
    return [] if names is None else [names[at] for at in category_positions(parts, len(names))]


def feed_for(parts: Parts, schema: Schema, background: Rows) -> Feed:
    feed = _matched(parts, schema)
    if all(column.dtype is not None and column.dtype == np.float64 for column in feed.schema.columns):
        feed = feed.as_plain() or feed
    if _fitted_names(parts) is None or feed.labels is None:
        positions = category_positions(parts, len(schema))
    else:
        used = categories_used(parts)
        positions = np.flatnonzero(
            feed.labels.isin(used) | feed.labels.str.replace(" ", "_").isin(used)
        ).tolist()
    return replace(
        feed, codes=whole_codes(feed.schema, background[:, feed.positions], positions) if positions else {}
    )


def containers_to_try(parts: Parts, schema: Schema) -> tuple[Container, ...]:
    """The kinds of table to try, in order. The user's goes first if their code may see it; libraries get pandas."""
    if schema.container == "sparse":
        # For XGBoost, the matrix's absent cells are NaN by now.
        return ("",) if library_of(parts.first) == "xgboost" else ("sparse", "")
    is_library = not parts.steps and bool(
        library_of(parts.final) or type(parts.final).__module__.startswith("sklearn.")
    )
    return tuple(dict.fromkeys(("", schema.container) if is_library else (schema.container, "")))


def _matched(parts: Parts, schema: Schema) -> Feed:
    """Match the model's columns to the user's: by name if both have names, otherwise by position."""
    everything = np.arange(len(schema))
    names = _fitted_names(parts)
    if names is not None and not schema.is_unnamed:
        present = set(schema.names)
        if not present.issuperset(names):
            names = columns_used(parts) or names
        positions = _positions(names, schema, holds_lightgbm(parts.first))
        return Feed(schema.take(positions), positions, pd.Index(schema.take(positions).names))
    count = feature_count(parts.first)
    if count is not None and count != len(schema):
        raise InputError(
            f"The model was fitted on {count} columns and the rows have {len(schema)} "
            f"({listed(schema.names)}). Give the model's columns, in the order in which it was fitted."
        )
    if names is not None and len(names) == len(schema):
        return Feed(schema, everything, pd.Index(names))
    keys = pd.Index([column.name if column.key is None else column.key for column in schema.columns])
    if count is None:
        return Feed(schema, everything, None if schema.is_unnamed else keys)
    # Only a DataFrame carries categories; labels that are not text raise no warning about names.
    has_categoricals = any(isinstance(column.dtype, pd.CategoricalDtype) for column in schema.columns)
    needs_frame = has_categoricals and not any(isinstance(key, str) for key in keys)
    return Feed(schema, everything, keys if needs_frame else None)


def _fitted_names(parts: Parts) -> list[str] | None:
    return None if is_function(parts.first) else feature_names(parts.first)


def _positions(names: list[str], schema: Schema, has_lightgbm: bool) -> Array:
    known = {name: at for at, name in enumerate(schema.names)}
    if has_lightgbm:  # it stores "blood pressure" as "blood_pressure", and its wrappers take that over
        known = {name.replace(" ", "_"): at for name, at in known.items()} | known
    absent = [name for name in names if name not in known]
    if absent:
        near = near_matches(absent[0], set(known) - set(names))
        hint = f" Is {absent[0]!r} the column {near[0]!r}?" if near else ""
        raise InputError(
            f"The model needs the columns {listed(absent)}, which are not among the features.{hint} "
            "Give the table that the model takes."
        )
    return np.array([known[name] for name in names], dtype=np.intp)
