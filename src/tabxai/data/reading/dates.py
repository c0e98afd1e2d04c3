"""Dates as people write them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array

_TIME = (
    r"(?:[ T,]+(?P<time>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?))?"
)
_MONTH = r"(?P<b>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?P<c>\d{4}|\d\d)"
_FORMS = [
    (re.compile(pattern + _TIME, re.IGNORECASE), order)
    for pattern, order in (
        (r"(?P<a>\d{4})(?P<gap>[-/.])(?P<b>\d\d?)(?P=gap)(?P<c>\d\d?)", "ymd"),
        (rf"(?P<a>\d\d?)\.?[- /]?{_MONTH}[- /,]*{_YEAR}", "dmy"),
        (rf"{_MONTH} (?P<a>\d\d?),? {_YEAR}", "dmy"),
        (rf"(?P<a>\d\d?)(?P<gap>[-/.])(?P<b>\d\d?)(?P=gap){_YEAR}", ""),
    )
]
_DATE_NAME = re.compile(r"(^|[\W_]|(?<=[a-z])(?=D))(?i:date|dob|datum)($|[\W_])")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


def looks_like_date(text: str) -> bool:
    return len(text) >= 6 and any(form.fullmatch(text) for form, _ in _FORMS)


def has_short_year(text: str) -> bool:
    return looks_like_date(text) and not re.search(r"\d{4}", text.partition(":")[0])


def parse_dates(texts: list[str], order: str | None) -> list[Array]:
    """Every reading that may be right, with NaT for what is no date. Times with a zone are given in UTC."""
    matches = [
        next(((match, fixed) for form, fixed in _FORMS if (match := form.fullmatch(text))), None)
        for text in texts
    ]
    gaps = {parsed[0]["gap"] for parsed in matches if parsed and not parsed[1]}
    # Nobody who writes dates with dots puts the month first.
    orders = [order] if order else ["dmy"] if gaps <= {"."} else ["dmy", "mdy", "ymd"]
    clocks = [parsed and f"1970-01-01 {parsed[0]['time'] or '0:00'}".upper() for parsed in matches]
    times = _stamps(clocks, "mixed") - np.datetime64(0, "us")
    readings = [_read(matches, tried) + times for tried in orders]
    is_valid = np.array([~np.isnat(reading) for reading in readings])
    best = int(is_valid.sum(axis=1).argmax())
    # An order stays possible if it reads as much as the best, or reads dates that the best cannot.
    rivals = [
        reading
        for reading, valid in zip(readings, is_valid, strict=True)
        if (valid.sum() == is_valid[best].sum() or (valid & ~is_valid[best]).any())
        and not np.array_equal(reading, readings[best], equal_nan=True)
    ]
    return [readings[best], *rivals]


def numbered_dates(name: str, numbers: Array) -> Array | None:
    """Dates from a spreadsheet's day numbers or from 20240131, if the name says that they are dates."""
    if not _DATE_NAME.search(name) or np.isnan(numbers).all():
        return None
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    if low >= 3_000 and 20_000 <= high <= 60_000:
        return _SPREADSHEET_EPOCH + np.round(numbers * 86_400).astype("timedelta64[s]")
    if low >= 19_000_101 and high <= 21_001_231:
        stamps = _stamps([f"{number:.0f}" for number in numbers], "%Y%m%d")
        return stamps if (np.isnat(stamps) == np.isnan(numbers)).all() else None
    return None


def _read(matches: list[tuple[re.Match[str], str] | None], order: str) -> Array:
    """Parse the dates without their times. `order` applies to those whose form does not fix it."""
    texts = pd.Series(
        [parsed and _year_first(parsed[0], parsed[1] or order) for parsed in matches], dtype="str"
    )
    readings = [_stamps(texts, f"{year} {month} %d") for year in ("%Y", "%y") for month in ("%m", "%b")]
    return np.fmin.reduce(readings)


def _year_first(match: re.Match[str], order: str) -> str:
    return " ".join(match["abc"[order.index(part)]] for part in "ymd")


def _stamps(texts: Any, form: str) -> Array:
    stamps = pd.to_datetime(pd.Index(texts, dtype=object), format=form, errors="coerce", utc=True)
    return stamps.tz_convert(None).as_unit("us").to_numpy()
