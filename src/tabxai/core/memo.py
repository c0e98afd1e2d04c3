"""A cache that threads can share."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Computes each value once, even when several threads ask at the same time.

    It is emptied when pickled, so it may hold only what can be computed again from its key.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return self._values[key]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()


class RecentMemo:
    """Keeps only the latest values. Two threads may compute the same one."""

    def __init__(self, size: int) -> None:
        self._values: dict[Hashable, Any] = {}
        self._size = size

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        for old in list(self._values)[: -self._size]:
            self._values.pop(old, None)
        if (value := self._values.get(key)) is None:
            value = self._values.setdefault(key, compute())
        return value
