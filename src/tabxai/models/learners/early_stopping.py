"""How many rounds to boost, and how far to shrink the result, found on the training rows alone.

A boosted model becomes overconfident long before it has learnt all that it can. Stopping at that point would
cost discrimination, so each number of rounds is judged with the shrinkage that suits it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.models.learners.base import Job
from tabxai.stats.folds import inner_folds
from tabxai.stats.performance import log_losses
from tabxai.stats.survival import RiskSets

ROUNDS_PER_STEP = 10
LARGE = 5_000  # rows, from which on one fold is enough

_MOST_ROUNDS, _PATIENCE = 300, 50
_FACTORS = np.linspace(1, 0.1, 19)
_FOLDS = 3
_FEWEST_ROWS = 30


class Stop(NamedTuple):
    rounds: int
    shrinkage: float = 1.0  # the factor for all leaves


def best_stop(job: Job, predictions: Callable[[Array, Array], Iterator[Array]], default: int) -> Stop:
    """Choose rounds and shrinkage on inner folds. `predictions(train, held)` yields held-out outputs after each step.

    On a large table only one fold is used, and no more than `default` rounds, which bounds the time.
    """
    n_rows = len(job.y)
    folds = inner_folds(n_rows, job.y if job.n_classes else None, job.groups, _FOLDS, job.seed)
    if n_rows < _FEWEST_ROWS or not folds:
        return Stop(default)
    folds, most = (folds[:1], default) if n_rows >= LARGE else (folds, _MOST_ROUNDS)
    rows = np.concatenate([held for _, held in folds])
    steps = zip(*(predictions(*fold) for fold in folds), strict=True)
    best, lowest = Stop(ROUNDS_PER_STEP), np.inf
    for rounds, by_fold in zip(range(ROUNDS_PER_STEP, most + 1, ROUNDS_PER_STEP), steps, strict=False):
        outputs = np.concatenate(by_fold)
        losses = _losses(job, rows, outputs)
        if losses.min() < lowest:
            best, lowest = Stop(rounds, _FACTORS[losses.argmin()]), losses.min()
        elif rounds - best.rounds >= _PATIENCE:
            break
    # The factor is the share of signal in the folds' models. On all rows there is less noise (Spearman–Brown).
    noise = (1 - best.shrinkage) * (_FOLDS - 1) / _FOLDS
    return Stop(best.rounds, float(best.shrinkage / (best.shrinkage + noise)))


def _losses(job: Job, rows: Array, outputs: Array) -> Array:
    """Per factor, the log loss or squared error after shrinking towards the prediction that boosting starts from."""
    y, factors = job.y[rows], _FACTORS[:, None]
    if job.follow_up is not None:  # the outputs are log hazard ratios, and the loss is Cox's
        margins, events = factors * outputs, y > 0
        at_risk = RiskSets(job.follow_up["time"][rows], events).totals(np.exp(margins))
        return (np.log(at_risk) - margins[:, events]).sum(axis=1)
    if not job.n_classes:
        return ((factors * outputs.ravel() + (1 - factors) * job.y.mean() - y) ** 2).mean(axis=1)
    shrunk = outputs.T[:, None] ** factors * np.bincount(job.y)[:, None, None] ** (1 - factors)
    shares = (shrunk / shrunk.sum(axis=0)).reshape(len(shrunk), -1).T
    losses = log_losses(np.tile(y, len(factors)), shares).reshape(len(factors), -1)
    return losses.mean(axis=1)
