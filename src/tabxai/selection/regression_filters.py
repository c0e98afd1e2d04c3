"""Filters that rank features by the order in which a regression takes them in, and so see redundancy."""

import numpy as np
from scipy.stats import chi2
from sklearn.linear_model import lars_path

from tabxai.core.arrays import Array
from tabxai.models.learners.base import muted
from tabxai.selection.columns import Matrix, dense
from tabxai.selection.filters import anova
from tabxai.stats.regression import penalised_fit, predicted

_POOL, _STEPS, _MOST_LEVELS, _MOST_CLASSES = 300, 30, 32, 10


def forward(
    X: Matrix,
    y: Array,
    *,
    is_category: Array,
    quantity: Array | None = None,
    sample_weight: Array | None = None,
) -> Array:
    """Forward selection in a penalised regression: the next feature is the one with the best score test.

    The first 30 are taken from the 300 most relevant. With several classes, each is set against the rest.
    """
    pool, design, owners, scores = _pooled(X, y, is_category)
    weights, is_logistic = np.ones(len(y)) if sample_weight is None else sample_weight, quantity is None
    targets, taken = _targets(y, quantity), np.ones((len(y), 1))
    fits, freedom, left = [np.zeros(1)] * len(targets), np.bincount(owners), np.ones(len(pool), dtype=bool)
    for step in range(min(_STEPS, len(pool))):
        statistics = np.zeros(len(pool))
        for index, target in enumerate(targets):
            fits[index] = penalised_fit(
                taken, target, weights, 1.0, is_logistic=is_logistic, start=fits[index]
            )
            fitted = predicted(taken, fits[index], is_logistic=is_logistic)
            curvature, errors = (
                weights * (fitted * (1 - fitted) if is_logistic else 1),
                weights * (target - fitted),
            )
            crossed = (taken.T * curvature) @ design
            shared = np.linalg.solve((taken.T * curvature) @ taken + np.eye(taken.shape[1]), crossed)
            variance = curvature @ design**2 + 1 - (crossed * shared).sum(axis=0)
            scale = 1 if is_logistic else np.mean(errors**2) + 1e-12
            statistics += np.bincount(owners, (errors @ design) ** 2 / variance) / scale
        # A feature's score statistic less its 5% critical value, which grows with its number of levels.
        best = np.argmax(
            np.where(left, statistics - chi2.isf(0.05, freedom * len(targets)), -np.inf).round(9)
        )
        scores[pool[best]], left[best] = _STEPS - step, False
        taken = np.column_stack([taken, design[:, owners == best]])
    return scores


def lasso(
    X: Matrix,
    y: Array,
    *,
    is_category: Array,
    quantity: Array | None = None,
    sample_weight: Array | None = None,
) -> Array:
    """The penalty at which a feature first enters the lasso's path for least squares, among the 300 most relevant."""
    pool, design, owners, scores = _pooled(X, y, is_category)
    weights, entries = np.ones(len(y)) if sample_weight is None else sample_weight, np.zeros(len(pool))
    design = (design - np.average(design, 0, weights)) * np.sqrt(weights)[:, None]
    for target in _targets(y, quantity):
        centred = (target - np.average(target, weights=weights)) * np.sqrt(weights)
        with muted("Regressors in active set degenerate|Early stopping the lars"):
            penalties, _, path = lars_path(design, centred, method="lasso", max_iter=3 * _STEPS, Gram="auto")
        np.maximum.at(entries, owners, ((path[:, 1:] != 0) * penalties[:-1]).max(axis=1, initial=0))
    scores[pool[entries > 0]] = entries[entries > 0]
    return scores


def _targets(y: Array, quantity: Array | None) -> list[Array]:
    if quantity is not None:
        return [(quantity - quantity.mean()) / (quantity.std() or 1)]
    commonest = np.argsort(-np.bincount(y), kind="stable")[: 1 if y.max() == 1 else _MOST_CLASSES]
    return [(y == label).astype(np.float64) for label in commonest]


def _pooled(X: Matrix, y: Array, is_category: Array) -> tuple[Array, Array, Array, Array]:
    """The most relevant features, their standardised columns, each column's feature, and scores below 0 for all."""
    order = np.argsort(-np.nan_to_num(anova(X, y, is_category=is_category)), kind="stable")
    pool, parts = order[:_POOL], []
    for values, has_levels in zip(dense(X[:, pool]).T, is_category[pool], strict=True):
        if has_levels:
            levels, counts = np.unique(values, return_counts=True)
            values = values[:, None] == levels[np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]]
        parts.append(values.reshape(len(y), -1))
    design, owners = (
        np.hstack(parts).astype(np.float64),
        np.repeat(range(len(pool)), [part.shape[1] for part in parts]),
    )
    return pool, (design - design.mean(axis=0)) / design.std(axis=0), owners, -1.0 - np.argsort(order)
