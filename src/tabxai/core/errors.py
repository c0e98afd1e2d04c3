"""Errors that are meant for the user, and helpers that word them."""

import difflib
import importlib
import numbers
from collections.abc import Iterable
from types import ModuleType
from typing import Any

_MOST_LISTED = 12
_CONTROL = {code: f"\\x{code:02x}" for code in [*range(9), *range(11, 32), *range(127, 160)]}


class InputError(ValueError):
    """A file, column or setting cannot be used. The one-line message says which, and what to do."""


class MissingDependencyError(ImportError):
    """An optional package is not installed. The message says how to add it."""


class NotApplicableError(InputError):
    """A method does not apply to this model or task. The message says why."""


class TabxaiWarning(UserWarning):
    """Something was assumed, changed or left out."""


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that a terminal does not obey them."""
    return text.translate(_CONTROL)


def listed(names: Iterable[Any], most: int = _MOST_LISTED) -> str:
    """Quote names for a message, and count those that would make it too long."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def near_matches(received: Any, allowed: Iterable[Any]) -> list[str]:
    """The allowed names that look most like the one received, whatever their case."""
    by_folded = {str(name).casefold(): str(name) for name in allowed}
    return [by_folded[name] for name in difflib.get_close_matches(str(received).casefold(), by_folded)]


def unknown(what: str, received: Any, allowed: Iterable[Any], *, where: str = "") -> InputError:
    """The error for a name that is not among the allowed ones, with the near matches."""
    names = list(allowed)
    near = near_matches(received, names)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    place = f" in {where}" if where else ""
    return InputError(f"Unknown {what} {str(received)!r}{place}.{hint} Choose from {listed(names)}.")


def check_choice(what: str, received: Any, allowed: Iterable[Any]) -> None:
    """Refuse a setting that is not one of the allowed values."""
    choices = list(allowed)
    if received not in choices:
        raise unknown(what, received, choices)


def check_whole(what: str, received: Any, *, low: int, high: int | None = None) -> None:
    """Refuse a setting that is not a whole number in the range, ends included."""
    is_whole = isinstance(received, numbers.Integral) and not isinstance(received, bool)
    if not is_whole or received < low or (high is not None and received > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{what} must be a whole number {span}; got {received!r}.")


def check_number(what: str, received: Any, *, low: float, high: float, strict: bool = False) -> None:
    """Refuse a setting that is not a number in the range. `strict` leaves the ends out."""
    is_number = isinstance(received, numbers.Real) and not isinstance(received, bool)
    if not is_number or not (low < received < high if strict else low <= received <= high):
        span = f"above {low:g} and below {high:g}" if strict else f"from {low:g} to {high:g}"
        raise InputError(f"{what} must be a number {span}; got {received!r}.")


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the {extra!r} extra ({error}). "
            f"Add it in the tabxai folder with: pip install '.[{extra}]'"
        ) from error
