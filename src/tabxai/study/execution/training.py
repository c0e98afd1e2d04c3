"""Getting each split's models, and keeping what later steps need of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.explanations.archive import as_tuples
from tabxai.core.task import Task
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.pieces import Piece
from tabxai.study.execution.progress import StepShare
from tabxai.study.execution.workers import in_threads
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.splits import DataSplit, adapted
from tabxai.tasks import task_for

_INNER_FOLDS = 3
_OWN_DECISIONS = (
    "Your model keeps its own decision threshold of 0.5, although one class is rare. "
    "Use --decision-threshold to change it."
)

Request = tuple[DataSplit, FitKey]


class StaleFitError(InputError):
    """A model that was trained again differs from the one that the kept work is about."""


@dataclass(frozen=True, eq=False)
class Fit:
    """What is kept of a model. The model itself is not stored, since that would take a pickle."""

    task: Task
    family: str
    untrained: bool
    notes: tuple[str, ...]
    train_outputs: Array
    test_outputs: Array

    def outcomes(self, split: DataSplit, positions: Array) -> Array:
        """The true outcomes of rows of the data set, in the model's order of the classes."""
        return self.task.recode(split.dataset.y[positions], split.dataset.task)

    def to_piece(self) -> Piece:
        facts = {
            "task": vars(self.task),
            "family": self.family,
            "untrained": self.untrained,
            "notes": self.notes,
        }
        return facts, {"train_outputs": self.train_outputs, "test_outputs": self.test_outputs}

    @classmethod
    def from_piece(cls, piece: Piece, like: Task) -> "Fit":
        facts, arrays = piece
        labels = {str(label): label for label in like.classes}  # JSON cannot hold every type of label
        classes = tuple(labels.get(str(label), label) for label in facts["task"]["classes"])
        task = (like.changed if like.is_censored else task_for)(**{**facts["task"], "classes": classes})
        return cls(task, facts["family"], facts["untrained"], as_tuples(facts["notes"]), **arrays)


class Trainer:
    """Trains a model only if its fit is not in the store, or if work is left that needs the model itself."""

    def __init__(self, study: Study, executor: Executor) -> None:
        self._study, self._executor = study, executor
        self._models: dict[FitKey, Model] = {}
        self.fits: dict[FitKey, Fit | Problem] = {}

    def fit_all(self, requests: list[Request]) -> None:
        store, keys = self._executor.store, self._executor.keys
        for split, key in requests:
            if (piece := store.get(keys.fit(split, key))) is not None:
                self.fits[key] = Fit.from_piece(piece, split.dataset.task)
        for (split, key), made in self._make_all([found for found in requests if found[1] not in self.fits]):
            if isinstance(made, Problem):
                self.fits[key] = made
            else:
                self._models[key], self.fits[key] = made
                store.put(keys.fit(split, key), made[1].to_piece())

    def take_models(self, requests: list[Request]) -> dict[FitKey, Model]:
        """The models of fits that succeeded. The trainer lets go of all that it holds."""
        models = {key: self._models[key] for _, key in requests if key in self._models}
        self._models.clear()
        for (_, key), made in self._make_all([found for found in requests if found[1] not in models]):
            stored = self.fits[key]
            assert isinstance(stored, Fit)
            if isinstance(made, Problem):
                raise InputError(
                    f"The model {key.model!r} could not be trained again to go on with the run: {made.note}"
                )
            if made[1].task != stored.task or not np.array_equal(made[1].test_outputs, stored.test_outputs):
                raise StaleFitError(
                    f"The model {key.model!r} now predicts otherwise than when this run began, so the stored work "
                    "cannot be used. Start afresh with --overwrite."
                )
            models[key] = made[0]
        return models

    def _make_all(self, requests: list[Request]) -> Iterator[tuple[Request, tuple[Model, Fit] | Problem]]:
        is_own, progress = self._study.config.model is not None, self._executor.progress
        step = "Checking the model" if is_own else "Training models"
        costs = {request: self._study.learners[request[1].model].cost for request in requests}
        calls = {}
        for request in sorted(costs, key=lambda request: -costs[request]):
            progress.add(step, costs[request])
            calls[request] = partial(self.make, *request, StepShare(progress, step, costs[request]))
        return in_threads(calls, self._executor.n_jobs)

    def make(
        self, split: DataSplit, key: FitKey, report: Callable[[float], None]
    ) -> tuple[Model, Fit] | Problem:
        own_model = self._study.config.model
        report(0.0)
        try:
            if own_model is None:
                model = self.train_on(
                    split, key, np.arange(len(split.train)), lambda share: report(0.95 * share)
                )
            else:
                model = adapted(own_model, split)
            train_outputs = model.predict(split.X_train)
            model = self._with_threshold(model, split, key, train_outputs)
            test_outputs = model.predict_own(split.X_test)
            return model, Fit(
                model.task, model.family, model.untrained, model.notes, train_outputs, test_outputs
            )
        except Exception as error:
            if own_model is not None and isinstance(error, InputError):
                raise  # the user's one model is their input: nothing else could run
            return Problem.of(error)
        finally:
            report(1.0)

    def train_on(
        self, split: DataSplit, key: FitKey, rows: Array, report: Callable[[float], None] | None = None
    ) -> Model:
        return train(
            key.model,
            split.schema,
            split.X_train[rows],
            split.dataset.y[split.train[rows]],
            split.dataset.task,
            groups=None if split.dataset.groups is None else split.dataset.groups[split.train[rows]],
            seed=key.seed(self._study.config.seed),
            options=self._study.profile.training,
            n_jobs=self._executor.n_jobs,
            progress=report,
            chosen=self._study.learners[key.model],
        )

    def _with_threshold(self, model: Model, split: DataSplit, key: FitKey, train_outputs: Array) -> Model:
        rule, task, data = split.threshold, model.task, split.dataset
        if not task.has_threshold:
            return model
        is_own = self._study.config.model is not None
        if model.has_own_threshold and not rule.is_explicit:
            return replace(model, notes=(*model.notes, "The decision threshold is the model's own."))
        if self._study.learners[key.model].fit is None and not rule.is_explicit:
            # Its owner may have weighted the classes, and then the prevalence would be a useless threshold.
            return (
                replace(model, notes=(*model.notes, _OWN_DECISIONS)) if rule.kind == "prevalence" else model
            )
        task = rule.apply(
            task,
            task.weighted(task.recode(data.y[split.train], data.task)),
            lambda: train_outputs[:, task.positive] if is_own else self._out_of_fold(split, key),
        )
        note = rule.why
        if rule.kind == "sensitivity":
            note += (
                " Your model is not refitted, so if it has seen those rows, it will find fewer of the test rows."
                if is_own
                else f" Those are predicted out of fold, in {_INNER_FOLDS} folds."
            )
        return replace(model, task=task, notes=(*model.notes, note) if note else model.notes)

    def _out_of_fold(self, split: DataSplit, key: FitKey) -> Array:
        """A forest knows its own training rows by heart, so their plain risks would set a useless threshold."""
        data, rows = split.dataset, split.train
        groups = rows if data.groups is None else data.groups[rows]
        labels = data.task.weighted(data.y[rows]).y
        if np.bincount(labels).min() < _INNER_FOLDS:
            raise InputError(
                f"A threshold by sensitivity needs {_INNER_FOLDS} training rows of each class. Give a number."
            )
        folds = StratifiedGroupKFold(_INNER_FOLDS, shuffle=True, random_state=self._study.config.seed)
        risks = np.empty(len(rows))
        for inner, outer in folds.split(rows, labels, groups):
            model = self.train_on(split, key, inner)
            risks[outer] = model.predict_own(split.X_train[outer])[:, data.task.positive]
        return risks
