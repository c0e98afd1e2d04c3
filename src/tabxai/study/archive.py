"""Explanations and other arrays as .npz bytes, with JSON for the rest. Reading runs no code."""

import importlib
import io
import json
import pkgutil
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from tabxai.core import explanations
from tabxai.core.arrays import Array
from tabxai.core.errors import check_choice
from tabxai.core.explanations.base import Explanation
from tabxai.core.schema import Schema, plain

_FACTS = "facts.json"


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
        own = explanation._arrays()
        rest = [entry.name for entry in fields(explanation) if entry.name not in (*own, "schema")]
        facts[name] = {
            "kind": explanation.kind,
            "fields": {field: getattr(explanation, field) for field in rest},
        }
        arrays |= {f"{name}/{field}": values for field, values in own.items()}
    return facts, arrays


def restore_passes(
    facts: Mapping[str, Any], arrays: Mapping[str, Array], schema: Schema
) -> dict[str, Explanation]:
    passes = {}
    for name, described in facts.items():
        own = {
            key.removeprefix(f"{name}/"): values
            for key, values in arrays.items()
            if key.startswith(f"{name}/")
        }
        rest = {field: as_tuples(value) for field, value in described["fields"].items()}
        passes[name] = _class_of(described["kind"])(schema=schema, **own, **rest)
    return passes


def as_tuples(value: Any) -> Any:
    """JSON's lists back as the tuples that they were."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def _class_of(kind: str) -> Any:
    """Each kind lives in the module of its name, so a new one needs no entry here."""
    check_choice(
        "kind of explanation", kind, [module.name for module in pkgutil.iter_modules(explanations.__path__)]
    )
    module = importlib.import_module(f"{explanations.__name__}.{kind}")
    return next(found for found in Explanation.__subclasses__() if found.__module__ == module.__name__)
