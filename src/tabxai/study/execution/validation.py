"""The losses by which the focal model is chosen, cross-validated on the training rows."""

from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.data.splits import sample_rows
from tabxai.stats.folds import inner_folds
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.training import Request, Trainer
from tabxai.study.execution.workers import in_threads
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.splits import DataSplit

N_FOLDS = 3
MOST_ROWS = 5000

_STEP = "Choosing the model"
_FAILED = np.inf, np.inf


def validation_losses(
    study: Study, requests: list[Request], trainer: Trainer, executor: Executor
) -> dict[FitKey, tuple[float, float]]:
    """The two proper scores of each model. They are infinite if it cannot be trained on the folds."""
    losses, calls, held_rows = {}, {}, {}
    for split, key in requests:
        if (piece := executor.store.get(executor.keys.fit(split, key).then("validation"))) is not None:
            losses[key] = tuple(piece[0]["losses"])
            continue
        folds = _folds(split, study.config.seed)
        held_rows[split, key], losses[key] = [held for _, held in folds], _FAILED
        for fold, rows in enumerate(folds):
            calls[split, key, fold] = partial(_held_out, trainer, split, key, *rows)
            executor.progress.add(_STEP, 1)
            executor.progress.advance(_STEP)
    outputs: dict[Request, dict[int, Array | None]] = {request: {} for request in held_rows}
    for (split, key, fold), found in in_threads(calls, executor.n_jobs):
        own, held = outputs[split, key], held_rows[split, key]
        own[fold] = found
        if len(own) == len(held):
            parts = [part for at in sorted(own) if (part := own[at]) is not None]
            if len(parts) == len(held):
                y = split.dataset.y[split.train[np.concatenate(held)]]
                losses[key] = split.dataset.task.proper_losses(y, np.concatenate(parts))
            executor.store.put(
                executor.keys.fit(split, key).then("validation"), ({"losses": losses[key]}, {})
            )
        executor.progress.advance(_STEP, 1)
    return losses


def _folds(split: DataSplit, seed: int) -> list[tuple[Array, Array]]:
    """Positions among the training rows."""
    data = split.dataset
    rows = sample_rows(len(split.train), MOST_ROWS, seed, data.task.strata(data.y[split.train]))
    y, groups = data.y[split.train[rows]], None if data.groups is None else data.groups[split.train[rows]]
    return [
        (rows[train], rows[held])
        for train, held in inner_folds(len(rows), data.task.strata(y), groups, N_FOLDS, seed)
    ]


def _held_out(trainer: Trainer, split: DataSplit, key: FitKey, train: Array, held: Array) -> Array | None:
    try:
        return trainer.train_on(split, key, train).predict(split.X_train[held])
    except Exception:  # it did train on all rows, so it stays in the run; it only cannot win
        return None
