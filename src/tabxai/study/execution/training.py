"""Fitting every model on every split, and getting a model back when later work needs it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tabxai.core.errors import InputError
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.loop import Trial, validate
from tabxai.study.validation.pieces import PieceKey, PieceStore
from tabxai.study.validation.split import FitKey


class StaleFitError(InputError):
    """A retrained model differs from the one that the stored work was computed for."""


class Trainer:
    """Trains a model only if its fit is not in the store, or if work is left that needs the model itself."""

    def __init__(self, trials: Mapping[FitKey, Trial], executor: Executor, step: str) -> None:
        self._trials, self._executor, self._step = trials, executor, step
        self._models: dict[FitKey, Model] = {}
        self.fits: dict[FitKey, Fit | Problem] = {}

    def key(self, key: FitKey) -> PieceKey:
        return self._trials[key].key(self._executor.root)

    def fit_all(self) -> None:
        for key, fit, model in self._validated(list(self._trials), self._executor):
            self.fits[key] = fit
            if model is not None:
                self._models[key] = model

    def take_models(self, keys: list[FitKey]) -> dict[FitKey, Model]:
        """Hand over the models of these successful fits, retraining any that are not held, and release all others."""
        models = {key: self._models[key] for key in keys if key in self._models}
        self._models.clear()
        afresh = replace(self._executor, store=PieceStore(None))
        for key, fit, model in self._validated([key for key in keys if key not in models], afresh):
            stored = self.fits[key]
            assert isinstance(stored, Fit)
            if isinstance(fit, Problem):
                raise InputError(
                    f"The model {key.model!r} could not be trained again to go on with the run: {fit.note}"
                )
            if fit.task != stored.task or not np.array_equal(fit.test_outputs, stored.test_outputs):
                raise StaleFitError(
                    f"The model {key.model!r} now predicts otherwise than when this run began, so the stored work "
                    "cannot be used. Start afresh with --overwrite."
                )
            assert model is not None
            models[key] = model
        return models

    def _validated(
        self, keys: list[FitKey], executor: Executor
    ) -> Iterator[tuple[FitKey, Fit | Problem, Model | None]]:
        key_of = {self._trials[key]: key for key in keys}
        for trial, result in validate(list(key_of), Fit.assess, executor, self._step):
            if isinstance(result, Problem):
                yield key_of[trial], result, None
            else:
                yield key_of[trial], Fit.from_piece(result.piece, trial.split.dataset.task), result.model
