"""Putting a test table under the training table."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.data.levels import levels_of
from tabxai.data.names import Finder, match_key
from tabxai.data.reading.table import Table, fold
from tabxai.data.reading.words import NO, YES

_SAME_UNITS = {"y": "year", "yr": "year", "h": "hour", "hr": "hour", "d": "day", "cc": "ml", "bpm": "/min"}
_SAME_UNITS |= {"ug/l": "ng/ml", "ng/l": "pg/ml", "mg/l": "ug/ml"}


def matched(test: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """The test table's columns that the training table has too, under the training table's names."""
    finder = Finder(list(test.columns), "the test table")
    matches = {key: theirs for key in training.columns if (theirs := finder.get(key)) is not None}
    # "Age" may stand in for "age", but not if the training table has an "Age" of its own.
    pairs = {
        key: theirs for key, theirs in matches.items() if theirs == key or theirs not in training.columns
    }
    return test[list(pairs.values())].set_axis(list(pairs), axis=1)


def check_unrepeated(table: Table, needed: Collection[str], trained_on: Collection[str], what: str) -> None:
    """Refuse a needed column whose name is repeated, unless the training table had the same repeats."""
    wanted, known = set(map(fold, needed)), set(map(fold, trained_on))
    doubtful = [
        original
        for name, original in table.repeated.items()
        if fold(original) in wanted and fold(name) not in known
    ]
    if doubtful:
        raise InputError(
            f"Several columns of {what} are called {listed(dict.fromkeys(doubtful))}, and the model needs one of them. "
            "Delete or rename the others."
        )


def check_units(training: Table, test: Table, names: Collection[str], what: str = "the test table") -> None:
    theirs = {fold(name): unit for name, unit in test.units.items()}
    for name, unit in training.units.items():
        other = theirs.get(fold(name), unit)
        if name in names and unit_key(other) != unit_key(unit):
            raise InputError(
                f"Column {name!r} is in {unit} in the training table, but in {other} in {what}. "
                "Convert one of them. If they are the same, spell them alike, or for a run give the unit in a codebook."
            )


def unit_key(unit: str) -> str:
    key = (
        re.sub(r"[° .]", "", fold(unit))
        .replace("μ", "u")
        .replace("mcg", "ug")
        .replace("iu", "u")
        .removesuffix("s")
    )
    return _SAME_UNITS.get(key, key)


def joined(training: pd.DataFrame, test: pd.DataFrame, *, verbatim: Collection[Any]) -> pd.DataFrame:
    """Both tables as one, with the training table's types and, outside `verbatim`, its spellings."""
    test = test.reindex(columns=training.columns)
    changed = {}
    for (key, ours), theirs in zip(training.dtypes.items(), test.dtypes, strict=True):
        if ours.kind in "fiu" and theirs.kind in "fiu":
            continue
        changed[key] = _under(training[key], test[key], key in verbatim)
    numeric = [key for key in training.columns if key not in changed]
    both = pd.concat([training[numeric], test[numeric]], ignore_index=True)
    return pd.concat([both, pd.DataFrame(changed, index=both.index)], axis=1)[training.columns]


def _under(ours: pd.Series, theirs: pd.Series, verbatim: bool) -> pd.Series:
    if theirs.isna().all():
        return ours.reset_index(drop=True).reindex(range(len(ours) + len(theirs)))
    if ours.dtype.kind == "M":
        # Dates that the test table leaves open cannot be features; they only must not spoil the type.
        dates = theirs if theirs.dtype == ours.dtype else _as_dates(theirs, ours.dtype)
        return pd.concat([ours, dates], ignore_index=True)
    our_labels = levels_of(ours)[1]
    codes, labels = levels_of(theirs)
    key = spelling_key(our_labels)
    spelling = {key(label): label for label in our_labels}
    known = set(our_labels)
    if not verbatim:
        labels = [label if label in known else spelling.get(key(label), label) for label in labels]
    if ours.dtype.kind in "fiu" and our_labels and (texts := [x for x in labels if isinstance(x, str)]):
        raise InputError(
            f"Column {str(ours.name)!r} holds numbers in the training table, but {listed(texts, 3)} "
            "in the test table. Code it the same way in both."
        )
    cells = np.concatenate([ours.to_numpy(dtype=object), np.array([*labels, np.nan], dtype=object)[codes]])
    if isinstance(ours.dtype, pd.CategoricalDtype):
        categories = list(dict.fromkeys([*ours.dtype.categories.tolist(), *labels]))
        return pd.Series(pd.Categorical(cells, categories=categories))
    return pd.Series(cells).infer_objects()


def _as_dates(values: pd.Series, dtype: Any) -> pd.Series:
    if values.dtype.kind != "M":
        return pd.Series(pd.NaT, index=values.index, dtype=dtype)
    in_utc = pd.to_datetime(values, utc=True)
    return in_utc.dt.tz_convert(getattr(dtype, "tz", None))


def spelling_key(labels: Collection[Any]) -> Callable[[Any], Any]:
    """A key function that equates other spellings of these labels. "F" means "false" only among yes/no labels."""
    return _yes_no_key if all(match_key(label) in YES | NO for label in labels) else match_key


def _yes_no_key(label: Any) -> Any:
    key = match_key(label)
    return "yes" if key in YES else "no" if key in NO else key
