"""Selections judged on rows that their search never saw, beside their rivals."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from tabxai.core.arrays import Array
from tabxai.core.streams import generator
from tabxai.selection.columns import Matrix
from tabxai.selection.folds import Fold, Folds
from tabxai.selection.measures import ACCURACIES, accuracy_of, skill
from tabxai.selection.models import Judge, fitted, outputs_of, size_of
from tabxai.selection.plan import Plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import NoSetError, search
from tabxai.stats.intervals import Z_95

OURS, ALL, ALL_PRUNED, CONSTANT = "OFEE", "all features", "all features, pruned", "constant"
_RESAMPLES, _SCORED_RESAMPLES = 2000, 100


@dataclass(frozen=True, eq=False)
class Trial:
    """One method in one split."""

    features: Array
    size: int
    model: Any
    test: Matrix  # as the model takes them

    @cached_property
    def predicted(self) -> Array:
        return self.model.predict(self.test)


def tried(fold: Fold, judge: Judge, features: Array, pruning: float = 0.0, *, selected: bool = True) -> Trial:
    """Fit the model on the training rows of these features. With none, it gives a constant."""
    if not len(features):
        constant = DummyRegressor() if judge.is_quantity else DummyClassifier()
        return Trial(features, 0, fitted(constant, fold.train, fold.y_train, fold.w_train), fold.test)
    train, test, _ = fold.design(features, scaled=not judge.is_tree)
    model = fitted(
        judge.make(len(features), pruning=pruning, selected=selected), train, fold.y_train, fold.w_train
    )
    return Trial(features, size_of(model, len(features)), model, test)


def scorer_on(sample: Sample, rows: Array, plan: Plan) -> Scorer:
    return Scorer(Folds(sample.take(rows), profile=plan.profile, seed=plan.seed), plan)


def alone(scorer: Scorer, name: str) -> Scorer:
    """The same search with one filter."""
    return scorer.variant(filters={name: scorer.plan.filters[name]}, min_votes=1)


def pruned_only(scorer: Scorer, features: Array) -> Scorer:
    """A search of the pruning alone, on these features."""
    first = dict([next(iter(scorer.plan.filters.items()))])
    fixed = {"forced": features, "max_features": len(features), "keep_fraction": None, "drop_count": 0}
    return scorer.variant(filters=first, min_votes=1, optimizer="exact", **fixed)


def _trials(scorer: Scorer, fold: Fold) -> Iterator[tuple[str, Trial]]:
    plan, everything = scorer.plan, np.arange(len(scorer.folds.sample.names))

    def searched(variant: Scorer) -> Trial:
        try:
            outcome = search(variant)
        except NoSetError:
            return tried(fold, plan.judge, everything[:0])
        return tried(fold, plan.judge, outcome.features, outcome.pruning)

    yield OURS, searched(scorer)
    yield ALL, tried(fold, plan.judge, everything, selected=False)
    if len(scorer.prunings) > 1 and not plan.is_fixed:
        yield ALL_PRUNED, searched(pruned_only(scorer, everything))
    for name in plan.filters if len(plan.filters) > 1 else ():
        yield f"{name} alone", searched(alone(scorer, name))
    yield CONSTANT, tried(fold, plan.judge, everything[:0])


@dataclass(frozen=True, eq=False)
class HeldOut:
    performance: pd.DataFrame  # one row for each method
    by_split: pd.DataFrame
    sets: list[Array]  # what OFEE chose in each split


def held_out(
    sample: Sample, plan: Plan, splits: Iterable[tuple[Array, Array]], on_split: Callable[[int], None]
) -> HeldOut:
    """Repeat every search inside each split's training rows, and pool the predictions for its test rows.

    `score` is the performance that was asked for. Its gain is over the best that all features can do.
    """
    outer, has_accuracy = (
        Folds(sample, profile=plan.profile, seed=plan.seed),
        sample.n_classes and sample.weights is None,
    )
    trials: dict[str, list[Trial]] = {}
    folds, records = [], []
    for number, (train, test) in enumerate(splits, 1):
        on_split(number)
        folds.append(fold := outer.fold(train, test))
        for method, trial in _trials(scorer_on(sample, train, plan), fold):
            trials.setdefault(method, []).append(trial)
            records.append(
                {"method": method, "split": number, "n_features": len(trial.features), "size": trial.size}
                | {
                    name: accuracy_of(name, fold.y_test, trial.predicted)
                    for name in ACCURACIES
                    if has_accuracy
                }
            )
    by_split, methods = pd.DataFrame(records), list(trials)
    table = by_split.groupby("method", sort=False, as_index=False)[["n_features", "size"]].mean()
    found = _accuracies(sample, folds, trials, plan.seed) if has_accuracy else {}
    for name, (values, draws) in found.items():
        _add(table, name, values, draws, methods.index(ALL))
    score = found.get(plan.performance) or _scores(sample, folds, trials, plan)
    _add(table, "score", *score, methods.index(ALL_PRUNED if ALL_PRUNED in trials else ALL))
    return HeldOut(table, by_split, [trial.features for trial in trials[OURS]])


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


def _accuracies(
    sample: Sample, folds: list[Fold], trials: dict[str, list[Trial]], seed: int
) -> dict[str, tuple[Array, Array]]:
    rows = np.concatenate([fold.test for fold in folds])
    y, units = sample.y[rows], rows if sample.groups is None else sample.groups[rows]
    predicted = np.array([np.concatenate([trial.predicted for trial in found]) for found in trials.values()])
    return {
        name: (np.array([accuracy_of(name, y, answers) for answers in predicted]), draws)
        for name, draws in _resampled(predicted == y, y, units, seed).items()
    }


def _scores(
    sample: Sample, folds: list[Fold], trials: dict[str, list[Trial]], plan: Plan
) -> tuple[Array, Array]:
    """Any other score, as the mean over the splits, with a Bayesian bootstrap of patients."""
    units = (
        np.arange(len(sample.y))
        if sample.groups is None
        else np.unique(sample.groups, return_inverse=True)[1]
    )
    drawn = generator("held out", plan.seed).standard_exponential((1 + _SCORED_RESAMPLES, units.max() + 1))
    drawn[0] = 1

    def scored(fold: Fold, trial: Trial) -> list[float]:
        weights = drawn[:, units[fold.test]] * fold.w_test
        if callable(plan.performance):
            return [
                plan.performance(trial.model, trial.test, fold.y_test, sample_weight=own) for own in weights
            ]
        outputs = outputs_of(trial.model, trial.test, sample.n_classes)
        return [skill(plan.performance, fold.y_test, outputs, own, fold.constant) for own in weights]

    scores = np.nanmean([list(map(scored, folds, own)) for own in trials.values()], axis=1).T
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
        for at, (owners, right) in enumerate(members):
            hits[draw, at] += weights[owners] @ right
            totals[draw, at] += weights[owners].sum()
    return {
        "balanced_accuracy": (hits / totals).mean(axis=1),
        "accuracy": hits.sum(axis=1) / totals.sum(axis=1),
    }
