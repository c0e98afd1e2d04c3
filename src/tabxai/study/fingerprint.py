"""Hashes of all that decides a run's numbers. Stored work is reused only under the same ones."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.schema import plain
from tabxai.explainers.base import Explainer
from tabxai.models.learners.registry import MODELS
from tabxai.study.fitting import adapted
from tabxai.study.lineup import Entrant
from tabxai.study.parts import Cohort
from tabxai.study.provenance import data_hash, hash_of, settings_record, versions
from tabxai.study.settings import Settings

_LOOKED_AT_ROWS = 64
_DEEPEST = 4
_FIXED = (str, int, float, tuple, frozenset, np.generic, np.ndarray)


def fingerprint(settings: Settings, cohorts: list[Cohort]) -> dict[str, str]:
    """Where a file lies, and how many rows are shown, do not count."""
    names = [source.name for source in settings.sources]
    record = settings_record(settings) | {"datasets": names, "show_rows": None}
    code = [_of_entrant(entrant, cohorts[0]) for entrant in settings.entrants]
    code += [_identity(vars(metric)) for metric in settings.metrics if not _is_ours(metric.compute)]
    if settings.own_model is None:
        code += [_identity(MODELS.load(name)) for name in settings.models if not MODELS.is_built_in(name)]
    return {
        "data": hash_of([data_hash(cohort.dataset) for cohort in cohorts]),
        "settings": hash_of([record, settings.threshold.is_explicit, code]),
        "model": _of_own_model(settings, cohorts),
        "versions": hash_of(versions()),
    }


def _is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("tabxai.")


def _identity(value: Any, depth: int = 0) -> Any:
    """A user's value or code in a form that is the same in the next process, as far as that can be had."""
    inner = partial(_identity, depth=depth + 1)
    if value is None or isinstance(value, str | int | float | np.generic):
        return None if value is None else plain(value)
    if depth > _DEEPEST or _is_ours(value):
        return type(value).__name__
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return hashlib.sha256(json.dumps(np.asarray(value).tolist(), default=str).encode()).hexdigest()
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(str(inner(item)) for item in value)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        # Lists and dictionaries that it reaches are left out: they are often its own logs and caches.
        found = inspect.getclosurevars(value)
        reached = {
            name: item
            for name, item in {**found.globals, **found.nonlocals}.items()
            if isinstance(item, _FIXED) or inspect.isfunction(item)
        }
        return [_source_of(value), inner([value.__defaults__, value.__kwdefaults__]), inner(reached)]
    return _source_of(value if isinstance(value, type) else type(value))


def _source_of(thing: Any) -> str:
    try:
        return inspect.getsource(thing)
    except (OSError, TypeError):  # typed at a prompt
        code = getattr(thing, "__code__", None)
        if code is None:
            methods = vars(thing).values() if isinstance(thing, type) else ()
            return "".join(
                [getattr(thing, "__qualname__", ""), *map(_source_of, filter(inspect.isfunction, methods))]
            )
        constants = [item for item in code.co_consts if isinstance(item, str | int | float)]
        return f"{code.co_code.hex()}{code.co_names}{constants}"


def _of_entrant(entrant: Entrant, cohort: Cohort) -> Any:
    """A function is also known by what it says of two rows, which shows what it calls."""
    given = entrant.given
    if isinstance(given, Explainer):
        return [given.name, _identity(type(given)), _identity(given._options())]
    if entrant.is_stored:
        return _of_attributions(given)
    part = cohort.parts[0]
    try:
        return [_source_of(given), _of_attributions(given(part.schema.decode(part.X_test[:2])))]
    except Exception:  # the run itself reports it, as that cell's failure
        return _source_of(given)


def _of_attributions(attributions: Any) -> str:
    names = list(attributions.columns) if isinstance(attributions, pd.DataFrame) else []
    sides = [getattr(attributions, "values", attributions), getattr(attributions, "base_values", None)]
    try:
        return hash_of(names, *(side for side in sides if side is not None))
    except (TypeError, ValueError):  # not numbers: refused with a clear message when it is used
        return ""


def _of_own_model(settings: Settings, cohorts: list[Cohort]) -> str:
    """It is known by what it predicts, rounded since threads may change the last bits."""
    if settings.own_model is None:
        return ""
    facts, outputs = [], []
    for part in (cohort.parts[0] for cohort in cohorts):
        model = adapted(settings.own_model, part)
        facts.append(vars(model.task))
        outputs += [
            model.predict_own(rows).astype(np.float32)
            for rows in (part.X_test, part.X_train[:_LOOKED_AT_ROWS])
        ]
    return hash_of(facts, *outputs)
