"""From the options of `validate` to its models, each under a name."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError
from tabxai.models.equation.file import read_equation
from tabxai.pipeline.equations import EQUATION_FILE
from tabxai.results.store import folder
from tabxai.results.store.migrations import migrated_models
from tabxai.results.store.models import read_model, stored_file, stored_horizons
from tabxai.results.store.run_folder import read_model_file
from tabxai.study.given.base import Given
from tabxai.study.given.own import OWN_MODEL, OwnModel
from tabxai.study.given.published import GivenEquation, RiskColumn
from tabxai.study.given.stored import StoredModel
from tabxai.study.keeping import KeptModel


def given_models(
    settings: Mapping[str, Any], horizons: list[float], *, allow_pickle: bool
) -> dict[str, Given]:
    models: dict[str, Given] = {}
    for name, given in _named(settings, horizons, allow_pickle):
        unused = next(
            other
            for other in (name, *(f"{name} {number}" for number in range(2, len(models) + 3)))
            if other not in models
        )
        models[unused] = given
    if not models:
        raise InputError(
            "Name the model to check: --risk COLUMN for predicted risks, --equation FILE for a published equation, "
            "--model DIR for a stored model, or --model-file FILE."
        )
    return models


def several(given: Any) -> list[Any]:
    """One value or a list of them. A fitted ensemble can be iterated too, so only lists and tuples count."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _named(
    settings: Mapping[str, Any], horizons: list[float], allow_pickle: bool
) -> Iterator[tuple[str, Given]]:
    for column in several(settings.get("risk")):
        yield str(column), RiskColumn(str(column))
    for file in several(settings.get("equation")):
        path = _path("equation", file)
        yield (
            path.resolve().parent.name if path.name == EQUATION_FILE else path.stem,
            GivenEquation(read_equation(path)),
        )
    model = settings.get("model")
    for name, entry in (
        model.items() if isinstance(model, Mapping) else (("", entry) for entry in several(model))
    ):
        if isinstance(entry, str | os.PathLike):
            own_name, stored = _stored(Path(entry).expanduser(), horizons)
            yield str(name) or own_name, stored
        else:
            yield (
                str(name) or OWN_MODEL,
                StoredModel(entry) if isinstance(entry, KeptModel) else OwnModel(entry),
            )
    for file in several(settings.get("model_file")):
        from tabxai.models.adapters.files import load_model_file

        path = _path("model_file", file)
        yield path.stem, OwnModel(load_model_file(path, allow_pickle))


def _path(option: str, file: Any) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"{option} must be the path of a file; got {type(file).__name__}.")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"There is no file {path} for --{option.replace('_', '-')}. Check its path.")
    return path


def _stored(path: Path, horizons: list[float]) -> tuple[str, StoredModel]:
    name = None
    if not path.exists() and ":" in path.name:
        stem, _, name = path.name.rpartition(":")
        path = path.with_name(stem)
    if path.is_file():
        raise InputError(
            f"{path} is a file, and --model takes a folder. Give it as --equation or --model-file."
        )
    manifest = migrated_models(folder.read_manifest(path))
    if "stored_models" not in manifest and (path / EQUATION_FILE).is_file():
        raise InputError(
            f"{path} holds no stored model. Give --equation {path / EQUATION_FILE}, or run it again with --save-model."
        )
    by_horizon = {
        entry["horizon"]: entry["name"]
        for entry in manifest.get("datasets", ())
        if entry["name"] in stored_horizons(manifest)
    }
    dataset = by_horizon.get(horizons[0] if horizons else None, next(reversed(by_horizon.values()), None))
    try:
        file = stored_file(manifest, name, dataset)
    except InputError as error:
        raise InputError(f"{path}: {str(error).replace('with --model', f'as --model {path}:NAME')}") from None
    entry = next(entry for entry in manifest["stored_models"] if entry["file"] == file)
    cautions = [f"When the model was first tested: {caution}" for caution in entry.get("cautions", ())]
    kept = replace(read_model(read_model_file(path, manifest, file)), refits=())
    return ":".join(filter(None, (path.resolve().name, name))), StoredModel(kept, cautions)
