"""Hashes of values, objects and code that are the same in the next process.

No hash sees all that a user's code depends on, such as a file that it reads or another module that it calls.
"""

import hashlib
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd

from tabxai.core.schema import plain

_CONSTANTS = (str, bytes, int, float, tuple, frozenset, np.generic, np.ndarray, pd.Series, pd.DataFrame)
_MOST_NESTED_OBJECTS = 3  # the depth to which unpicklable objects are opened; deeper may lie a whole library
_PACKAGE = str(Path(__file__).parents[1])


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(_identity(values, frozenset(), 0)).encode()).hexdigest()


def is_ours(code: Any) -> bool:
    """Whether a class or a function is part of tabxai. A function's `__module__` may be borrowed."""
    if inspect.isfunction(code):
        return code.__code__.co_filename.startswith(_PACKAGE)
    return isinstance(code, type) and code.__module__.startswith("tabxai.")


class ChangeTracker:
    """Hashes a user's objects as they were before our runs changed them.

    A run may fit an estimator that it was given, or raise a counter. That must not make the same call look like
    another, so what each object became is remembered for as long as the process lives.
    """

    _origins: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        self._watched: list[tuple[Any, str]] = []

    def digest(self, value: Any) -> str:
        now = digest(value)
        self._watched.append((value, self._origins.get(now, now)))
        return self._watched[-1][1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._origins.update({digest(value): origin for value, origin in self._watched})


def _identity(value: Any, outer: frozenset[int], depth: int) -> Any:
    """A JSON form of the value. `outer` holds the ids of the objects that contain it, to detect cycles."""
    if value is None or isinstance(value, str | int | float | np.generic):
        return None if value is None else plain(value)
    if id(value) in outer:
        return "cycle"
    inner = partial(_identity, outer=outer | {id(value)}, depth=depth)
    if isinstance(value, np.ndarray):
        return inner(value.tolist()) if value.dtype.hasobject else joblib.hash(np.ascontiguousarray(value))
    if isinstance(value, pd.Series | pd.DataFrame):
        return inner([value.to_numpy(), *(axis.to_numpy() for axis in value.axes)])
    if isinstance(value, Mapping):
        return [[inner(key), inner(item)] for key, item in list(value.items())]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(inner(item)) for item in list(value))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__func__, value.__self__])
    if isinstance(value, type) or inspect.isfunction(value):
        return inner(_code(value))
    if isinstance(value, CodeType):
        return inner([value.co_code.hex(), value.co_names, value.co_consts])
    if isinstance(value, ModuleType):
        return value.__name__
    try:
        return [inner(type(value)), joblib.hash(value)]
    except Exception:  # it cannot be pickled, as when it holds a lambda or a lock
        state = getattr(value, "__dict__", None) if depth < _MOST_NESTED_OBJECTS else None
        return inner([type(value), state], depth=depth + 1)


def _code(thing: Any) -> Any:
    if is_ours(thing):
        return thing.__qualname__  # the version of tabxai stands for the rest
    if isinstance(thing, type):
        return [_source(base) for base in thing.__mro__ if not is_ours(base)]
    # Lists and dictionaries are left out, as they are often its logs and caches. So are other modules'
    # functions, or the hash would walk through whole libraries.
    reached = {
        name: item
        for name, item in sorted(_reached(thing).items())
        if isinstance(item, _CONSTANTS)
        or hasattr(type(item), "get_params")
        or (
            inspect.isfunction(item)
            and (item.__globals__ is thing.__globals__ or name in thing.__code__.co_freevars)
        )
    }
    return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, reached]


def _reached(function: Any) -> dict[str, Any]:
    """The globals and closure variables that a function uses. Unlike `getclosurevars`, it allows unset ones."""
    variables = {
        name: function.__globals__[name]
        for name in function.__code__.co_names
        if name in function.__globals__
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            variables[name] = cell.cell_contents
    return variables


@cache
def _source(kind: type) -> Any:
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return [
            kind.__qualname__,
            [item.__code__ for item in vars(kind).values() if inspect.isfunction(item)],
        ]
