"""Writing a finished study to its folder, and reading it back."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabxai.core.explanations.archive import (
    flat_labels,
    flatten_passes,
    pack,
    restore_passes,
    restored_labels,
    unpack,
)
from tabxai.core.schema import Schema
from tabxai.results.run import Explained, Run
from tabxai.results.store import folder
from tabxai.results.store.migrations import migrated, migrated_header, migrated_model

_LABELS = "row_labels.npz"
_NAMES = ("dataset", "model", "explainer", "setting", "repeat", "fold")
_ARRAYS = ("rows", "y", "outputs", "predicted", "perturbed_outputs", "perturbed_predicted")


def write_run(run: Run, path: Path) -> None:
    """Store the run in a folder that the caller has claimed."""
    files, listing = dict(run.stored_models), []
    for number, record in enumerate(run.explained):
        words = re.sub(r"[^A-Za-z0-9.]+", "-", f"{record.model} {record.explainer} {record.setting}")
        file = f"explanations/{number:03d}-{words.strip('-')[:60]}.npz"
        facts, arrays = flatten_passes(record.passes)
        facts = {"schema": record.passes["original"].schema.to_json(), "passes": facts}
        files[file] = pack(facts, arrays | {name: getattr(record, name) for name in _ARRAYS}, compress=True)
        listing.append({"file": file} | {name: getattr(record, name) for name in _NAMES})
    files |= {entry["file"]: entry["text"].encode() for entry in run.manifest.get("equations", ())}
    pages = (entry for entry in run.manifest.get("calculators", ()) if entry["file"])
    files |= {entry["file"]: files[entry["source"]] for entry in pages}
    if run.row_labels is not None:
        files[_LABELS] = pack({"labels": flat_labels(run.row_labels)}, {}, compress=True)
    folder.write_contents(
        path, {**run.manifest, "explanations": listing}, run.tables, kind=run.kind, files=files
    )


def read_run(path: Path) -> Run:
    manifest, tables = folder.read_folder(path)
    explained = []
    for entry in manifest.get("explanations", ()):
        facts, arrays = unpack(folder.read_file(path, manifest, entry["file"]))
        passes = restore_passes(facts["passes"], arrays, Schema.from_json(facts["schema"]))
        fields: dict[str, Any] = {name: entry[name] for name in _NAMES}
        fields |= {name: arrays[name] for name in _ARRAYS}
        explained.append(Explained(**fields, passes=passes))
    stored = (
        unpack(folder.read_file(path, manifest, _LABELS))[0]["labels"]
        if _LABELS in manifest["files"]
        else None
    )
    files = filter(None, (entry["file"] for entry in manifest.get("stored_models", ())))
    models = {file: read_model_file(path, manifest, file) for file in files}
    pages = filter(None, (entry["source"] for entry in manifest.get("calculators", ())))
    models |= {file: folder.read_file(path, manifest, file) for file in pages}
    return migrated(Run(manifest, tables, tuple(explained), restored_labels(stored), models))


def read_model_file(path: Path, manifest: folder.Manifest, file: str) -> bytes:
    return migrated_model(folder.read_file(path, manifest, file), manifest)


@contextmanager
def claimed(path: Path, kind: str) -> Iterator[folder.Manifest | None]:
    """Hold the folder against other commands, and give the manifest of the work that it holds."""
    with folder.claimed(path, kind) as earlier:
        yield earlier and migrated_header(earlier)
