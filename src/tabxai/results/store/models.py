"""Writing a fitted model to its file, and reading it back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.explanations.archive import pack, unpack
from tabxai.data.intake import Intake
from tabxai.models.equation.equation import Development
from tabxai.models.storage import flatten_model, restore_model
from tabxai.results.run import RUN, SMALL_MODEL
from tabxai.study.keeping import KeptModel
from tabxai.study.track_record import TrackRecord
from tabxai.tasks import TASKS

HOLDS = (
    "A stored model holds patient data: each column's categories and quantiles with its extremes, and for trees "
    "thresholds and leaves that may come from single patients."
)


def model_bytes(kept: KeptModel) -> bytes:
    parts = [
        flatten_model(model, kept.training, str(number))
        for number, model in enumerate((kept.model, *kept.refits))
    ]
    facts = {
        "title": kept.title,
        "target": kept.target,
        "kind": kept.model.task.kind,
        "task": vars(kept.model.task),
        "development": vars(kept.development),
        "track_record": vars(kept.track_record),
        "smallest_leaf": kept.smallest_leaf,
    }
    arrays = {name: values for _, named in parts for name, values in named.items()} | {
        "baseline": kept.baseline
    }
    return pack(
        facts | {"intake": kept.intake.to_json(), "models": [description for description, _ in parts]},
        arrays,
        compress=True,
    )


def read_model(content: bytes) -> KeptModel:
    facts, arrays = unpack(content)
    intake, task = (
        Intake.from_json(facts["intake"]),
        TASKS[facts["kind"]](**facts["task"] | {"classes": tuple(facts["task"]["classes"])}),
    )
    model, *refits = (
        restore_model(description, arrays, str(number), intake.schema, task)
        for number, description in enumerate(facts["models"])
    )
    return KeptModel(
        title=facts["title"],
        target=facts["target"],
        model=model,
        intake=intake,
        baseline=arrays["baseline"],
        training=np.empty((0, len(intake.schema))),
        development=Development(**facts["development"]),
        refits=tuple(refits),
        track_record=TrackRecord.from_json(facts["track_record"]),
        smallest_leaf=facts["smallest_leaf"],
    )


def stored_horizons(manifest: Mapping[str, Any]) -> list[str]:
    """The run's data sets, if they are one table at several horizons. The latest comes last."""
    earlier = {
        entry["dataset"]: entry.get("n_earlier_horizons") for entry in manifest.get("stored_models") or ()
    }
    return list(earlier) if len(earlier) > 1 and list(earlier.values()) == list(range(len(earlier))) else []


def stored_landmarks(manifest: Mapping[str, Any], file: str) -> dict[float, Mapping[str, Any]]:
    """The manifest's entries for the model in this file, by landmark. They differ only in their test results."""
    entries = manifest["stored_models"]
    stored = next(entry for entry in entries if entry["file"] == file)
    return {
        entry["landmark"]: entry
        for entry in entries
        if "stack" in entry and (entry["stack"], entry["model"]) == (stored.get("stack"), stored["model"])
    }


def stored_file(manifest: Mapping[str, Any], name: str | None, dataset: str | None) -> str:
    """The file of a model, by default the recommended one."""
    entries = manifest.get("stored_models")
    if manifest["kind"] not in (RUN, SMALL_MODEL):
        raise InputError(
            f"This is a {manifest['kind']}, which holds no model. Use simplify, or run --save-model."
        )
    if entries is None:
        raise InputError("This run holds no model. Run the same command again with --save-model.")
    datasets = list(dict.fromkeys(entry["dataset"] for entry in entries))
    if dataset is None and len({entry.get("stack", entry["dataset"]) for entry in entries}) == 1:
        dataset = datasets[-1]  # one model serves all landmarks
    if dataset is None and len(datasets) > 1:
        raise InputError(f"The run has the data sets {listed(datasets)}. Choose one with --dataset.")
    check_choice("data set", dataset or datasets[0], datasets)
    files = {entry["model"]: entry["file"] for entry in entries if dataset in (None, entry["dataset"])}
    check_choice("model", name := name or manifest["recommended"][dataset or datasets[0]], files)
    if not files[name]:
        stored = listed(other for other, file in files.items() if file) or "none"
        raise InputError(
            f"The model {name!r} cannot be stored without running code. The run stored {stored}; name one with --model."
        )
    return str(files[name])
