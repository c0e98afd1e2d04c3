"""Declaring an option once, as a field of a dataclass.

Flags, the keywords of `evaluate`, the keys of study files, the manifest and the keys of stored work all
follow from the declaration. It needs the standard library only, so that `tabxai --help` stays quick.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal, get_args

from tabxai.core.errors import check_choice, check_number, check_whole

Place = Literal["flag", "python", "file"]


@dataclass(frozen=True, kw_only=True)
class Option:
    help: str
    panel: str = ""  # its heading in --help
    metavar: str | None = None
    flag: str = ""  # only if it is not the name with hyphens
    flag_type: Any = None  # only if it is not the field's type
    python_help: str = ""  # only if `help` does not fit there
    places: tuple[Place, ...] = ("flag", "python", "file")
    is_path: bool = False  # in a study file it counts from the file's folder
    check: Callable[[str, Any], None] | None = None  # takes the name and a value that was given
    # What depends on the option's value:
    # "everything": it is part of the key of every piece of work. This is always safe.
    # "results": it changes results, but only through inputs that the pieces are keyed by, such as their rows.
    # "record": it is only written down, or another option stands for it.
    # "nothing": it says how or where to run.
    changes: Literal["everything", "results", "record", "nothing"] = "everything"
    # `options_of` takes these from the field.
    name: str = ""
    type: Any = Any

    @property
    def flag_name(self) -> str:
        return self.flag or f"--{self.name.replace('_', '-')}"

    @property
    def changes_results(self) -> bool:
        return self.changes in ("everything", "results")

    @property
    def typed_as(self) -> Any:
        """The type of the flag's value."""
        return self.flag_type or (get_args(self.type) or (self.type,))[0]


def option(default: Any, help: str, **declared: Any) -> Any:
    return field(default=default, metadata={"option": Option(help=help, **declared)})


def options_of(*kinds: Any, place: Place | None = None) -> dict[str, Option]:
    """By name, the options that these dataclasses declare, or those of them that can be given in a place."""
    declared = (
        replace(entry.metadata["option"], name=entry.name, type=entry.type)
        for kind in kinds
        for entry in fields(kind)
        if "option" in entry.metadata
    )
    return {entry.name: entry for entry in declared if place is None or place in entry.places}


def whole(low: int, high: int | None = None) -> Callable[[str, Any], None]:
    return partial(check_whole, low=low, high=high)


def between(low: float, high: float) -> Callable[[str, Any], None]:
    return partial(check_number, low=low, high=high, strict=True)


def one_of(*allowed: Any) -> Callable[[str, Any], None]:
    return partial(check_choice, allowed=allowed)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """None as an empty tuple, a single value as a tuple of one, and any other iterable as a tuple."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def split_list(values: list[str] | None) -> list[str]:
    """A repeated or comma-separated flag whose items cannot hold a comma."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def column_names(items: list[str], names: Collection[str]) -> list[str]:
    """Split each item at its commas, unless the whole item is a column's name."""
    return [name for item in items for name in ([item] if item in names else split_list([item]))]
