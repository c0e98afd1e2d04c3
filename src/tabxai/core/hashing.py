"""Hashes of values, objects and code that are the same in the next process.

No hash sees all that a user's code depends on, such as a file that it reads. These see as much as is safe:
a function's own logs and caches are left out, or every second call would look like another function.
"""

import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import cache, partial
from types import CodeType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from tabxai.core.schema import plain

_CONSTANTS = (str, bytes, int, float, tuple, frozenset, np.generic, np.ndarray, pd.Series, pd.DataFrame)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(_identity(values, frozenset())).encode()).hexdigest()


def is_ours(code: Any) -> bool:
    """Whether a class or a function is part of tabxai."""
    return str(getattr(code, "__module__", "")).startswith("tabxai.")


def _identity(value: Any, outer: frozenset[int]) -> Any:
    """The value as JSON can hold it. `outer` holds the objects that it lies in, which ends any cycle."""
    if value is None or isinstance(value, str | int | float | np.generic):
        return None if value is None else plain(value)
    if id(value) in outer:
        return "cycle"
    inner = partial(_identity, outer=outer | {id(value)})
    if isinstance(value, np.ndarray):
        return inner(value.tolist()) if value.dtype.hasobject else joblib.hash(np.ascontiguousarray(value))
    if isinstance(value, pd.Series | pd.DataFrame):
        return inner([value.to_numpy(), *(axis.to_numpy() for axis in value.axes)])
    if isinstance(value, Mapping):
        return [[inner(key), inner(item)] for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(inner(item)) for item in value)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__func__, _configuration(value.__self__)])
    if isinstance(value, type) or inspect.isfunction(value):
        return inner(_code(value))
    if isinstance(value, CodeType):
        return inner([value.co_code.hex(), value.co_names, value.co_consts])
    try:
        return [inner(type(value)), joblib.hash(value)]
    except Exception:  # it cannot be pickled, as when it holds a lambda or a lock
        return inner([type(value), getattr(value, "__dict__", None)])


def _code(thing: Any) -> Any:
    if is_ours(thing):
        return thing.__qualname__  # the version of tabxai stands for the rest
    if isinstance(thing, type):
        return [_source(base) for base in thing.__mro__ if not is_ours(base)]
    found = inspect.getclosurevars(thing)
    reached = {}
    for name, item in sorted({**found.globals, **found.nonlocals}.items()):
        # Another module's functions are left out, or the hash would walk through whole libraries.
        is_near = inspect.isfunction(item) and (
            name in found.nonlocals or item.__module__ == thing.__module__
        )
        if is_near or isinstance(item, _CONSTANTS):
            reached[name] = item
        elif hasattr(type(item), "get_params"):
            reached[name] = _configuration(item)
    return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, reached]


@cache
def _source(kind: type) -> Any:
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return [
            kind.__qualname__,
            [item.__code__ for item in vars(kind).values() if inspect.isfunction(item)],
        ]


def parameters(instance: Any) -> dict[str, Any]:
    """What an object was made with: its constructor's parameters, or all its state if it does not keep them."""
    try:
        names = list(inspect.signature(type(instance)).parameters)
    except ValueError:  # a compiled class
        names = []
    if all(hasattr(instance, name) for name in names):
        return {name: getattr(instance, name) for name in names}
    return dict(getattr(instance, "__dict__", {}))


def _configuration(instance: Any) -> Any:
    return [type(instance), parameters(instance)]


def callable_digest(function: Any) -> str:
    """An object that is called is known by how it was made, since calls may change the rest of its state."""
    is_plain = inspect.isroutine(function) or isinstance(function, partial | type)
    return digest(function if is_plain else _configuration(function))
