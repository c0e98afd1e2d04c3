"""The files of equations in a folder: one for each regression model that is kept."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tabxai.core.patients import patients_by_level, patients_of
from tabxai.data.dataset import Dataset
from tabxai.models.equation.file import to_toml
from tabxai.models.equation.writing import development_of, equation_of, has_equation
from tabxai.models.model import Model
from tabxai.results.run import Run
from tabxai.scoring.status import Problem
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import training
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Trial, validate
from tabxai.study.validation.pieces import Piece

EQUATION_FILE = "equation.toml"


def kept_equations(output: StudyOutput, keys: Keys, executor: Executor) -> dict[tuple[str, str], str]:
    """By data set and model, the TOML equation of each regression, fitted on the development rows."""
    study, texts = output.study, {}
    if study.profile.text_as == "number":  # the equation would be about codes that no table holds
        return {}
    for cohort in (cohort for cohort in output.cohorts if not cohort.selected_from):
        data = cohort.dataset
        for name, learner in study.learners.items():
            if not learner.is_baseline or isinstance(output.predictions[cohort.name, name], Problem):
                continue
            title = (
                f"{learner.titles.get(data.task.kind, learner.title)} of {data.target_label or data.target}"
            )
            trial = Trial(training(study, keys, name), cohort.development, study.config.seed)
            assess = partial(_written, title, 0 if study.config.save_model else study.config.min_cell)
            for _, result in validate([trial], assess, executor):
                if not isinstance(result, Problem) and (text := result.piece[0]["text"]):
                    texts[cohort.name, name] = text
    return texts


def with_equations(run: Run, texts: Mapping[tuple[str, str], str]) -> Run:
    """`equation.toml` is that of the recommended model, or else of the first regression, on the last data set."""
    recommended = run.manifest["recommended"]
    last = next((dataset for dataset, _ in reversed(list(texts))), None)
    leading = min(
        (key for key in texts if key[0] == last), key=lambda key: key[1] != recommended[last], default=None
    )
    names = file_names(list(texts), leading, EQUATION_FILE)
    entries = [
        {"dataset": key[0], "model": key[1], "file": names[key], "text": text} for key, text in texts.items()
    ]
    return replace(run, manifest={**run.manifest, "equations": entries})


def file_names(
    models: list[tuple[str, str]], leading: tuple[str, str] | None, file: str
) -> dict[tuple[str, str], str]:
    """File names by data set and model. The leading model gets `file`; the others add their model and data set to it."""
    (stem, suffix), names, taken = file.split("."), {}, set[str]()
    for dataset, model in models:
        name = re.sub(r"[^\w.]+", "-", model if dataset == models[-1][0] else f"{model} {dataset}").strip(
            "-."
        )[:80]
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names[dataset, model] = file if (dataset, model) == leading else f"{stem}-{name}.{suffix}"
    return names


def _written(title: str, fewest: int, model: Model, trial: Trial) -> Piece:
    data = trial.split.dataset.take(trial.split.train)
    if not has_equation(model) or model.design is None or _names_few(data, model, fewest):
        return {"text": ""}, {}
    outcome = data.task.constant_outputs(data.y)[-1]
    development = development_of(data.schema, data.X, np.unique(model.design.sources), outcome)
    return {"text": to_toml(equation_of(model, title, data.X, development))}, {}


def _names_few(data: Dataset, model: Model, fewest: int) -> bool:
    """Whether the equation would name a level that --min-cell withholds."""
    assert model.design is not None
    patients = patients_of(data.groups, len(data.y))
    for feature in np.unique(model.design.sources[data.schema.is_category[model.design.sources]]):
        is_known, n_levels = ~np.isnan(data.X[:, feature]), len(data.schema.columns[feature].categories)
        if (
            patients_by_level(data.X[is_known, feature], patients[is_known], n_levels).min(initial=fewest)
            < fewest
        ):
            return True
    return False
