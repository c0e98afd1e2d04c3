"""The scores of candidates, each computed once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor

from tabxai.core.arrays import Array
from tabxai.selection.columns import dense
from tabxai.selection.ensemble import Candidate, Ensemble
from tabxai.selection.folds import MOST_DENSE, Fold, Folds
from tabxai.selection.measures import (
    METRICS,
    SCORES,
    against_baseline,
    checked_share,
    combined,
    explanation_metric,
    row_worth,
    skill,
    stability,
)
from tabxai.selection.models import fitted, nested_trees, outputs_of, size_of
from tabxai.selection.plan import Plan
from tabxai.stats.regression import penalised_fit, predicted, with_intercept

_ROUNDING = 1e-12

# What is measured in a fold is an array of 3 × prunings, with these rows.
_PERFORMANCE, _SIZE, _MEASURE = range(3)


class Scorer:
    """Judges candidates in the folds. Each fold ranks for itself and cuts its lists to the same length."""

    def __init__(self, folds: Folds, plan: Plan) -> None:
        self.folds, self.plan = folds, plan
        self.prunings = plan.judge.prunings(len(folds.sample.y))
        self._ensembles: dict[Fold, Ensemble] = {}
        self._fits: dict[tuple[Fold, bytes], Array] = {}
        self._measured: dict[Candidate, Array] = {}

    def variant(self, **changes: Any) -> "Scorer":
        """A scorer with other filters or limits. It shares the fits, so model and measures must stay."""
        other = Scorer(self.folds, replace(self.plan, **changes))
        other._fits = self._fits
        if not changes.keys() & {"filters", "forced"}:
            other._measured = self._measured
        return other

    def ensemble(self, fold: Fold) -> Ensemble:
        if fold not in self._ensembles:
            ranks = np.stack([fold.ranks(name, function) for name, function in self.plan.filters.items()])
            self._ensembles[fold] = Ensemble(ranks, fold.varies, self.plan.forced)
        return self._ensembles[fold]

    @cached_property
    def whole(self) -> Ensemble:
        return self.ensemble(self.folds.whole)

    @cached_property
    def _on_all(self) -> Array:
        everything = np.arange(self.whole.n_features)
        return _mean([self._fit(fold, everything, selected=False) for fold in self.folds.scoring])

    def _pruned_on_all(self, fold: Fold) -> Array:
        if (fold, b"pruned") not in self._fits:
            features = np.arange(self.whole.n_features)
            if sparse.issparse(self.folds.sample.X) and len(features) > MOST_DENSE:
                # The features that the full tree uses grow the same tree, and are few enough to be made dense.
                tree = self.plan.judge.make(len(features), selected=False)
                splits = tree.fit(fold.design(features, scaled=False)[0], fold.y_train).tree_.feature
                features = np.unique(splits[splits >= 0])
            self._fits[fold, b"pruned"] = next(self._along(fold, [features]))
        return self._fits[fold, b"pruned"]

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The unpruned model on all features, the best that any pruning of it performs, and a constant answer."""
        unpruned = pruned = self._on_all
        if len(self.prunings) > 1:
            pruned = _mean([self._pruned_on_all(fold) for fold in self.folds.scoring])
        constant = _mean([self._fit(fold, np.arange(0)) for fold in self.folds.scoring])
        is_stability = self.plan.explainability == "stability"
        explainability = np.ones(1) if is_stability else self._explainability(unpruned)
        score = combined(self.plan.combiner, self.plan.weight, unpruned[_PERFORMANCE], explainability)
        return {
            "performance": float(unpruned[_PERFORMANCE, 0]),
            "size": float(unpruned[_SIZE, 0]),
            "explainability": float(explainability[0]),
            "score": float(score[0]),
            "to_match": float(pruned[_PERFORMANCE].max()),
            "constant": float(constant[_PERFORMANCE, 0]),
        }

    def table(self, candidates: Iterable[Candidate]) -> pd.DataFrame:
        """One row for each distinct candidate and pruning."""
        wanted, baseline = sorted(set(candidates)), self.baseline
        self._measure([candidate for candidate in wanted if candidate not in self._measured])
        measured = np.hstack([self._measured[candidate] for candidate in wanted])
        described = pd.DataFrame([self._described(candidate) for candidate in wanted])
        table = described.loc[described.index.repeat(len(self.prunings))].reset_index(drop=True)
        is_stability = self.plan.explainability == "stability"
        explainability = table.pop("stability").to_numpy() if is_stability else self._explainability(measured)
        performance = measured[_PERFORMANCE]
        score = combined(self.plan.combiner, self.plan.weight, performance, explainability)
        qualifies = ~np.isnan(score)
        if self.plan.max_loss is not None:
            qualifies &= performance >= baseline["to_match"] - self.plan.max_loss - _ROUNDING
            qualifies &= performance > baseline["constant"] + _ROUNDING
        return table.assign(
            pruning=np.tile(self.prunings, len(wanted)),
            size=measured[_SIZE],
            performance=performance,
            explainability=explainability,
            score=score,
            qualifies=qualifies,
        )

    def performances(self, candidates: list[Candidate]) -> list[float]:
        """Each candidate's performance without pruning. This does not fit the model on all features."""
        self._measure(sorted(set(candidates) - set(self._measured)))
        return [float(self._measured[candidate][_PERFORMANCE, 0]) for candidate in candidates]

    def stability(self, candidate: Candidate) -> dict[str, float]:
        sets = [self.ensemble(portion).members(candidate) for portion in self.folds.portions]
        return stability(sets, self.whole.n_features)

    def _described(self, candidate: Candidate) -> dict[str, float]:
        return {
            "n_features": self.whole.size(candidate),
            "keep_fraction": self.whole.keep_fraction(candidate),
            **candidate._asdict(),
            **(self.stability(candidate) if self.plan.explainability == "stability" else {}),
        }

    def _explainability(self, measured: Array) -> Array:
        if self.plan.explainability == "size":
            return against_baseline(measured[_SIZE], self._on_all[_SIZE, 0])
        if self.plan.explainability == "simplicity":
            return against_baseline(measured[_MEASURE], self._on_all[_MEASURE, 0])
        return measured[_MEASURE]

    def _measure(self, candidates: list[Candidate]) -> None:
        for _, group in groupby(candidates, key=lambda candidate: candidate.min_votes):
            chain = list(group)
            by_fold = [
                list(self._along(fold, [self.ensemble(fold).members(candidate) for candidate in chain]))
                for fold in self.folds.scoring
            ]
            self._measured.update(zip(chain, _mean(by_fold), strict=True))

    def _along(self, fold: Fold, sets: list[Array]) -> Iterator[Array]:
        """What the fold measures for each of a rising chain of sets."""
        plan = self.plan
        needs_estimator = callable(plan.performance) or plan.explainability not in ("size", "stability")
        if self._is_quick and len(sets[-1]):
            yield from self._regressions(fold, sets)
            return
        if (
            needs_estimator
            or plan.performance in SCORES
            or not plan.judge.is_tree
            or plan.judge.is_paper
            or not len(sets[-1])
        ):
            yield from (self._fit(fold, np.sort(members)) for members in sets)
            return
        train, test, widths = fold.design(sets[-1], scaled=False)
        tree = nested_trees(
            dense(train), fold.y_train, dense(test), self.prunings, is_balanced=plan.judge.is_balanced
        )
        for members in sets:
            if len(members):
                sizes, labels = tree(int(widths[: len(members)].sum()))
                yield np.array([self._accuracy(fold, labels), sizes, sizes])
            else:
                yield self._fit(fold, members)

    @cached_property
    def _is_quick(self) -> bool:
        plan = self.plan
        needs_estimator = plan.performance not in SCORES or plan.explainability not in ("size", "stability")
        return plan.judge.is_regression and not needs_estimator and self.folds.sample.n_classes <= 2

    def _regressions(self, fold: Fold, sets: list[Array]) -> Iterator[Array]:
        """Fit a regression for each of the nested sets, each starting from the coefficients of the one before."""
        train, test, widths = fold.design(sets[-1], scaled=True)
        train, test, is_logistic = (
            with_intercept(dense(train)),
            with_intercept(dense(test)),
            not self.plan.judge.is_quantity,
        )
        coefficients = None
        for members in sets:
            width = 1 + int(widths[: len(members)].sum())
            coefficients = penalised_fit(
                train[:, :width], fold.y_train, fold.w_train, 1.0, is_logistic=is_logistic, start=coefficients
            )
            predictions = predicted(test[:, :width], coefficients, is_logistic=is_logistic)
            outputs = np.column_stack([1 - predictions, predictions]) if is_logistic else predictions[:, None]
            yield np.array([[self._skill(fold, outputs)], [width - 1], [width - 1]])

    def _skill(self, fold: Fold, outputs: Array) -> float:
        return (
            skill(self.plan.performance, fold.y_test, outputs, fold.w_test, fold.constant)
            if len(outputs)
            else np.nan
        )

    @cached_property
    def _worth(self) -> Array:
        tested = np.concatenate([fold.y_test for fold in self.folds.scoring])
        worth = row_worth(self.plan.performance, tested, self.folds.sample.y.max() + 1)
        return worth * len(self.folds.scoring)

    def _accuracy(self, fold: Fold, labels: Array) -> Array:
        """The fold's part, such that the mean over the folds is the figure for their pooled predictions."""
        return ((labels == fold.y_test) * self._worth[fold.y_test]).sum(axis=-1)

    def _fit(self, fold: Fold, features: Array, *, selected: bool = True) -> Array:
        key = (fold, features.tobytes() if selected else b"all")
        if key not in self._fits:
            by_pruning: list[list[float]] = []
            train, test = np.zeros((len(fold.train), 1)), np.zeros((len(fold.test), 1))
            if len(features):
                train, test, _ = fold.design(features, scaled=not self.plan.judge.is_tree)
            for pruning in self.prunings if selected else self.prunings[:1]:
                is_leaf = bool(by_pruning) and by_pruning[-1][_SIZE] == 0
                by_pruning.append(
                    by_pruning[-1]
                    if is_leaf
                    else self._fit_once(fold, train, test, len(features), pruning, selected)
                )
            self._fits[key] = np.array(by_pruning).T
        return self._fits[key]

    def _fit_once(
        self, fold: Fold, train: Array, test: Array, n_features: int, pruning: float, selected: bool
    ) -> list[float]:
        plan = self.plan
        model = (
            plan.judge.make(n_features, pruning=pruning, selected=selected)
            if n_features
            else DummyRegressor()
            if plan.judge.is_quantity
            else DummyClassifier()
        )
        # Checking the input takes longer than growing a small tree, and ours is known to be sound.
        unchecked = (
            {"check_input": False} if n_features and plan.judge.is_tree and not sparse.issparse(train) else {}
        )
        if unchecked:
            train, test = train.astype(np.float32), test.astype(np.float32)
        with config_context(skip_parameter_validation=bool(unchecked)):
            fitted(model, train, fold.y_train, fold.w_train, **unchecked)
        if callable(plan.performance):
            performance = checked_share("performance", plan.performance(model, test, fold.y_test), low=-1)
        elif plan.performance in SCORES:
            performance = self._skill(fold, outputs_of(model, test, self.folds.sample.n_classes))
        else:
            performance = float(self._accuracy(fold, model.predict(test, **unchecked)))
        measure = np.nan
        if n_features and callable(plan.explainability):
            measure = checked_share("explainability", plan.explainability(model, test, fold.y_test))
        elif n_features and plan.explainability in METRICS:
            measure = explanation_metric(plan.explainability, model, train, fold.y_train, test, plan.seed)
        return [performance, size_of(model, n_features), measure]


def _mean(by_fold: list[Array] | list[list[Array]]) -> Array:
    """Over the folds in which a figure is defined."""
    stacked = np.array(by_fold)
    with np.errstate(invalid="ignore"):
        return np.nansum(stacked, axis=0) / (~np.isnan(stacked)).sum(axis=0)
