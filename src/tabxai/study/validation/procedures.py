"""The procedures of a run: training a learner, taking a user's fitted model, and setting a threshold."""

from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.dataset import Dataset
from tabxai.data.resampling import InnerFolds
from tabxai.models.learners.base import Learner, TrainingOptions
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.config.thresholds import ThresholdRule
from tabxai.study.given.base import Given
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Fitting, Procedure, Trial, held_out_outputs, validate
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Binary

_INNER_FOLDS = 3
_OWN_DECISIONS = (
    "Your model keeps its own decision threshold of 0.5, although one class is rare. "
    "Use --decision-threshold to change it."
)


@dataclass(frozen=True, eq=False)
class Training:
    """One of our learners, a plug-in, or a clone of a user's recipe."""

    name: str
    learner: Learner
    options: TrainingOptions
    key: PieceKey
    is_refit: bool = False  # then a recipe gets our seed even if the user set one

    @property
    def cost(self) -> int:
        return self.learner.cost

    def fit(self, data: Dataset, fitting: Fitting) -> Model:
        return train(
            self.name,
            data.schema,
            data.X,
            data.y,
            data.task,
            groups=data.groups,
            seed=fitting.seed,
            options=self.options,
            n_jobs=fitting.n_jobs,
            progress=fitting.progress,
            chosen=self.learner,
            is_refit=self.is_refit,
        )


@dataclass(frozen=True, eq=False)
class AlreadyFitted:
    """A model that is given. It learns nothing."""

    given: Given
    key: PieceKey
    cost: int = 1

    def fit(self, data: Dataset, fitting: Fitting) -> Model:
        return self.given.model(data)


@dataclass(frozen=True, eq=False)
class WithThreshold:
    """Another procedure, whose model then gets its decision threshold from the same rows."""

    inner: Procedure
    rule: ThresholdRule
    is_users: bool = False  # a user's model or recipe, which decides in its own way unless a rule was given

    @property
    def key(self) -> PieceKey:
        return self.inner.key.then(vars(self.rule))

    @property
    def cost(self) -> int:
        return self.inner.cost

    def fit(self, data: Dataset, fitting: Fitting) -> Model:
        model, rule = self.inner.fit(data, fitting), self.rule
        task, is_fitted = model.task, isinstance(self.inner, AlreadyFitted)
        if not isinstance(task, Binary):
            return model
        if model.has_own_threshold and not rule.is_explicit:
            return replace(model, notes=(*model.notes, "The decision threshold is the model's own."))
        if self.is_users and not rule.is_explicit:
            # Its owner may have weighted the classes, and then the prevalence would be a useless threshold.
            is_noted = rule.kind == "prevalence" and not model.decides_otherwise
            return replace(model, notes=(*model.notes, _OWN_DECISIONS)) if is_noted else model
        decided = rule.apply(
            task,
            task.weighted(task.recode(data.y, data.task)),
            lambda: (model.predict(data.X) if is_fitted else self._out_of_fold(data, fitting))[
                :, task.positive
            ],
        )
        note = rule.why
        if rule.kind == "sensitivity":
            note += (
                " Your model is not refitted, so if it has seen those rows, it will find fewer of the test rows."
                if is_fitted
                else f" Those are predicted out of fold, in {_INNER_FOLDS} folds."
            )
        return replace(model, task=decided, notes=(*model.notes, note) if note else model.notes)

    def _out_of_fold(self, data: Dataset, fitting: Fitting) -> Array:
        """Out-of-fold outputs for the training rows. A forest memorises its rows, so in-sample risks would mislead."""
        folds = InnerFolds(_INNER_FOLDS, fitting.seed).split(data, [])
        is_rare = np.bincount(data.task.weighted(data.y).y).min() < _INNER_FOLDS
        if is_rare or sum(len(fold.test) for fold in folds) < len(data.y):
            raise InputError(
                f"A threshold by sensitivity needs {_INNER_FOLDS} training patients of each class. Give a number."
            )
        trials = [Trial(self.inner, DataSplit(data.name, data, **vars(fold)), fitting.seed) for fold in folds]
        outputs = np.empty((len(data.y), 2))
        for trial, result in validate(trials, held_out_outputs, Executor()):
            if isinstance(result, Problem):
                raise InputError(result.note)
            outputs[trial.split.test] = result.piece[1]["outputs"]
        return outputs
