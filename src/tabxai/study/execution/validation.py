"""The losses by which the focal model is chosen, cross-validated on the training rows."""

from functools import partial

import numpy as np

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


def validation_losses(
    study: Study, requests: list[Request], trainer: Trainer, executor: Executor
) -> dict[FitKey, tuple[float, float]]:
    """The two proper scores of each model. They are infinite if it cannot be trained on the folds."""
    losses, calls = {}, {}
    for split, key in requests:
        if (piece := executor.store.get(executor.keys.fit(split, key).then("validation"))) is not None:
            losses[key] = tuple(piece[0]["losses"])
        else:
            calls[split, key] = partial(_validate, study, trainer, split, key)
            executor.progress.add(_STEP, 1)
            executor.progress.advance(_STEP)
    for (split, key), found in in_threads(calls, executor.n_jobs):
        losses[key] = found
        executor.store.put(executor.keys.fit(split, key).then("validation"), ({"losses": found}, {}))
        executor.progress.advance(_STEP, 1)
    return losses


def _validate(study: Study, trainer: Trainer, split: DataSplit, key: FitKey) -> tuple[float, float]:
    data, seed = split.dataset, study.config.seed
    rows = sample_rows(len(split.train), MOST_ROWS, seed, data.task.strata(data.y[split.train]))
    y, groups = data.y[split.train[rows]], None if data.groups is None else data.groups[split.train[rows]]
    folds = inner_folds(len(rows), data.task.strata(y), groups, N_FOLDS, seed)
    try:
        outputs = [
            trainer.train_on(split, key, rows[train]).predict(split.X_train[rows[held]])
            for train, held in folds
        ]
        return data.task.proper_losses(
            np.concatenate([y[held] for _, held in folds]), np.concatenate(outputs)
        )
    except Exception:  # it did train on all rows, so it stays in the run; it only cannot win
        return np.inf, np.inf
