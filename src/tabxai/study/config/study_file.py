"""A study file: several data sets and every setting, in TOML."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError, unknown
from tabxai.core.options import options_of
from tabxai.data.builtin import is_built_in
from tabxai.data.options import DataOptions, FileOptions
from tabxai.study.config.explainers import registered_names
from tabxai.study.config.options import ALL_OPTIONS, DATASET_OPTIONS, StudyConfig

_STUDY_KEYS = tuple(options_of(StudyConfig, place="file"))
_SHARED_KEYS = tuple(
    options_of(DataOptions, FileOptions, place="file")
)  # at the top they hold for all data sets
_DATASET_KEYS = ("data", *options_of(*DATASET_OPTIONS, place="file"))
_PATH_KEYS = ("data", *(name for name, declared in options_of(*ALL_OPTIONS).items() if declared.is_path))


@dataclass(frozen=True)
class SeveralDatasets:
    """The data sets of a study that is put together in code."""

    entries: list[dict[str, Any]]


def is_study_file(source: Any) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(".toml")


def gather(source: Any, explicit: Mapping[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The study's settings and those of each data set. Explicit arguments override the study file."""
    study: dict[str, Any] = {}
    datasets = source.entries if isinstance(source, SeveralDatasets) else [{"data": source}]
    if is_study_file(source):
        study, datasets = _read(Path(source))
    for_data = {key: value for key, value in explicit.items() if key in _DATASET_KEYS}
    for key in ("name", "test"):
        if key in for_data and len(datasets) > 1:
            raise InputError(
                f"One {key} cannot serve the {len(datasets)} data sets of {source}. Set it in each [[datasets]]."
            )
    merged = [entry | for_data for entry in datasets]
    if "model" in explicit or "model_file" in explicit:
        study = {key: value for key, value in study.items() if key not in ("models", "model_file")}
    if "explainers" in explicit and isinstance(study.get("options"), dict):
        # Options of explainers that the user has just left out are no mistake.
        asked = registered_names(explicit["explainers"])
        study["options"] = {name: entry for name, entry in study["options"].items() if name in asked}
    return study | {key: value for key, value in explicit.items() if key not in _DATASET_KEYS}, merged


def _read(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        content = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML in UTF-8: {error}. Put paths with backslashes in 'single quotes'."
        ) from error
    _check_keys(content, (*_STUDY_KEYS, *_SHARED_KEYS, "datasets"), str(path))
    entries = content.pop("datasets", None)
    if not isinstance(entries, list) or not entries or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(
            f'{path} names no data set. Add a [[datasets]] table with data = "FILE" and target = "COLUMN".'
        )
    shared = {key: content.pop(key) for key in _SHARED_KEYS if key in content}
    datasets = []
    for number, entry in enumerate(entries, 1):
        where = f"data set {number} of {path}"
        if misplaced := [key for key in entry if key in _STUDY_KEYS]:
            raise InputError(
                f"{misplaced[0]!r} stands in {where}, but holds for the whole study. Move it above the first [[datasets]]."
            )
        _check_keys(entry, _DATASET_KEYS, where)
        if "data" not in entry:
            raise InputError(f'There is no `data` in {where}. Add data = "FILE".')
        datasets.append(_with_paths(shared | entry, path))
    return _with_paths(content, path), datasets


def _check_keys(table: Mapping[str, Any], allowed: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in allowed:
            raise unknown("setting", key, allowed, where=where)


def _with_paths(table: dict[str, Any], file: Path) -> dict[str, Any]:
    """Resolve paths relative to the study file's folder."""
    for key in set(_PATH_KEYS) & set(table):
        value = table[key]
        if not isinstance(value, str):
            raise InputError(f"{key} in {file} must be a path in quotes; got {value!r}.")
        if not is_built_in(value) and not value.startswith("openml:"):
            table[key] = str(file.parent / Path(value).expanduser())
    return table
