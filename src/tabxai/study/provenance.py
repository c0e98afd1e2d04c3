"""What a run was made from: its settings, versions and data."""

import hashlib
import json
import platform
from dataclasses import asdict, fields
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from tabxai.core.schema import plain
from tabxai.core.version import __version__
from tabxai.data.builtin import is_built_in
from tabxai.data.dataset import Dataset
from tabxai.explainers.base import Explainer
from tabxai.study.lineup import Entrant
from tabxai.study.parts import Cohort
from tabxai.study.settings import Settings, Source

_PACKAGES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "numba", "xgboost", "interpret-core", "torch"),
    *("pytorch-tabnet", "lightgbm", "catboost", "shap", "lime", "anchor-exp", "dice-ml"),
)
_PLUG_INS = ("explainers", "metrics", "models", "filters")


def versions() -> dict[str, str]:
    found = {"tabxai": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    for kind in _PLUG_INS:
        found |= {
            entry.dist.name: entry.dist.version
            for entry in metadata.entry_points(group=f"tabxai.{kind}")
            if entry.dist
        }
    return found


def described(value: Any) -> Any:
    """A setting as JSON can hold it. An object stands by its type."""
    if isinstance(value, dict):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if value is None or isinstance(value, str | int | float | np.generic | Path):
        return None if value is None else plain(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def settings_record(settings: Settings) -> dict[str, Any]:
    record = {
        "profile": settings.profile_name,
        "datasets": [_source_record(source) for source in settings.sources],
        "models": settings.models,
        "model": settings.own_model,
        "focal": settings.focal,
        "explainers": list(dict.fromkeys(entrant.name for entrant in settings.entrants)),
        "explainer_options": {entrant.key: _options(entrant) for entrant in settings.entrants},
        "metrics": list(dict.fromkeys(metric.name for metric in settings.metrics)),
        "metric_options": asdict(settings.metric_options),
        "training": asdict(settings.profile.training),
        "named": sorted(settings.named),
        "rows": settings.rows or "all",
        "decision_threshold": str(settings.threshold),
        "stratify": settings.profile.stratify,
        "perturbation": settings.noise.kind,
        "noise": settings.noise.level,
        "robustness_norm": settings.metric_options.shift,
    }
    same = ("test_size", "folds", "repeats", "noise_sweep", "select", "seed", "show_rows")
    return described(record | {name: getattr(settings, name) for name in same})


def dataset_record(cohort: Cohort, settings: Settings) -> dict[str, Any]:
    data, first = cohort.dataset, cohort.parts[0]
    source = next(source for source in settings.sources if source.name == data.name)
    return {
        "name": cohort.name,
        "target": data.target,
        "task": data.task.kind,
        "classes": [str(label) for label in data.task.classes],
        "positive": str(data.task.classes[data.task.positive]) if data.task.kind == "binary" else None,
        "n_read": int(data.n_read),
        "n_rows": len(data.y),
        "n_features": len(first.schema),
        "n_groups": None if data.groups is None else len(np.unique(data.groups)),
        "n_splits": len(cohort.parts),
        "n_train": len(first.split.train),
        "n_test": len(first.split.test),
        "n_explained": len(np.unique(np.concatenate([part.positions for part in cohort.parts]))),
        "split": _split_in_words(data, source, settings),
        "built_in": is_built_in(source.data),
        "selected_from": cohort.selected_from,
        "hash": data_hash(data),
    }


def data_hash(data: Dataset) -> str:
    """Of the rows as the models get them, so that it does not change with the file's format."""
    arrays = [data.X, data.y, data.row_numbers, data.groups, data.times, data.is_test]
    words = [
        data.schema.to_json(),
        list(data.task.classes),
        {key: list(rows) for key, rows in data.subgroups.items()},
    ]
    return hash_of(words, *(array for array in arrays if array is not None))


def hash_of(words: Any, *arrays: Any) -> str:
    digest = hashlib.sha256(json.dumps(words, sort_keys=True, default=plain).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype=np.float64).tobytes())
    return digest.hexdigest()


def _source_record(source: Source) -> dict[str, Any]:
    options = {field.name: getattr(source.options, field.name) for field in fields(source.options)}
    return {
        "name": source.name,
        "data": source.data,
        "test": source.test,
        **options,
        "reading": dict(options["reading"]),
    }


def _options(entrant: Entrant) -> Any:
    return entrant.given._options() if isinstance(entrant.given, Explainer) else entrant.given


def _split_in_words(data: Dataset, source: Source, settings: Settings) -> str:
    if data.is_test is not None:
        return "a separate test table"
    by_group = "" if data.groups is None else f", keeping each {source.options.group} on one side"
    if data.times is not None:
        return f"a split by {source.options.time}, with the later rows for testing{by_group}"
    how = "stratified" if settings.profile.stratify and data.task.classes else "random"
    repeated = f", repeated {settings.repeats} times" if settings.repeats > 1 else ""
    if settings.folds is not None:
        return f"{how} {settings.folds}-fold cross-validation{repeated}{by_group}"
    return f"a {how} {100 * (1 - settings.test_size):.3g}/{100 * settings.test_size:.3g} split{repeated}{by_group}"
