"""Dates as people write them."""

import re

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array

_TIME = (
    r"(?:[ T,]+(?P<time>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<b>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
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
    gaps = {found[0]["gap"] for found in matches if found and not found[1]}
    # Nobody who writes dates with dots puts the month first.
    orders = [order] if order else ["dmy"] if gaps <= {"."} else ["dmy", "mdy", "ymd"]
    readings = [
        _stamps([found and _iso(found[0], found[1] or tried) for found in matches]) for tried in orders
    ]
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
        stamps = _stamps([f"{number:.0f}" for number in numbers])
        return stamps if (np.isnat(stamps) == np.isnan(numbers)).all() else None
    return None


def _iso(match: re.Match[str], order: str) -> str | None:
    parts = dict(zip(order, (match["a"], match["b"], match["c"]), strict=True))
    year, month = parts["y"], parts["m"].lower()
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year
    if len(year) != 4 or len(parts["d"]) > 2:
        return None
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
    time = (match["time"] or "0:00").upper().replace("UTC", "Z")
    hour, rest = time.split(":", 1)
    hours = int(hour) % 12 + 12 * ("PM" in rest) if "M" in rest else int(hour)
    return f"{year}-{number:02}-{int(parts['d']):02}T{hours:02}:{re.sub('[AP]M| ', '', rest)}"


def _stamps(texts: list[str | None]) -> Array:
    stamps = pd.to_datetime(pd.Index(texts, dtype=object), format="ISO8601", errors="coerce", utc=True)
    return stamps.tz_convert(None).as_unit("us").to_numpy()
