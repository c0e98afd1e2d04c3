"""A hash of each input that decides a run's numbers, under the name by which the user knows it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.containers import as_pandas, in_container
from tabxai.core.hashing import ChangeTracker, digest
from tabxai.core.options import options_of
from tabxai.data.dataset import Dataset
from tabxai.explainers.base import Explainer
from tabxai.models.adapters.owner import CHECKED_ROWS, check_view
from tabxai.models.learners.registry import MODELS
from tabxai.models.model import Model
from tabxai.study.config.explainers import NamedExplainer
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.given.own import OwnModel
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.split import DataSplit

_LOOKED_AT_ROWS = 64
# Extra keys beside an explainer's options: for its class, function or stored values, and for its attributes.
CODE, STATE = "(code)", "(state)"


@dataclass(frozen=True)
class Inputs:
    """Hashes of a run's inputs. File paths and display options do not count."""

    data: dict[str, str]  # by data set
    settings: dict[str, str]  # by option, except models, explainers and metrics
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
            settings={name: digest(value) for name, value in {**settings, **study.preset_settings}.items()},
            models={name: _of_model(name, study, cohorts, tracker) for name in config.models},
            explainers={
                explainer.key: _of_explainer(explainer, cohorts[0], tracker) for explainer in study.explainers
            },
            metrics={
                name: tracker.digest([vars(metric) for metric in study.metrics if metric.name == name])
                for name in config.metrics
            },
        )


def fingerprint(
    inputs: Inputs, study: Study, cohorts: list[Cohort], installed: Mapping[str, str]
) -> dict[str, str]:
    """Hashes of a run's inputs and versions. Two runs with the same fingerprint have the same results."""
    return {
        "data": digest(inputs.data, [_origins(cohort.dataset) for cohort in cohorts]),
        "settings": digest(inputs.settings, inputs.explainers, inputs.metrics, study.named),
        "model": digest(inputs.models),
        "versions": digest(installed),
    }


def _origins(data: Dataset) -> list[Any]:
    """The properties of a data set that change the wording of the results, but no number."""
    return [
        data.row_labels.to_numpy(),
        data.row_lines,
        data.identifiers,
        data.target_label,
        data.target_unit,
        data.units,
        data.notes,
    ]


def data_hash(data: Dataset) -> str:
    return digest(
        data.digest,
        data.row_numbers,
        data.times,
        data.is_test,
        data.subgroups,
        *([data.sites, data.site_names] if data.site_names else []),
        *([data.landmarks.recording] if data.landmarks else []),
    )


def _of_model(name: str, study: Study, cohorts: list[Cohort], tracker: ChangeTracker) -> str:
    """Hash a model. A fitted one is hashed by its predictions, rounded since threads may change the last bits."""
    given, recipe = study.given.get(name), study.learners[name].recipe
    if given is None and recipe is not None:
        return digest(recipe)
    if given is None:
        return "" if MODELS.is_built_in(name) else tracker.digest(MODELS.load(name))
    seen = []
    for split in (cohort.splits[0] for cohort in cohorts):
        model = given.model(split.dataset.take(split.train))
        if isinstance(given, OwnModel) and not given.others:
            _check_view(given.estimator, model, split)
        tried = (split.X_test, split.X_train[:_LOOKED_AT_ROWS])
        seen.append([vars(model.task), [model.predict_own(rows).astype(np.float32) for rows in tried]])
    return digest(seen, recipe)


def _check_view(own_model: Any, model: Model, split: DataSplit) -> None:
    """The model must answer alike for our encoded rows and for the user's own table."""
    if split.dataset.table is None:
        return
    table = split.dataset.table.iloc[split.test[:CHECKED_ROWS]][
        [column.key for column in split.schema.columns]
    ]
    rows = split.X_test[: len(table)]
    # An infinity or the like was taken for missing, with a note.
    is_same = (np.isnan(rows) == table.isna().to_numpy()).all(axis=1)
    if is_same.any():
        check_view(own_model, model, in_container(table[is_same], split.schema.container), rows[is_same])


def _of_explainer(explainer: NamedExplainer, cohort: Cohort, tracker: ChangeTracker) -> dict[str, str]:
    given = explainer.given
    if isinstance(given, Explainer):
        options = given._options()
        option_hashes = {name: tracker.digest(value) for name, value in options.items()}
        # A user's explainer may keep its options under other names. A fitted one also holds its model.
        state = None if explainer.is_built_in or hasattr(given, "context") else vars(given)
        return {CODE: digest(given.name, type(given)), STATE: tracker.digest(state), **option_hashes}
    if explainer.is_stored:
        return {CODE: digest(explainer.name, _attributions(given))}
    code = tracker.digest(given)
    try:  # its answers for two rows reveal changes in the code that it calls
        answers = _attributions(given(cohort.dataset.schema.decode(cohort.dataset.X[cohort.tested[:2]])))
    except Exception:  # the run itself reports it, as that explainer's failure
        answers = None
    return {CODE: digest(explainer.name, code, answers)}


def _attributions(given: Any) -> Any:
    """The parts of attributions to hash. A `shap.Explanation` also holds its run time, which must not count."""
    if isinstance(given := as_pandas(given), pd.DataFrame):
        return [list(given.columns), given.to_numpy()]
    parts = ("values", "base_values", "feature_names", "base", "features", "class_index", "unit")
    return [getattr(given, part, None) for part in parts] if hasattr(given, "values") else given
