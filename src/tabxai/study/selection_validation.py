"""What a selection is worth on held-out rows: beside its rivals, and to other models."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.hashing import digest
from tabxai.data.dataset import Dataset
from tabxai.scoring.status import required
from tabxai.selection.held_out import Answers, HeldOut, answers_of, bootstrap_weights, performance_tables
from tabxai.selection.methods import OURS, FittedMethod, fit_methods, scorer_on
from tabxai.selection.plan import Plan
from tabxai.stats.folds import units_of
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import training
from tabxai.study.selection import sample_and_plan
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Fitting, Trial, held_out_outputs, validate
from tabxai.study.validation.pieces import Piece, PieceKey
from tabxai.tasks import Classification, Survival


@dataclass(frozen=True, eq=False)
class Searching:
    """OFEE and its rivals are one procedure, since their searches share the filters' rankings."""

    parameters: Mapping[str, Any]
    cost: int = 1

    @property
    def key(self) -> PieceKey:
        # A filter may be a plug-in.
        return PieceKey(digest("searching", self.parameters), is_users="filters" in self.parameters)

    def fit(self, data: Dataset, fitting: Fitting) -> tuple[Plan, dict[str, FittedMethod]]:
        sample, plan = sample_and_plan(data, self.parameters)
        return plan, dict(fit_methods(scorer_on(sample, np.arange(len(data.y)), plan)))


def held_out_methods(
    cohort: Cohort, parameters: Mapping[str, Any], seed: int, executor: Executor
) -> tuple[dict[str, pd.DataFrame], list[Array]]:
    """The tables of the methods' performance, and the features that OFEE chose in each split."""
    data = cohort.dataset
    y, weights = data.task.weighted(data.y).y, np.zeros(len(data.y))
    weights[cohort.tested] = data.task.weighted(data.y[cohort.tested]).weights
    trials = [Trial(Searching(parameters), split, seed) for split in cohort.splits]
    results = dict(
        validate(
            trials, partial(_answers, weights), executor, "Repeating the selection without the test rows"
        )
    )
    splits = []
    for trial in trials:
        sizes, arrays = required(results[trial]).piece
        rows = trial.split.test[weights[trial.split.test] > 0]
        answers = {
            name: Answers(
                arrays[f"{index} features"], size, arrays[f"{index} predicted"], arrays[f"{index} scores"]
            )
            for index, (name, size) in enumerate(sizes.items())
        }
        splits.append(HeldOut(y[rows], cohort.clusters[rows], answers))
    has_accuracy = isinstance(data.task, Classification) and not isinstance(data.task, Survival)
    tables = performance_tables(splits, sample_and_plan(data, parameters)[1], has_accuracy=has_accuracy)
    return tables, [split.answers[OURS].features for split in splits]


def _answers(weights: Array, searched: tuple[Plan, dict[str, FittedMethod]], trial: Trial) -> Piece:
    (plan, methods), split, data = searched, trial.split, trial.split.dataset
    rows, units = split.test[weights[split.test] > 0], units_of(len(data.y), data.groups)
    drawn = bootstrap_weights(units.max() + 1, plan.seed)[:, units[rows]] * weights[rows]
    y, constant = data.task.weighted(data.y).y[rows], data.task.constant_outputs(data.y[split.train])
    answers = [answers_of(method, plan, data.X[rows], y, drawn, constant) for method in methods.values()]
    return {name: int(method.size) for name, method in methods.items()}, {
        f"{index} {part}": getattr(answer, part)
        for index, answer in enumerate(answers)
        for part in ("features", "predicted", "scores")
    }


def selection_costs(output: StudyOutput, sets: list[Array], keys: Keys, executor: Executor) -> pd.DataFrame:
    """Each model's performance with all features and with each split's chosen ones."""
    study, (cohort,) = output.study, output.cohorts
    task, selected = (
        cohort.dataset.task,
        cohort.with_features("ofee", dict(zip(cohort.splits, sets, strict=True))),
    )
    measure, lines = task.discrimination, []
    for model, learner in study.learners.items():
        trials = [
            Trial(training(study, keys, model), split, study.config.seed)
            for split, features in zip(selected.splits, sets, strict=True)
            if len(features)
        ]
        outputs = {
            trial.split: required(result).piece[1]["outputs"]
            for trial, result in validate(trials, held_out_outputs, executor, "Trying the chosen features")
        }
        with_all = required(output.predictions[cohort.name, model])
        with_selected = with_all.with_outputs(
            [
                outputs.get(
                    split, np.tile(task.constant_outputs(cohort.dataset.y[split.train]), (len(split.test), 1))
                )
                for split in selected.splits
            ]
        )
        values = with_all.values[measure.name], with_selected.values[measure.name]
        lines.append(
            (
                learner.titles.get(task.kind, learner.title),
                measure.title,
                *values,
                *with_selected.gain_over(with_all, measure.name),
            )
        )
    return pd.DataFrame(
        lines, columns=["model", "measure", "all_features", "selected", "difference", "ci_low", "ci_high"]
    )
