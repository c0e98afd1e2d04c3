"""Getting each split's models, and what later steps need of them."""

import threading
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.task import Task
from tabxai.models.adapters.adapt import adapt
from tabxai.models.learners.registry import learner
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.archive import as_tuples
from tabxai.study.parts import Part
from tabxai.study.progress import Progress
from tabxai.study.settings import OWN_MODEL, Settings
from tabxai.study.work import Piece, Work
from tabxai.study.workers import in_threads
from tabxai.tasks import task_for

_INNER_FOLDS = 3
_SLOWEST_FIRST = {"ebm": 20, "tabnet": 10, "gbc": 2}  # rough costs, which also weigh the progress bar


@dataclass(frozen=True, eq=False)
class Fit:
    """What is kept of a model. The model itself is not stored, since that would take a pickle."""

    task: Task
    family: str
    untrained: bool
    notes: tuple[str, ...]
    train_outputs: Array
    test_outputs: Array

    def outcomes(self, part: Part, positions: Array) -> Array:
        """The true outcomes of rows of the data set, in the model's order of the classes."""
        return _in_order_of(self.task, part, positions)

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
        task = task_for(**{**facts["task"], "classes": classes})
        return cls(task, facts["family"], facts["untrained"], as_tuples(facts["notes"]), **arrays)


class Workshop:
    """Fits each model once. After a restart it trains one again only if work on it is left."""

    def __init__(self, settings: Settings, work: Work, progress: Progress, n_jobs: int) -> None:
        self._settings, self._work, self._progress, self._n_jobs = settings, work, progress, n_jobs
        self._fits: dict[tuple[Any, ...], Fit | Problem] = {}
        self._models: dict[tuple[Any, ...], Model] = {}

    def fit(self, part: Part, name: str) -> Fit | Problem:
        return self._fits[*part.key, name]

    def fit_all(self, parts: list[Part]) -> None:
        missing = []
        for part in parts:
            for name in self._settings.models:
                if (piece := self._work.get(("fit", *part.key, name))) is not None:
                    self._fits[*part.key, name] = Fit.from_piece(piece, part.dataset.task)
                else:
                    missing.append((part, name))
        for (part, name), made in self._make_all(missing):
            if isinstance(made, Problem):
                self._fits[*part.key, name] = made
                continue
            self._models[*part.key, name], fit = made
            self._fits[*part.key, name] = fit
            self._work.put(("fit", *part.key, name), fit.to_piece())

    def models(self, wanted: list[tuple[Part, str]]) -> dict[tuple[Part, str], Model]:
        """The models, of fits that succeeded. The workshop lets go of all that it holds."""
        models = {
            (part, name): self._models[key]
            for part, name in wanted
            if (key := (*part.key, name)) in self._models
        }
        self._models.clear()
        for (part, name), made in self._make_all([job for job in wanted if job not in models]):
            stored = self.fit(part, name)
            assert isinstance(stored, Fit)
            if isinstance(made, Problem):
                raise InputError(
                    f"The model {name!r} could not be trained again to go on with the run: {made.note}"
                )
            if made[1].task != stored.task or not np.array_equal(made[1].test_outputs, stored.test_outputs):
                raise InputError(
                    f"The model {name!r} now predicts otherwise than when this run began, so the stored work "
                    "cannot be used. Start afresh with --overwrite."
                )
            models[part, name] = made[0]
        return models

    def _make_all(self, jobs: list[tuple[Part, str]]) -> Any:
        step = "Training models" if self._settings.own_model is None else "Checking the model"
        calls = {}
        for part, name in sorted(jobs, key=lambda job: -_SLOWEST_FIRST.get(job[1], 1)):
            cost = _SLOWEST_FIRST.get(name, 1)
            self._progress.add(step, cost)
            calls[part, name] = partial(self._make, part, name, _Share(self._progress, step, cost))
        return in_threads(calls, self._n_jobs)

    def _make(self, part: Part, name: str, report: "_Share") -> tuple[Model, Fit] | Problem:
        report(0.0)
        try:
            model = self._model(part, name, report)
            train_outputs = model.predict(part.X_train)
            model = self._with_threshold(model, part, train_outputs)
            return model, Fit(
                model.task,
                model.family,
                model.untrained,
                model.notes,
                train_outputs,
                model.predict_own(part.X_test),
            )
        except Exception as error:
            if self._settings.own_model is not None and isinstance(error, InputError):
                raise  # the user's one model is their input: nothing else could run
            return Problem.of(error)
        finally:
            report(1.0)

    def _model(self, part: Part, name: str, report: "_Share") -> Model:
        if self._settings.own_model is not None:
            return adapted(self._settings.own_model, part)
        learner(name).require()
        return self._train(part, name, np.arange(len(part.X_train)), lambda share: report(0.95 * share))

    def _train(self, part: Part, name: str, rows: Array, report: Any = None) -> Model:
        settings, data = self._settings, part.dataset
        X, y = part.X_train[rows], data.y[part.split.train[rows]]
        options = settings.profile.training
        return train(
            name,
            part.schema,
            X,
            y,
            data.task,
            seed=settings.seed,
            options=options,
            n_jobs=self._n_jobs,
            progress=report,
        )

    def _with_threshold(self, model: Model, part: Part, train_outputs: Array) -> Model:
        rule, task = part.threshold, model.task
        if task.kind != "binary":
            return model
        if model.has_own_threshold and not rule.is_explicit:
            return replace(model, notes=(*model.notes, "The decision threshold is the model's own."))
        is_positive = _in_order_of(task, part, part.split.train) == task.positive
        is_own = self._settings.own_model is not None
        task = rule.apply(
            task,
            is_positive,
            lambda: train_outputs[:, task.positive] if is_own else self._out_of_fold(part, model.name),
        )
        note = rule.why
        if rule.kind == "sensitivity":
            note += (
                " Your model is not refitted, so if it has seen those rows, it will find fewer of the test rows."
                if is_own
                else f" Those are predicted out of fold, in {_INNER_FOLDS} folds."
            )
        return replace(model, task=task, notes=(*model.notes, note) if note else model.notes)

    def _out_of_fold(self, part: Part, name: str) -> Array:
        """A forest knows its own training rows by heart, so their plain risks would set a useless threshold."""
        data, rows = part.dataset, part.split.train
        groups = rows if data.groups is None else data.groups[rows]
        if np.bincount(data.y[rows]).min() < _INNER_FOLDS:
            raise InputError(
                f"A threshold by sensitivity needs {_INNER_FOLDS} training rows of each class. Give a number."
            )
        folds = StratifiedGroupKFold(_INNER_FOLDS, shuffle=True, random_state=self._settings.seed)
        risks = np.empty(len(rows))
        for inner, outer in folds.split(rows, data.y[rows], groups):
            risks[outer] = self._train(part, name, inner).predict_own(part.X_train[outer])[
                :, data.task.positive
            ]
        return risks


def adapted(own_model: Any, part: Part) -> Model:
    data, y = part.dataset, part.dataset.y[part.split.train]
    return adapt(
        own_model, part.schema, part.X_train, name=OWN_MODEL, task=data.task, pooled=data.pooled, y=y
    )


class _Share:
    """Turns "this share is done", from any thread, into steps of the progress bar."""

    def __init__(self, progress: Progress, step: str, cost: int) -> None:
        self._progress, self._step, self._cost = progress, step, cost
        self._done = 0.0
        self._lock = threading.Lock()

    def __call__(self, share: float) -> None:
        share = round(share * 1024) / 1024  # so that the steps add up exactly
        with self._lock:
            gained, self._done = max(0.0, share - self._done), max(share, self._done)
        self._progress.advance(self._step, gained * self._cost)


def _in_order_of(task: Task, part: Part, positions: Array) -> Array:
    y = part.dataset.y[positions]
    return (
        np.array([task.classes.index(label) for label in part.dataset.task.classes])[y] if task.classes else y
    )
