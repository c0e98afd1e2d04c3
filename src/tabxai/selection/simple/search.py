"""The choice of a small model's features, of their bends and of its shrinkage, all by cross-validation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import listed
from tabxai.core.schema import Schema
from tabxai.core.streams import key
from tabxai.models.learners.encoding import Encoding
from tabxai.selection.ensemble import Candidate
from tabxai.selection.folds import Fold, Folds
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import Plan, make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.simple.bending import Bending
from tabxai.selection.simple.equation import Equation
from tabxai.selection.simple.terms import FEWEST_FOR_A_TERM, Bend, bent, standardised, terms_of
from tabxai.stats.folds import inner_folds
from tabxai.stats.likelihoods import Likelihood, logistic
from tabxai.stats.regression import penalised_fit, total_loss, with_intercept

MOST_FEATURES = 8

_TOLERANCE = 0.002  # of a constant's log loss: what a smaller set may give up
# The log-likelihood by which a set must beat a constant out of fold. Noise does so in 3% of samples.
EVIDENCE = 4.0
PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


@dataclass(frozen=True, eq=False)
class SimpleSearch:
    schema: Schema
    sample: Sample
    most_features: int  # that are searched
    force: Any = None
    seed: Any = 0
    fewest: int = FEWEST_FOR_A_TERM  # a level of fewer patients is no term
    sees_curves: bool = True  # whether the choice of features allows for curved effects

    def chosen(self, max_features: int) -> Equation:
        """The smallest set that is about as good as the best. It has only the forced features if none beats a constant."""
        return self._fitted(self._candidate(self._room(max_features)))

    def _candidate(self, max_features: int) -> Candidate:
        table = self._table[self._table["n_features"] <= max_features]
        if not self.has_evidence(max_features):
            return Candidate(1, 0)
        return _best_of(table[table["performance"] >= table["performance"].max() - _TOLERANCE], min)

    def _features(self, max_features: int) -> list[int]:
        return list(self._scorer.whole.members(self._candidate(max_features)))

    def _room(self, max_features: int) -> int:
        """The most features to allow: as many as a search with straight terms chooses, plus those that bend."""
        X = self._straightened(np.arange(len(self.sample.y)))
        if X is self.sample.X:
            return max_features
        curves = np.flatnonzero(np.nan_to_num(X - self.sample.X).any(axis=0))
        straight = replace(self, sees_curves=False)._features(max_features)
        return min(max_features, len({*straight, *curves}))

    def _straightened(self, rows: Array) -> Rows:
        return self._bending.straightened(rows) if self.sees_curves else self.sample.X

    def has_evidence(self, max_features: int) -> bool:
        fold, table = self._scorer.folds.whole, self._table[self._table["n_features"] <= max_features]
        constant = total_loss(fold.y_train, fold.constant[1], fold.w_train, is_logistic=True)
        return bool(table["performance"].max() * constant > EVIDENCE)

    def notes(self, equation: Equation) -> list[str]:
        """Notes on what was too rare to estimate. They name no level."""
        notes = []
        if pooled := [column.title for column in self.schema.take(equation.pooled).columns]:
            notes.append(
                f"In {listed(pooled)}, levels of fewer than {self.fewest} patients count as the commonest level."
            )
        if lost := [
            self.schema.columns[feature].title for feature in self._forced if feature not in equation.features
        ]:
            notes.append(
                f"Though forced, {listed(lost)} got no term: fewer than {self.fewest} patients differ from the others."
            )
        return notes

    def of_size(self, size: int) -> Equation:
        """The equation of the best among the largest sets with at most `size` features."""
        table = self._table[self._table["n_features"] <= size]
        return self._fitted(_best_of(table, max) if len(table) else Candidate(1, 0))

    def refits(self, equation: Equation, count: int) -> list[Equation]:
        """The same terms, fitted on random halves of the patients. These vary about as much as new samples would."""
        sample = self.sample
        return [
            self._equation(equation.encoding, equation.bends, equation.penalty / 2, half)
            for pair in range(count // 2)
            for half, _ in inner_folds(
                len(sample.y), sample.y, sample.groups, 2, key(self.seed, "halves", pair)
            )
        ]

    def make_plan(self) -> Plan:
        selector = OFEE(
            model="logistic", max_features=self.most_features, force=self.force, random_state=self.seed
        )
        return make_plan(selector.get_params(deep=False), self.sample)

    @cached_property
    def _forced(self) -> list[int]:
        return list(dict.fromkeys(map(int, self.make_plan().forced)))

    @cached_property
    def _scorer(self) -> Scorer:
        plan = self.make_plan()
        return Scorer(_StraightenedFolds(self.sample, self._straightened, plan), plan)

    @cached_property
    def _table(self) -> pd.DataFrame:
        whole, votes = self._scorer.whole, range(1, len(self._scorer.plan.filters) + 1)
        candidates = [candidate for count in votes for candidate in whole.every(count, self.most_features)]
        lines = zip(
            candidates, map(whole.size, candidates), self._scorer.performances(candidates), strict=True
        )
        return pd.DataFrame(lines, columns=["candidate", "n_features", "performance"])

    def _fitted(self, candidate: Candidate) -> Equation:
        """Each fold chooses its own features, so the penalty also makes up for the optimism of choosing."""
        scorer, X, folds = self._scorer, self.sample.X, self._scorer.folds
        bends = self._bending.chosen(
            scorer.whole.members(candidate), [(fold.train, fold.test) for fold in folds.scoring]
        )

        def terms(fold: Fold) -> Encoding:
            groups = None if self.sample.groups is None else self.sample.groups[fold.train]
            return terms_of(
                self.schema, X[fold.train], scorer.ensemble(fold).members(candidate), self.fewest, groups
            )

        def losses(fold: Fold) -> list[float]:
            basis = bent(terms(fold), bends)
            design, centre, spread = standardised(basis.transform(X[fold.train]))
            held = with_intercept((basis.transform(X[fold.test]) - centre) / spread)
            return [
                total_loss(
                    fold.y_test,
                    expit(held @ self._line(fold.train, penalty, design)),
                    fold.w_test,
                    is_logistic=True,
                )
                for penalty in PENALTIES
            ]

        penalty = PENALTIES[np.sum([losses(fold) for fold in folds.scoring], axis=0).argmin()]
        return self._equation(terms(folds.whole), bends, penalty, folds.whole.train)

    def _equation(
        self, encoding: Encoding, bends: Mapping[int, Bend], penalty: float, rows: Array
    ) -> Equation:
        return Equation.of(
            self.schema, self.sample.X[rows], encoding, bends, penalty, partial(self._line, rows)
        )

    def _line(self, rows: Array, penalty: float, design: Array) -> Array:
        """The intercept and the slopes."""
        return penalised_fit(
            with_intercept(design), self.sample.y[rows], np.ones(len(rows)), penalty, is_logistic=True
        )

    @cached_property
    def _bending(self) -> Bending:
        sample = self.sample
        return Bending(self.schema, sample.X, sample.groups, self.fewest, self._likelihood, self._residuals)

    def _likelihood(self, design: Array, rows: Array) -> Likelihood:
        return logistic(design, self.sample.y[rows], np.ones(len(rows)))

    def _residuals(self, rows: Array) -> Array:
        return self.sample.y[rows] - self.sample.y[rows].mean()


def _best_of(table: pd.DataFrame, size: Any) -> Candidate:
    table = table[table["n_features"] == size(table["n_features"])]
    return Candidate(*table["candidate"][table["performance"].fillna(-np.inf).idxmax()])


class _StraightenedFolds(Folds):
    """Each fold finds the curves in its own training rows, so that its score is not flattered by them."""

    def __init__(self, sample: Sample, straightened: Callable[[Array], Rows], plan: Plan) -> None:
        super().__init__(sample, profile=plan.profile, seed=plan.seed)
        self._straightened = straightened

    def fold(self, train: Array, test: Array) -> Fold:
        sample = replace(self.sample, X=self._straightened(train))
        return Fold(sample, train, test, is_category=sample.is_category, seed=self.seed)
