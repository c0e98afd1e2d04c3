"""The codebook: an editable table that overrules the guesses about each column."""

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError, unknown
from tabxai.core.files import from_text
from tabxai.core.schema import Column, Schema
from tabxai.data.reading import read_source
from tabxai.data.reading.quantities import LIMIT_RULES
from tabxai.data.reading.table import ReadOptions, Wanted, fold
from tabxai.data.reading.words import NO, YES

FIELDS = (
    "name",
    "type",
    "label",
    "unit",
    "low",
    "high",
    "step",
    "noise",
    "fixed",
    "direction",
    "expected",
    "beyond_limit",
    "feature_group",
)
FEATURE_TYPES = ("number", "category", "yes/no")
UNUSED_TYPES = ("identifier", "date", "free text", "ignore")

_SPACED = {name.replace("_", " "): name for name in FIELDS}
_NUMBERS = ("low", "high", "step", "noise")
_CHOICES = {
    "type": FEATURE_TYPES + UNUSED_TYPES,
    "direction": ("up", "down"),
    "expected": ("up", "down", "relevant"),
    "beyond_limit": tuple(LIMIT_RULES),
}
_SYNONYMS = {"numeric": "number", "categorical": "category", "binary": "yes/no", "id": "identifier"}
_SYNONYMS |= dict.fromkeys(("rise", "only rise", "increase"), "up")
_SYNONYMS |= dict.fromkeys(("fall", "only fall", "decrease"), "down")


@dataclass(frozen=True)
class Entry:
    """What the codebook says of one column."""

    type: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # fields of `Column`
    beyond_limit: str = ""  # the rule for cells such as <5
    feature_group: str = ""


def read_codebook(source: Any) -> dict[str, Entry]:
    """The entries by column name, from a file in any readable format or from a DataFrame."""
    where = f"the codebook {Path(source).name}" if isinstance(source, str | os.PathLike) else "the codebook"
    wanted: dict[str, Wanted] = dict.fromkeys(FIELDS, "raw")
    wanted.update(dict.fromkeys(_NUMBERS, "exact"))
    frame = read_source(
        source, ReadOptions(wanted=wanted, needed=("name",), whole=True, takes_encoding=False)
    ).frame
    frame = frame.rename(columns=lambda name: _SPACED.get(fold(name), fold(name)))
    if "name" not in frame:
        raise InputError(
            f"There is no column 'name' in {where}. `tabxai inspect --write-codebook` writes one."
        )
    for heading in frame.columns:
        # Columns of the user's own are welcome, but a misspelt one must not go unnoticed.
        if heading not in FIELDS and difflib.get_close_matches(heading, FIELDS, cutoff=0.75):
            raise unknown("column", heading, FIELDS, where=where)
    entries: dict[str, Entry] = {}
    for record in frame.to_dict("records"):
        cells = {key: from_text(cell) for key, cell in record.items() if key in FIELDS and pd.notna(cell)}
        if not cells:
            continue
        if "name" not in cells:
            raise InputError(f"A row of {where} has no name. Fill it in or delete the row.")
        name = str(cells.pop("name"))
        if name in entries:
            raise InputError(f"{name!r} stands twice in {where}. Keep one row.")
        entries[name] = _entry(cells, f"the row {name!r} of {where}")
    return entries


def _entry(cells: dict[str, Any], where: str) -> Entry:
    details = {key: _value(key, cell, where) for key, cell in cells.items() if str(cell).strip()}
    if details.get("low", -np.inf) > details.get("high", np.inf):
        raise InputError(f"low ({details['low']:g}) is above high ({details['high']:g}) in {where}.")
    kind, rule, group = (details.pop(key, "") for key in ("type", "beyond_limit", "feature_group"))
    return Entry(kind, details, rule, group)


def _value(key: str, cell: Any, where: str) -> Any:
    word = fold(cell)
    if key in _CHOICES:
        word = _SYNONYMS.get(word, word)
        if word not in _CHOICES[key]:
            raise unknown(key, cell, _CHOICES[key], where=where)
        return word
    if key == "fixed":
        if word not in YES | NO | {"1", "0", "1.0", "0.0", "x"}:
            raise InputError(f"fixed must be yes or no in {where}; got {cell!r}.")
        return word in YES | {"1", "1.0", "x"}
    if key not in _NUMBERS:
        return str(cell).strip()
    try:
        number = float(word.replace(",", "."))
    except ValueError:
        number = np.nan
    if not np.isfinite(number) or (number < 0 and key in ("step", "noise")):
        wanted = "a number of at least 0" if key in ("step", "noise") else "a number"
        raise InputError(f"{key} must be {wanted} in {where}; got {cell!r}.")
    return number


def type_of(column: Column) -> str:
    if column.kind == "number":
        return "number"
    words = {fold(category) for category in column.categories}
    is_yes_no = len(words) == 2 and (words == {"0", "1"} or bool(words & YES and words & NO))
    return "yes/no" if is_yes_no else "category"


def codebook_of(
    names: Iterable[str],
    schema: Schema,
    left_out: Mapping[str, str],
    labels: Mapping[str, str],
    entries: Mapping[str, Entry],
) -> pd.DataFrame:
    """A codebook that changes nothing until it is edited.

    Ranges and steps stay empty: filled in from the whole table, they would carry test rows into training.
    """
    features = {column.name: column for column in schema.columns}
    rows = []
    for name in names:
        reason = left_out.get(name, "")
        if name in features:
            kind = type_of(features[name])
        else:
            kind = (
                "ignore" if reason in ("dropped", "not chosen") else reason if reason in UNUSED_TYPES else ""
            )
        if not kind and name in entries:
            kind = entries[name].type
        entry = entries.get(name, Entry())
        details = {**entry.details, **{key: getattr(entry, key) or np.nan for key in FIELDS[-2:]}}
        if "fixed" in details:
            details["fixed"] = "yes" if details["fixed"] else "no"
        rows.append({"name": name, "type": kind, "label": labels.get(name, ""), **details})
    return pd.DataFrame(rows, columns=list(FIELDS))
