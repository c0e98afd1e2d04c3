"""Explanations and other arrays as .npz bytes, with JSON for the rest. Reading runs no code."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import check_choice
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.base import Explanation
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.explanations.examples import Examples
from tabxai.core.explanations.rules import Rules
from tabxai.core.schema import Schema, plain

_FACTS = "facts.json"
_KINDS: dict[str, Any] = {kind.kind: kind for kind in (Attributions, Counterfactuals, Examples, Rules)}


def pack(facts: Mapping[str, Any], arrays: Mapping[str, Array], *, compress: bool = False) -> bytes:
    stream = io.BytesIO()
    text = np.frombuffer(json.dumps(facts, default=plain).encode(), dtype=np.uint8)
    save: Any = np.savez_compressed if compress else np.savez
    save(stream, allow_pickle=False, **arrays, **{_FACTS: text})
    return stream.getvalue()


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = {name: archive[name] for name in archive.files}
    return json.loads(arrays.pop(_FACTS).tobytes()), arrays


def flatten_passes(passes: Mapping[str, Explanation]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Several explanations as facts and named arrays. Their schema is left to the caller."""
    facts: dict[str, Any] = {}
    arrays: dict[str, Array] = {}
    for name, explanation in passes.items():
        array_fields = explanation._arrays()
        rest = [
            entry.name
            for entry in fields(explanation)
            if entry.name not in (*array_fields, "schema", "row_labels")
        ]
        facts[name] = {
            "kind": explanation.kind,
            "fields": {field: getattr(explanation, field) for field in rest},
            "row_labels": flat_labels(explanation.row_labels),
        }
        arrays |= {f"{name}/{field}": values for field, values in array_fields.items()}
    return facts, arrays


def restore_passes(
    facts: Mapping[str, Any], arrays: Mapping[str, Array], schema: Schema
) -> dict[str, Explanation]:
    passes = {}
    for name, described in facts.items():
        array_fields = {
            key.removeprefix(f"{name}/"): values
            for key, values in arrays.items()
            if key.startswith(f"{name}/")
        }
        rest = {field: as_tuples(value) for field, value in described["fields"].items()}
        check_choice("kind of explanation", described["kind"], _KINDS)
        labels = restored_labels(described.get("row_labels"))
        passes[name] = _KINDS[described["kind"]](schema=schema, row_labels=labels, **array_fields, **rest)
    return passes


def as_tuples(value: Any) -> Any:
    """JSON's lists back as the tuples that they were."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def flat_labels(labels: pd.Index | None) -> list[dict[str, Any]] | None:
    if labels is None:
        return None
    return [
        {
            "name": level.name,
            "dtype": str(level.dtype),
            "values": level.astype(object).where(level.notna(), None).tolist(),
        }
        for level in map(labels.get_level_values, range(labels.nlevels))
    ]


def restored_labels(flat: list[dict[str, Any]] | None) -> pd.Index | None:
    if flat is None:
        return None
    levels = [pd.Index(level["values"], dtype=object, name=as_tuples(level["name"])) for level in flat]
    for at, level in enumerate(flat):
        with suppress(TypeError, ValueError):  # a type that cannot be made from its text stays text
            levels[at] = levels[at].astype(level["dtype"])
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
