"""A hash of each input that decides a run's numbers, under the name by which the user knows it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.containers import as_pandas
from tabxai.core.hashing import ChangeTracker, digest
from tabxai.core.options import options_of
from tabxai.core.schema import plain
from tabxai.data.dataset import Dataset
from tabxai.explainers.base import Explainer
from tabxai.models.learners.registry import MODELS
from tabxai.study.config.explainers import NamedExplainer
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.plan.splits import Cohort, DataSplit, adapted

_LOOKED_AT_ROWS = 64
# Beside an explainer's options stand its class, function or stored values, and all that the instance holds.
CODE, STATE = "(code)", "(state)"


@dataclass(frozen=True)
class Inputs:
    """Where a file lies, and how many rows are shown, do not count."""

    data: dict[str, str]  # by data set
    settings: dict[str, str]  # by option, but for the three that follow
    models: dict[str, str]
    explainers: dict[str, dict[str, str]]  # by key and option
    metrics: dict[str, str]

    @classmethod
    def of(cls, study: Study, cohorts: list[Cohort], tracker: ChangeTracker) -> "Inputs":
        config = study.config
        settings = {
            name: getattr(config, name)
            for name, declared in options_of(StudyConfig).items()
            if declared.changes_results and name not in ("model", "explainers", "metrics")
        }
        settings["decision_threshold"] = config.decision_threshold, study.threshold.is_explicit
        return cls(
            data={
                cohort.name: digest(
                    data_hash(cohort.dataset), cohort.dataset.target, cohort.dataset.feature_groups
                )
                for cohort in cohorts
            },
            settings={name: digest(value) for name, value in settings.items()},
            models={name: _of_model(name, study, cohorts, tracker) for name in config.models},
            explainers={
                found.key: _of_explainer(found, cohorts[0].splits[0], tracker) for found in study.explainers
            },
            metrics={
                name: tracker.digest([vars(metric) for metric in study.metrics if metric.name == name])
                for name in config.metrics
            },
        )


def fingerprint(
    inputs: Inputs, study: Study, cohorts: list[Cohort], installed: Mapping[str, str]
) -> dict[str, str]:
    """Two runs with the same one have the same results."""
    return {
        "data": digest(inputs.data, [_origins(cohort.dataset) for cohort in cohorts]),
        "settings": digest(inputs.settings, inputs.explainers, inputs.metrics, study.named),
        "model": digest(inputs.models),
        "versions": digest(installed),
    }


def _origins(data: Dataset) -> list[Any]:
    return [data.row_labels.to_numpy(), data.row_lines, data.identifiers]


def data_hash(data: Dataset) -> str:
    """Of the rows as the models get them, so that it does not change with the file's format.

    Selection folders store it, so its form is fixed.
    """
    arrays = [data.X, data.y, data.row_numbers, data.groups, data.times, data.is_test]
    words = [
        data.schema.to_json(),
        list(data.task.classes),
        {key: list(rows) for key, rows in data.subgroups.items()},
    ]
    return _hash_of(words, *(array for array in arrays if array is not None))


def _hash_of(words: Any, *arrays: Any) -> str:
    digest = hashlib.sha256(json.dumps(words, sort_keys=True, default=plain).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype=np.float64).tobytes())
    return digest.hexdigest()


def _of_model(name: str, study: Study, cohorts: list[Cohort], tracker: ChangeTracker) -> str:
    """A user's model is known by what it predicts, rounded since threads may change the last bits."""
    own_model, recipe = study.config.model, study.learners[name].recipe
    if own_model is None and recipe is not None:
        return digest(recipe)
    if own_model is None:
        return "" if MODELS.is_built_in(name) else tracker.digest(MODELS.load(name))
    seen = []
    for split in (cohort.splits[0] for cohort in cohorts):
        model = adapted(own_model, split)
        tried = (split.X_test, split.X_train[:_LOOKED_AT_ROWS])
        seen.append([vars(model.task), [model.predict_own(rows).astype(np.float32) for rows in tried]])
    return digest(seen, recipe)


def _of_explainer(explainer: NamedExplainer, split: DataSplit, tracker: ChangeTracker) -> dict[str, str]:
    given = explainer.given
    if isinstance(given, Explainer):
        options = given._options()
        found = {name: tracker.digest(value) for name, value in options.items()}
        # A user's explainer may keep its options under other names. A fitted one also holds its model.
        state = None if explainer.is_built_in or hasattr(given, "context") else vars(given)
        return {CODE: digest(given.name, type(given)), STATE: tracker.digest(state), **found}
    if explainer.is_stored:
        return {CODE: digest(explainer.name, _attributions(given))}
    code = tracker.digest(given)
    try:  # its answers for two rows show what it calls
        answers = _attributions(given(split.schema.decode(split.X_test[:2])))
    except Exception:  # the run itself reports it, as that explainer's failure
        answers = None
    return {CODE: digest(explainer.name, code, answers)}


def _attributions(given: Any) -> Any:
    """The parts that are read. A `shap.Explanation` also holds the time that it took."""
    if isinstance(given := as_pandas(given), pd.DataFrame):
        return [list(given.columns), given.to_numpy()]
    parts = ("values", "base_values", "feature_names", "base", "features", "class_index", "unit")
    return [getattr(given, part, None) for part in parts] if hasattr(given, "values") else given
