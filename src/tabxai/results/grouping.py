"""Grouping rows in the order in which they first appear."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def grouped(rows: Iterable[T], *columns: str) -> dict[Any, list[T]]:
    """Group rows by the values of these columns. With several columns, the key is a tuple."""
    groups: dict[Any, list[T]] = {}
    key_of = attrgetter(*columns)
    for row in rows:
        groups.setdefault(key_of(row), []).append(row)
    return groups


def natural(label: str) -> tuple[float, str]:
    """Ranges such as "9 to 45" and "45 to 100" sort by their first number."""
    for word in label.split():
        try:
            return float(word.replace(",", "")), label
        except ValueError:
            continue
    return float("inf"), label
