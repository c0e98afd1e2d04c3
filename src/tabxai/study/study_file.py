"""A study file: several data sets and every setting, in TOML."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError, unknown
from tabxai.data.builtin import is_built_in
from tabxai.study.settings import DATA_KEYS, STUDY_KEYS

READING_KEYS = ("sheet", "separator", "decimal", "encoding", "header", "missing", "date_order")
EXECUTION_KEYS = ("out", "n_jobs", "scheduler", "chunk_size")
_PATH_KEYS = ("data", "test", "codebook", "model_file", "out")
_DATASET_KEYS = (*(key for key in DATA_KEYS if key != "reading"), *READING_KEYS)
_SHARED_KEYS = tuple(key for key in _DATASET_KEYS if key not in ("data", "name", "test"))


@dataclass(frozen=True)
class Several:
    """The data sets of a study that is put together in code."""

    entries: list[dict[str, Any]]


def is_study_file(source: Any) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(".toml")


def gather(source: Any, explicit: Mapping[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The study's settings, and those of each data set. What is explicit beats what a file says."""
    study: dict[str, Any] = {}
    datasets = source.entries if isinstance(source, Several) else [{"data": source}]
    if is_study_file(source):
        study, datasets = _read(Path(source))
    for_data = {key: value for key, value in explicit.items() if key in DATA_KEYS}
    for key in ("name", "test"):
        if key in for_data and len(datasets) > 1:
            raise InputError(
                f"One {key} cannot serve the {len(datasets)} data sets of {source}. Set it in each [[datasets]]."
            )
    merged = [
        entry | for_data | {"reading": {**entry.get("reading", {}), **for_data.get("reading", {})}}
        for entry in datasets
    ]
    if "model" in explicit or "model_file" in explicit:
        study = {key: value for key, value in study.items() if key not in ("models", "model_file")}
    if "explainers" in explicit:  # options of explainers that the user has just left out are no mistake
        asked = str(explicit["explainers"])
        study["options"] = {name: entry for name, entry in study.get("options", {}).items() if name in asked}
    return study | {key: value for key, value in explicit.items() if key not in DATA_KEYS}, merged


def _read(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        content = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML in UTF-8: {error}. Put paths with backslashes in 'single quotes'."
        ) from error
    _check_keys(content, (*STUDY_KEYS, *EXECUTION_KEYS, *_SHARED_KEYS, "datasets"), str(path))
    entries = content.pop("datasets", None)
    if not isinstance(entries, list) or not entries or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(
            f'{path} names no data set. Add a [[datasets]] table with data = "FILE" and target = "COLUMN".'
        )
    shared = {key: content.pop(key) for key in _SHARED_KEYS if key in content}
    datasets = []
    for number, entry in enumerate(entries, 1):
        where = f"data set {number} of {path}"
        if misplaced := [key for key in entry if key in (*STUDY_KEYS, *EXECUTION_KEYS)]:
            raise InputError(
                f"{misplaced[0]!r} stands in {where}, but holds for the whole study. Move it above the first [[datasets]]."
            )
        _check_keys(entry, _DATASET_KEYS, where)
        if "data" not in entry:
            raise InputError(f'There is no `data` in {where}. Add data = "FILE".')
        entry = _with_paths(shared | entry, path)
        reading = {key: entry.pop(key) for key in READING_KEYS if key in entry}
        datasets.append(entry | {"reading": reading})
    return _with_paths(content, path), datasets


def _check_keys(table: Mapping[str, Any], allowed: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in allowed:
            raise unknown("setting", key, allowed, where=where)


def _with_paths(table: dict[str, Any], file: Path) -> dict[str, Any]:
    """Paths count from the study file's folder."""
    for key in set(_PATH_KEYS) & set(table):
        value = table[key]
        if not isinstance(value, str):
            raise InputError(f"{key} in {file} must be a path in quotes; got {value!r}.")
        if not is_built_in(value) and not value.startswith("openml:"):
            table[key] = str(file.parent / Path(value).expanduser())
    return table
