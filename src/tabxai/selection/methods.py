"""OFEE's choice of features and those of its rivals, each with the model that is fitted on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from tabxai.core.arrays import Array
from tabxai.selection.columns import Matrix
from tabxai.selection.folds import Fold, Folds
from tabxai.selection.models import Judge, fitted, size_of
from tabxai.selection.plan import Plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import NoSetError, search

OURS, ALL, ALL_PRUNED, CONSTANT = "OFEE", "all features", "all features, pruned", "constant"


@dataclass(frozen=True, eq=False)
class FittedMethod:
    """The model of one set of features."""

    features: Array
    size: int
    model: Any
    fold: Fold
    is_scaled: bool
    test: Matrix  # the fold's test rows, as the model takes them

    @cached_property
    def predicted(self) -> Array:
        return self.model.predict(self.test)

    def encoded(self, rows: Matrix) -> Matrix:
        """Other rows, as the model takes them."""
        return (
            self.fold.design(self.features, scaled=self.is_scaled, new_rows=rows)[1]
            if len(self.features)
            else rows
        )


def tried(
    fold: Fold, judge: Judge, features: Array, pruning: float = 0.0, *, selected: bool = True
) -> FittedMethod:
    """Fit the model on the training rows of these features. With none, it gives a constant."""
    if not len(features):
        constant = DummyRegressor() if judge.is_quantity else DummyClassifier()
        return FittedMethod(
            features, 0, fitted(constant, fold.train, fold.y_train, fold.w_train), fold, False, fold.test
        )
    train, test, _ = fold.design(features, scaled=not judge.is_tree)
    model = fitted(
        judge.make(len(features), pruning=pruning, selected=selected), train, fold.y_train, fold.w_train
    )
    return FittedMethod(features, size_of(model, len(features)), model, fold, not judge.is_tree, test)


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


def fit_methods(scorer: Scorer) -> Iterator[tuple[str, FittedMethod]]:
    """Each method's search, and its model on all of the scorer's rows."""
    plan, sample = scorer.plan, scorer.folds.sample
    everything, rows = np.arange(len(sample.names)), np.arange(len(sample.y))
    fold = scorer.folds.fold(rows, rows[:0])

    def searched(variant: Scorer) -> FittedMethod:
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
