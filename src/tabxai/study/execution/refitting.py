"""Refitting the leading models on halves of the development rows, and their quick rivals on two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.task import Task
from tabxai.explainers.hooks import Batch
from tabxai.models.model import Model
from tabxai.scoring.refit import Narrowed, Refit, judge
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.choosing import Choice
from tabxai.study.execution.selecting import select_on
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.halves import Halves
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import training
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.loop import Trial, validate
from tabxai.study.validation.pieces import Piece
from tabxai.study.validation.split import DataSplit, FitKey


@dataclass(frozen=True, eq=False)
class Refits:
    """The refits of one leading model on one data set. They follow the explained rows of all splits, in order."""

    cohort: Cohort
    halves: Halves
    own: list[Refit]
    rivals: dict[str, list[Refit]]  # on the first two halves

    def followed(self, split: DataSplit) -> slice:
        splits = self.cohort.explained_splits
        start = sum(len(other.explained) for other in splits[: splits.index(split)])
        return slice(start, start + len(split.explained))

    def is_unseen(self, split: DataSplit) -> Array:
        """explained rows × refits: whether the refit trained on no row of that patient."""
        patients, trained = self.cohort.clusters[split.positions], self.cohort.whole.clusters
        return np.column_stack(
            [~np.isin(patients, trained[half.train]) for half in (self.halves.stack or self.halves).halves]
        )

    def leaders_of(self, split: DataSplit, method: str) -> Array | None:
        """The metric input `refit_leaders` for a split; None unless all refits were explained by this method."""
        if not all(refit.method == method and refit.leaders.size for refit in self.own):
            return None
        leaders = np.stack([refit.leaders[self.followed(split)] for refit in self.own], axis=1)
        if split.kept is not None:
            # A feature that this split's selection dropped gets -2, which matches no other feature.
            schema = self.cohort.dataset.schema
            places, kept = np.full(len(schema.members), -2), schema.features_of(split.kept)
            places[kept] = np.arange(len(kept))
            leaders = np.where(leaders < 0, -1, places[leaders])
        return np.where(self.is_unseen(split)[:, :, None], leaders, np.nan)


def refit_all(
    study: Study,
    keys: Keys,
    cohorts: list[Cohort],
    choice: Choice,
    fits: dict[FitKey, Fit | Problem],
    executor: Executor,
) -> dict[tuple[str, str], Refits | Problem]:
    """The refits by data set and leading model."""
    results: dict[tuple[str, str], Refits | Problem] = {}
    halved = {}
    for cohort in cohorts if study.config.refits else ():
        try:
            halved[cohort] = Halves.of(cohort, study.config.refits, study.config.seed)
        except NotApplicableError as error:
            results |= {(cohort.name, model): Problem.of(error) for model in choice.leading(cohort)}
    for cohort, splits in _splits_of(halved, study, executor).items():
        leading, halves = choice.leading(cohort), halved[cohort]
        trained = [
            model
            for model in study.learners
            if all(
                isinstance(fits[split.fit_key(model)], Fit)
                for split in cohort.splits_for(study.learners[model])
            )
        ]
        counts = {model: 2 for model in trained if not study.learners[model].is_slow}
        counts |= {model: len(halves.halves) for model in leading if model in trained}
        followed = {model: _followed(cohort, model, fits) for model in leading if model in trained}
        by_model = _refitted(study, keys, splits, halves, counts, followed, executor)
        for model in followed:
            rivals = {
                name: refits[:2]
                for name, refits in by_model.items()
                if name != model and not isinstance(refits, Problem)
            }
            refits = by_model[model]
            results[cohort.name, model] = (
                refits if isinstance(refits, Problem) else Refits(cohort, halves, refits, rivals)
            )
    return results


def _followed(cohort: Cohort, model: str, fits: dict[FitKey, Fit | Problem]) -> Batch:
    """The explained rows, each with the class that the run explains."""
    data, classes = cohort.dataset, []
    for split in cohort.explained_splits:
        fit = fits[split.fit_key(model)]
        assert isinstance(fit, Fit)
        classes.append(
            _in_order_of(data.task, fit.task, fit.task.explained_classes(fit.test_outputs[split.explained]))
        )
    return Batch(
        data.X[np.concatenate([split.positions for split in cohort.explained_splits])],
        np.concatenate(classes),
    )


def _in_order_of(task: Task, source: Task, classes: Array) -> Array:
    """Map class positions from `source` to `task`. A class that only a user's model knows maps to 0."""
    return np.array(
        [task.classes.index(label) if label in task.classes else 0 for label in source.classes] or [0]
    )[classes]


def half_splits(cohort: Cohort, halves: Halves) -> list[DataSplit]:
    data = cohort.whole.dataset
    return [
        cohort.share_of(DataSplit(cohort.name, data, half.train, half.test, replicate=replicate))
        for replicate, half in enumerate((halves.stack or halves).split(data, []), 1)
    ]


def refit_trials(study: Study, keys: Keys, model: str, splits: Sequence[DataSplit]) -> list[Trial]:
    procedure = training(study, keys, model, is_refit=True)
    return [Trial(procedure, split, split.fit_key(model).seed(study.config.seed)) for split in splits]


def _splits_of(
    halved: dict[Cohort, Halves], study: Study, executor: Executor
) -> dict[Cohort, list[DataSplit] | Problem]:
    """Each cohort's half splits. Where features are selected, the selection is repeated on each half."""
    plain = {cohort: half_splits(cohort, halves) for cohort, halves in halved.items()}
    selecting = {cohort: splits for cohort, splits in plain.items() if cohort.selected_from}
    selected = select_on(selecting, study, executor) if selecting else {}
    narrowed: dict[Cohort, list[DataSplit] | Problem] = {**plain}
    for cohort, splits in selecting.items():
        kept = all_or_problem(selected[split] for split in splits)
        narrowed[cohort] = (
            kept
            if isinstance(kept, Problem)
            else [replace(split, kept=features) for split, features in zip(splits, kept, strict=True)]
        )
    return narrowed


def _refitted(
    study: Study,
    keys: Keys,
    splits: list[DataSplit] | Problem,
    halves: Halves,
    counts: dict[str, int],
    followed: dict[str, Batch],
    executor: Executor,
) -> dict[str, list[Refit] | Problem]:
    if isinstance(splits, Problem):
        return dict.fromkeys(counts, splits)
    trials = {model: refit_trials(study, keys, model, splits[:count]) for model, count in counts.items()}
    by_trial: dict[Trial, Refit | Problem] = {}
    rivals = [model for model in counts if model not in followed]
    for models, patients in [*(([model], batch) for model, batch in followed.items()), (rivals, None)]:
        assess = partial(_judged, halves.groups, patients)
        model_trials = [trial for model in models for trial in trials[model]]
        for trial, result in validate(model_trials, assess, executor, "Refitting", on_workers=True):
            by_trial[trial] = (
                result
                if isinstance(result, Problem)
                else Refit(method=result.piece[0]["method"], **result.piece[1])
            )
    return {
        model: all_or_problem(by_trial[trial] for trial in model_trials)
        for model, model_trials in trials.items()
    }


def _judged(groups: FeatureAxis, followed: Batch | None, model: Model, trial: Trial) -> Piece:
    split, data = trial.split, trial.split.dataset
    narrowed = Narrowed(model, np.arange(len(data.schema)) if split.kept is None else split.kept, data.schema)
    refit = judge(
        narrowed, data.X[split.train], data.X[split.test], data.y[split.test], groups, followed, trial.seed
    )
    return {"method": refit.method}, refit.arrays()
