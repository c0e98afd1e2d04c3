"""A finished run, as plain data, and its way to and from a folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.explanations.base import Explanation
from tabxai.core.schema import Schema
from tabxai.study import store
from tabxai.study.archive import flatten_passes, pack, restore_passes, unpack

KIND = "run"
_NAMES = ("dataset", "model", "explainer", "setting", "repeat", "fold")
_ARRAYS = ("rows", "y", "outputs", "predicted", "perturbed_outputs", "perturbed_predicted")


@dataclass(frozen=True, kw_only=True, eq=False)
class Explained:
    """One explainer's explanations of the explained rows of one split. Arrays have an entry per row."""

    dataset: str
    model: str
    explainer: str
    setting: str
    repeat: int
    fold: int
    passes: Mapping[str, Explanation]  # "original", and "perturbed" if a metric needed it
    rows: Array  # the `row` of the table `scores`
    y: Array  # the true outcome: a position in the explanation's labels, or a number
    outputs: Array  # rows × labels, or rows × 1
    predicted: Array  # a position in the labels, by the run's decision threshold; 0 for regression
    perturbed_outputs: Array
    perturbed_predicted: Array


@dataclass(frozen=True, eq=False)
class Run:
    manifest: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    explained: tuple[Explained, ...]


def write_run(run: Run, path: Path) -> None:
    """Store it in a folder that the caller has claimed."""
    files, listing = {}, []
    for number, record in enumerate(run.explained):
        words = re.sub(r"[^A-Za-z0-9.]+", "-", f"{record.model} {record.explainer} {record.setting}")
        file = f"explanations/{number:03d}-{words.strip('-')[:60]}.npz"
        facts, arrays = flatten_passes(record.passes)
        facts = {"schema": record.passes["original"].schema.to_json(), "passes": facts}
        files[file] = pack(facts, arrays | {name: getattr(record, name) for name in _ARRAYS}, compress=True)
        listing.append({"file": file} | {name: getattr(record, name) for name in _NAMES})
    store.write_contents(path, {**run.manifest, "explanations": listing}, run.tables, kind=KIND, files=files)


def read_run(path: Path) -> Run:
    manifest, tables = store.read_folder(path)
    if manifest["kind"] != KIND:
        raise InputError(f"{path} holds a {manifest['kind']}, not a run. Open it with: tabxai report {path}")
    explained = []
    for entry in manifest["explanations"]:
        facts, arrays = unpack(store.read_file(path, manifest, entry["file"]))
        passes = restore_passes(facts["passes"], arrays, Schema.from_json(facts["schema"]))
        fields: dict[str, Any] = {name: entry[name] for name in _NAMES}
        fields |= {name: arrays[name] for name in _ARRAYS}
        explained.append(Explained(**fields, passes=passes))
    return Run(manifest, tables, tuple(explained))
