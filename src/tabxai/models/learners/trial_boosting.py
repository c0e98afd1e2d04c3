"""The boosting by which the number of rounds is chosen: by our kernel, or by XGBoost where that is quicker."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit

from tabxai.core.arrays import Array
from tabxai.core.links import Link, through
from tabxai.core.streams import generator
from tabxai.kernels.boosting import Fold, Settings, Work, add_rounds
from tabxai.models.learners.base import Job
from tabxai.models.learners.early_stopping import LARGE, ROUNDS_PER_STEP
from tabxai.stats.survival import RiskSets

_MANY_FOR_INDICATORS = 1500  # rows


def trial_predictions(
    job: Job, table: Array, settings: Settings, train: Array, held: Array
) -> Iterator[Array]:
    """Boost on the rows `train`, and after each step give the outputs for the rows `held`."""
    link: Link = "softmax" if job.n_classes > 2 else "logistic" if job.n_classes else "identity"
    y, weights = job.y[train], np.ones(len(train)) if job.weights is None else job.weights[train]
    targets = np.array(
        np.arange(job.n_classes)[:, None] == y if link == "softmax" else y[None], np.float64, order="C"
    )
    mean = np.average(targets, axis=1, weights=weights)
    share = np.clip(mean, 1e-7, 1 - 1e-7)
    start = {"identity": mean, "logistic": logit(share), "softmax": np.log(share)}[link]
    fold, work = _arranged(
        table, settings, train, held, targets, weights, start, classifies=job.n_classes > 0
    )
    random = generator(job.seed, "trial boosting")
    while True:
        add_rounds(
            fold, settings, random.integers(2**64, size=ROUNDS_PER_STEP, dtype=np.uint64), work, np.empty(4)
        )
        yield through(link, fold.margins[:, len(train) :].T.copy())


def trial_hazards(job: Job, table: Array, settings: Settings, train: Array, held: Array) -> Iterator[Array]:
    """As `trial_predictions`, with Cox's loss. It gives log hazard ratios."""
    assert job.follow_up is not None
    steps = CoxSteps(job.follow_up["time"][train], job.y[train] > 0, settings)
    targets, weights = np.empty((1, len(train))), np.empty(len(train))
    fold, work = _arranged(table, settings, train, held, targets, weights, np.zeros(1), classifies=False)
    random, margins = generator(job.seed, "trial boosting"), fold.margins[0, : len(train)]
    while True:
        for key in random.integers(2**64, size=(ROUNDS_PER_STEP, 1), dtype=np.uint64):
            residuals, weights[:] = steps.at(margins)
            targets[0] = margins + residuals / weights
            add_rounds(fold, settings, key, work, np.empty(4))
        yield fold.margins[0, len(train) :] - margins.mean()


class CoxSteps:
    """A round of boosting with Cox's loss is weighted least squares on the residuals over the weights."""

    def __init__(self, times: Array, events: Array, settings: Settings) -> None:
        self._risk_sets, self._events = RiskSets(times, events), events
        # With no penalty, a leaf of a few early events would take an enormous step.
        self._damping = 1e-9 if settings.penalty else events.mean() / 2

    def at(self, margins: Array) -> tuple[Array, Array]:
        """Each row's residual and weight."""
        expected = self._risk_sets.expected(np.exp(margins - margins.max()))
        return self._events - expected, expected + self._damping


def _arranged(
    table: Array,
    settings: Settings,
    train: Array,
    held: Array,
    targets: Array,
    weights: Array,
    start: Array,
    *,
    classifies: bool,
) -> tuple[Fold, Work]:
    columns = np.ascontiguousarray(table[np.concatenate([train, held])].T, np.float32)
    n_columns, n_rows = columns.shape
    fold = Fold(
        table=columns,
        order=np.argsort(columns[:, : len(train)], axis=1, kind="stable").astype(np.uint32, order="C"),
        targets=targets,
        weights=weights,
        margins=np.repeat(start[:, None], n_rows, axis=1),
        classifies=classifies,
    )
    return fold, Work(
        terms=np.empty((*targets.shape, 4)),
        lists=np.empty((n_columns + 1, len(train)), np.uint32),
        spans=np.empty((2 ** (settings.depth + 1), 2), np.int64),
        nodes=np.empty(n_rows, np.int64),
        marks=np.empty(n_rows, np.uint32),
    )


def suits_histograms(table: Array) -> bool:
    """Whether XGBoost's histograms are quicker than our kernel, which tries every row's value as a split."""
    if len(table) >= LARGE:
        return True
    return len(table) >= _MANY_FOR_INDICATORS and np.isin(table, (0, 1)).all(axis=0).mean() > 0.5


def xgboost_predictions(
    job: Job, table: Array, settings: dict[str, Any], train: Array, held: Array
) -> Iterator[Array]:
    """As `trial_predictions`, with the settings of the library."""
    import xgboost

    training, judged = (xgboost.DMatrix(table[part], job.y[part], nthread=1) for part in (train, held))
    if job.n_classes > 2:
        settings = settings | {"objective": "multi:softprob", "num_class": job.n_classes}
    booster = xgboost.Booster(settings, [training, judged])
    for start in itertools.count(0, ROUNDS_PER_STEP):
        for iteration in range(start, start + ROUNDS_PER_STEP):
            booster.update(training, iteration)
        outputs = booster.predict(judged).astype(np.float64)
        yield np.column_stack([1 - outputs, outputs]) if job.n_classes == 2 else outputs
