"""Names to implementations: our own, and those that other packages add through entry points."""

from collections.abc import Callable, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tabxai.core.errors import InputError, unknown


class Registry:
    """Finds the things of one kind by name, importing each only when it is asked for."""

    def __init__(self, kind: str, built_in: Mapping[str, str] | Callable[[], Mapping[str, str]]) -> None:
        self._kind = kind
        self._group = f"tabxai.{kind}s"
        self._given = built_in

    @cached_property
    def _built_in(self) -> Mapping[str, str]:
        return self._given() if callable(self._given) else self._given

    @cached_property
    def _entries(self) -> dict[str, EntryPoint]:
        entries = {name: EntryPoint(name, path, self._group) for name, path in self._built_in.items()}
        for entry in sorted(entry_points(group=self._group), key=lambda entry: entry.name):
            entries.setdefault(entry.name, entry)  # a plug-in never replaces one of ours
        return entries

    def names(self) -> list[str]:
        return list(self._entries)

    def is_built_in(self, name: str) -> bool:
        return name in self._built_in

    def load(self, name: str) -> Any:
        if name not in self._entries:
            raise unknown(self._kind, name, self._entries)
        entry = self._entries[name]
        if self.is_built_in(name):
            return entry.load()
        try:
            return entry.load()
        except Exception as error:
            raise InputError(
                f"The plug-in {self._kind} {name!r} ({entry.value}) cannot be loaded: {error}. "
                "Mend or uninstall its package."
            ) from error
