"""A calculator's fields. They hold no patient's values: ranges are rounded, and rare levels are left out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.digits import significant
from tabxai.core.patients import rounded_range, shared_range
from tabxai.core.schema import Column
from tabxai.core.wording import percent
from tabxai.data.intake import Intake
from tabxai.study.keeping import KeptModel

_ANOTHER = "any other"


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    title: str
    unit: str
    kind: str  # "number", "date" or "choice"
    options: list[tuple[str, float]] = field(default_factory=list)  # each with its encoded value
    low: float | None = None  # a date's ends are in days since 1970
    high: float | None = None
    range: str = ""  # in words
    missing_codes: list[float] = field(default_factory=list)
    is_complete: bool = False  # whether no patient lacked it
    lacks_levels: bool = False
    summary: str = ""  # the patients' mean, or their shares by level


def fields_of(kept: KeptModel, patients: Array, fewest: int) -> list[Field]:
    """A field for each column that the model needs. `patients` gives the patient of each training row."""
    intake, fields = kept.intake, []
    for name in intake.needed:
        position = intake.schema.names.index(name)
        column, values = intake.schema.columns[position], kept.training[:, position]
        low, high = shared_range(values, patients, fewest)
        # A number in which only a few patients differ from the rest is treated as a category with rare
        # levels.
        has_range = low <= high if name in intake.dates else low < high
        is_choice = (
            name in intake.codes or not has_range or set(np.unique(values[~np.isnan(values)])) == {0, 1}
        )
        describe = _choice if is_choice else _date if name in intake.dates else _number
        fields.append(
            Field(
                name=name,
                title=column.title,
                unit=column.unit or intake.units.get(name, ""),
                is_complete=not np.isnan(values).any(),
                **describe(intake, column, values, patients, fewest),
            )
        )
    return fields


def _choice(intake: Intake, column: Column, values: Array, patients: Array, fewest: int) -> dict[str, Any]:
    pooled = intake.pooled.get(column.name, [])
    pairs = intake.codes.get(
        column.name, [(f"{code:.12g}", code) for code in np.unique(values[~np.isnan(values)]).tolist()]
    )
    labels = {code: column.show(code) if column.categories else str(label) for label, code in pairs}
    options = [
        (label, code)
        for code, label in sorted(labels.items())
        if code not in pooled and len(np.unique(patients[values == code])) >= fewest
    ]
    # With a level left out, its share would follow from the others.
    is_whole = len(options) == len(labels)
    shares = (f"{label}: {percent(np.mean(values[~np.isnan(values)] == code))}" for label, code in options)
    return {
        "kind": "choice",
        "options": options + [(_ANOTHER, code) for code in pooled[:1]],
        "lacks_levels": not (is_whole or pooled),
        "summary": "; ".join(shares) if is_whole else "",
    }


def _number(intake: Intake, column: Column, values: Array, patients: Array, fewest: int) -> dict[str, Any]:
    codes = pd.to_numeric(
        pd.Series([*intake.missing, *intake.missing_codes.get(column.name, ())]), errors="coerce"
    )
    low, high = rounded_range(values, patients, fewest)
    mean = round(float(np.nanmean(values)), 2 - int(np.floor(np.log10(high - low))))
    return {
        "kind": "number",
        "missing_codes": codes[np.isfinite(codes)].astype(float).tolist(),
        "low": low,
        "high": high,
        "range": f"{significant(low, 12)} to {significant(high, 12)}".replace("-", "−"),
        "summary": f"mean {significant(mean + 0.0, 12)}".replace("-", "−"),
    }


def _date(intake: Intake, column: Column, values: Array, patients: Array, fewest: int) -> dict[str, Any]:
    low, high = shared_range(values, patients, fewest)
    first, last = np.floor([low, high]).astype("datetime64[D]").astype("datetime64[Y]")
    start, end = np.array([first, last + 1]).astype("datetime64[D]").astype(float).tolist()
    return {"kind": "date", "low": start, "high": end - 1, "range": f"{first} to {last}"}
