"""Selections judged on rows that their search never saw, beside their rivals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.streams import generator
from tabxai.selection.columns import Matrix
from tabxai.selection.measures import ACCURACIES, accuracy_of, skill
from tabxai.selection.methods import ALL, ALL_PRUNED, FittedMethod
from tabxai.selection.models import outputs_of
from tabxai.selection.plan import Plan
from tabxai.stats.intervals import Z_95

_RESAMPLES, _SCORED_RESAMPLES = 2000, 100


class Answers(NamedTuple):
    """What one method chose in one split, and how its model did on the test rows."""

    features: Array
    size: int
    predicted: Array
    scores: Array  # the performance that was asked for, followed by its bootstrap values


class HeldOut(NamedTuple):
    """One split's test rows, but for those whose outcome is censored."""

    y: Array
    units: Array  # per row, its patient
    answers: Mapping[str, Answers]  # by method


def bootstrap_weights(n_units: int, seed: int) -> Array:
    """A line of ones, and then the weights of a Bayesian bootstrap of patients."""
    drawn = generator("held out", seed).standard_exponential((1 + _SCORED_RESAMPLES, n_units))
    drawn[0] = 1
    return drawn


def answers_of(
    method: FittedMethod, plan: Plan, X: Matrix, y: Array, weights: Array, constant: Array
) -> Answers:
    """`weights` has a line for each score. `constant` holds the outputs of a model that knows no feature."""
    test = method.encoded(X)
    if callable(plan.performance):
        scores = [plan.performance(method.model, test, y, sample_weight=line) for line in weights]
    elif plan.performance in ACCURACIES:
        scores = []  # these are pooled over the splits
    else:
        outputs = outputs_of(method.model, test, 0 if plan.judge.is_quantity else len(constant))
        scores = [skill(plan.performance, y, outputs, line, constant) for line in weights]
    return Answers(method.features, method.size, method.model.predict(test), np.array(scores))


def performance_tables(
    splits: Sequence[HeldOut], plan: Plan, *, has_accuracy: bool
) -> dict[str, pd.DataFrame]:
    """`score` is the performance that was asked for. Its gain is over the best that all features can do."""
    by_split = pd.DataFrame(
        {"method": method, "split": number, "n_features": len(answer.features), "size": answer.size}
        | {name: accuracy_of(name, split.y, answer.predicted) for name in ACCURACIES if has_accuracy}
        for number, split in enumerate(splits, 1)
        for method, answer in split.answers.items()
    )
    methods = list(splits[0].answers)
    table = by_split.groupby("method", sort=False, as_index=False)[["n_features", "size"]].mean()
    accuracies = _accuracies(splits, plan.seed) if has_accuracy else {}
    for name, (values, draws) in accuracies.items():
        _add(table, name, values, draws, methods.index(ALL))
    score = accuracies.get(plan.performance) or _scores(splits)
    _add(table, "score", *score, methods.index(ALL_PRUNED if ALL_PRUNED in methods else ALL))
    return {"performance": table, "splits": by_split}


def _add(table: pd.DataFrame, name: str, values: Array, draws: Array, baseline: int) -> None:
    for column, value, drawn in (
        (name, values, draws),
        (f"{name}_gain", values - values[baseline], draws - draws[:, [baseline]]),
    ):
        if len(drawn) < _RESAMPLES:
            low, high = value + np.array([[-Z_95], [Z_95]]) * drawn.std(axis=0, ddof=1)
        else:
            low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
        table[column] = value
        table[f"{column}_low"], table[f"{column}_high"] = np.minimum(low, value), np.clip(high, value, 1)


def _accuracies(splits: Sequence[HeldOut], seed: int) -> dict[str, tuple[Array, Array]]:
    y, units = (
        np.concatenate([split.y for split in splits]),
        np.concatenate([split.units for split in splits]),
    )
    predicted = np.hstack([[answer.predicted for answer in split.answers.values()] for split in splits])
    return {
        name: (np.array([accuracy_of(name, y, answers) for answers in predicted]), draws)
        for name, draws in _resampled(predicted == y, y, units, seed).items()
    }


def _scores(splits: Sequence[HeldOut]) -> tuple[Array, Array]:
    """Any other score, as the mean over the splits."""
    scores = np.nanmean([[answer.scores for answer in split.answers.values()] for split in splits], axis=0).T
    return scores[0], scores[1:]


def _resampled(is_right: Array, y: Array, units: Array, seed: int) -> dict[str, Array]:
    """Both accuracies as resamples × methods, by a Bayesian bootstrap of patients, which loses no class.

    The classes share one imagined right and one wrong answer, so that a perfect score has an interval too.
    """
    random = generator("held out", seed)
    unit, classes = np.unique(units, return_inverse=True)[1], np.unique(y)
    members = [(unit[y == label], is_right[:, y == label].T.astype(np.float64)) for label in classes]
    prior = random.gamma(1 / len(classes), size=(2, _RESAMPLES, len(classes), 1))
    hits, totals = np.repeat(prior[0], len(is_right), axis=2), prior.sum(axis=0)
    for draw in range(_RESAMPLES):
        weights = random.standard_exponential(unit.max() + 1)
        for label_index, (owners, right) in enumerate(members):
            hits[draw, label_index] += weights[owners] @ right
            totals[draw, label_index] += weights[owners].sum()
    return {
        "balanced_accuracy": (hits / totals).mean(axis=1),
        "accuracy": hits.sum(axis=1) / totals.sum(axis=1),
    }
