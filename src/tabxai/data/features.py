"""From typed columns to a schema and a matrix."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed
from tabxai.core.schema import Column, Schema
from tabxai.core.wording import counted
from tabxai.data.codebook import FEATURE_TYPES, Entry
from tabxai.data.kinds import is_record_number, unfit_number, unfit_text
from tabxai.data.levels import MAX_LEVELS, levels_of, pool
from tabxai.data.names import Finder
from tabxai.data.reading.table import Changes, Table, fold
from tabxai.data.target import named_positive

# Tree libraries compute in float32, where anything larger is infinite.
LARGEST = float(np.finfo(np.float32).max)

_CHANGES = {
    "huge": "Took infinite numbers, and those beyond ±3.4e38, for missing in {}.",
    "pooled": f"Pooled rare categories as '(other)', to keep at most {MAX_LEVELS}, in {{}}.",
    "unseen other": "The test rows hold categories that the training rows lack; they count as '(other)' in {}.",
    "unseen": "The test rows hold categories that the training rows lack; they count as missing in {}.",
    "numbered": "Turned text into numbers (yes, positive and male are 1; other text is in sorted order) in {}.",
    "dates": "Turned dates into days since 1970 in {}.",
    "outside": "Values outside the codebook's range were kept as they are in {}.",
}


@dataclass(frozen=True)
class Features:
    schema: Schema
    X: Rows
    left_out: dict[str, str]
    notes: list[str]


def make_features(
    frame: pd.DataFrame,
    is_training: Array,
    *,
    source: Table,
    entries: Mapping[str, Entry],
    named: Collection[str],
    unpooled: Collection[str] = (),
    text_as: str,
    safeguards: bool,
) -> Features:
    """Encode the columns that are fit to be features. Every guess rests on the training rows alone."""
    X = np.empty(frame.shape)
    columns: list[Column] = []
    left_out: dict[str, str] = {}
    changes = Changes()
    for key, values in frame.items():
        name = str(key)
        entry = entries.get(name, Entry())
        is_kept = name in named or entry.type in FEATURE_TYPES
        is_date = values.dtype.kind == "M" or name in source.open_dates
        if is_date and not is_kept:
            left_out[name] = "date"
            continue
        if name in source.open_dates and entry.type != "category":
            raise InputError(source.open_dates[name])
        if is_date and entry.type != "category":
            changes.add(_CHANGES["dates"], name)
            values = pd.Series(days_of(values))

        if values.dtype.kind in "fiu":
            encoded = _finite(values.to_numpy(dtype=np.float64, na_value=np.nan), name, changes)
            reason = unfit_number(name, encoded[is_training], source.labels.get(name, ""))
            if safeguards and name not in source.units and is_record_number(name, encoded[is_training]):
                reason = "identifier"
        else:
            reason = unfit_text(name, values[is_training])
        # The published experiments keep constant columns, and a forest's draws depend on their number.
        if reason and not is_kept and not (reason == "constant" and text_as == "number"):
            left_out[name] = reason
            continue

        levels = partial(_from_levels, name, is_training, entry.type, text_as, changes, name not in unpooled)
        if values.dtype.kind not in "fiu":
            column, encoded = levels(values)
        elif text_as == "number" or entry.type == "number" or reason == "empty":
            column = Column(name)
        elif _is_zero_or_one(encoded) and entry.type != "category":
            column = Column(name, "category", (0, 1))
        elif entry.type:
            column, encoded = levels(pd.Series(encoded))
        else:
            column = Column(name)
        X[:, len(columns)] = encoded
        columns.append(_described(column, entry, encoded, changes))
    matrix = np.ascontiguousarray(X[:, : len(columns)])
    return Features(Schema(tuple(columns)), matrix, left_out, changes.notes())


def verbatim_features(
    training: pd.DataFrame,
    test: pd.DataFrame | None,
    entries: Mapping[str, Entry],
    categories: Collection[str],
) -> Features:
    """The columns just as a model that was fitted on them expects them."""
    coded = set(map(Finder(list(map(str, training.columns)), "the table").get, categories))
    coded |= {name for name, entry in entries.items() if entry.type in ("category", "yes/no")}
    schema = Schema(
        tuple(
            replace(
                column,
                kind="category",
                categories=tuple(sorted(training[column.key].dropna().unique().tolist())),
            )
            if column.name in coded and column.kind == "number"
            else column
            for column in Schema.of(training).columns
        )
    )
    if test is not None:
        schema = schema.widened(test)
    X = np.concatenate([schema.encode(part) for part in (training, test) if part is not None])
    changes = Changes()
    columns = []
    for at, column in enumerate(schema.columns):
        X[:, at] = _finite(X[:, at], column.name, changes)
        columns.append(_described(column, entries.get(column.name, Entry()), X[:, at], changes))
    return Features(Schema(tuple(columns)), X, {}, changes.notes())


def days_of(dates: pd.Series) -> Array:
    naive = dates if dates.dt.tz is None else dates.dt.tz_convert(None)
    return (naive.to_numpy().astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _finite(numbers: Array, name: str, changes: Changes) -> Array:
    is_huge = np.abs(numbers) > LARGEST
    if not is_huge.any():
        return numbers
    changes.add(_CHANGES["huge"], name, counted(int(is_huge.sum()), "cell"))
    return np.where(is_huge, np.nan, numbers)


def _is_zero_or_one(numbers: Array) -> bool:
    return bool(((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all())


def _from_levels(
    name: str,
    is_training: Array,
    declared: str,
    text_as: str,
    changes: Changes,
    pools: bool,
    values: pd.Series,
) -> tuple[Column, Array]:
    as_number = text_as == "number" or declared == "number"
    codes, labels = levels_of(values, sort=text_as == "number")
    if declared == "yes/no" and len(labels) > 2:
        raise InputError(
            f"The codebook calls {name!r} yes/no, but it holds {listed(labels, 5)}. Call it a category."
        )
    if as_number and not any(isinstance(label, str) for label in labels):
        return Column(name), np.array([*labels, np.nan], dtype=np.float64)[codes]
    if declared == "number" and len(labels) > 2:
        raise InputError(
            f"The codebook calls {name!r} a number, but it holds {listed(labels, 5)}. Call it a category."
        )
    codes, labels, n_pooled, n_unseen = pool(
        codes, labels, is_training, MAX_LEVELS if pools and not as_number else None
    )
    if n_pooled:
        changes.add(_CHANGES["pooled"], name, f"{n_pooled:,} pooled")
    if n_unseen:
        changes.add(_CHANGES["unseen other" if n_pooled else "unseen"], name, counted(n_unseen, "cell"))
    encoded = np.where(codes < 0, np.nan, codes)
    if not labels:
        return Column(name), encoded
    if not as_number:
        return Column(name, "category", tuple(labels)), encoded
    changes.add(_CHANGES["numbered"], name)
    return Column(name), 1 - encoded if len(labels) == 2 and _counts_as_one(labels) == labels[0] else encoded


def _counts_as_one(labels: list[Any]) -> Any:
    male = [label for label in labels if fold(label) in ("male", "m")]
    return male[0] if male and {"female", "f"} & set(map(fold, labels)) else named_positive(labels)


def _described(column: Column, entry: Entry, encoded: Array, changes: Changes) -> Column:
    if not entry.details:
        return column
    column = replace(column, **entry.details)
    if column.kind == "category":
        if column.noise is not None and column.noise > 1:
            raise InputError(
                f"The codebook gives the category {column.name!r} a noise of {column.noise:g}; "
                "for a category that is the share of cells redrawn, from 0 to 1."
            )
        return replace(column, low=None, high=None, step=None)
    low = -np.inf if column.low is None else column.low
    high = np.inf if column.high is None else column.high
    if outside := int(((encoded < low) | (encoded > high)).sum()):
        changes.add(_CHANGES["outside"], column.name, counted(outside, "cell"))
    return column
