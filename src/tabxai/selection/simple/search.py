"""The choice of a small model's features and of its shrinkage, both by cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.schema import Schema
from tabxai.selection.ensemble import Candidate
from tabxai.selection.folds import Folds
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import Plan, make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.simple.equation import FEWEST_FOR_A_TERM, Equation
from tabxai.stats.regression import total_loss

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

    def chosen(self, max_features: int) -> Equation:
        """The smallest set that is about as good as the best. It has only the forced features if none beats a constant."""
        table = self._table[self._table["n_features"] <= max_features]
        if not self.has_evidence(max_features):
            return self._fitted(Candidate(1, 0))
        return self._best_of(table[table["performance"] >= table["performance"].max() - _TOLERANCE], min)

    def has_evidence(self, max_features: int) -> bool:
        fold, table = self._scorer.folds.whole, self._table[self._table["n_features"] <= max_features]
        constant = total_loss(fold.y_train, fold.constant[1], fold.w_train, is_logistic=True)
        return bool(table["performance"].max() * constant > EVIDENCE)

    def notes(self, equation: Equation) -> list[str]:
        """What was too rare to estimate. No level is named."""
        said = []
        if pooled := list(self.schema.take(np.unique(equation.encoding.sources[equation.pooled])).names):
            said.append(
                f"In {listed(pooled)}, levels of fewer than {self.fewest} patients count as the commonest level."
            )
        if lost := self.schema.take(np.setdiff1d(self._forced, equation.features).astype(int)).names:
            said.append(
                f"Though forced, {listed(lost)} got no term: fewer than {self.fewest} patients differ from the others."
            )
        return said

    def of_size(self, size: int) -> Equation:
        """The best of the largest sets that have no more features."""
        table = self._table[self._table["n_features"] <= size]
        return self._best_of(table, max) if len(table) else self._fitted(Candidate(1, 0))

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
        return Scorer(Folds(self.sample, profile=plan.profile, seed=plan.seed), plan)

    @cached_property
    def _table(self) -> pd.DataFrame:
        whole, votes = self._scorer.whole, range(1, len(self._scorer.plan.filters) + 1)
        candidates = [candidate for count in votes for candidate in whole.every(count, self.most_features)]
        lines = zip(
            candidates, map(whole.size, candidates), self._scorer.performances(candidates), strict=True
        )
        return pd.DataFrame(lines, columns=["candidate", "n_features", "performance"])

    def _best_of(self, table: pd.DataFrame, size: Any) -> Equation:
        table = table[table["n_features"] == size(table["n_features"])]
        return self._fitted(table["candidate"][table["performance"].fillna(-np.inf).idxmax()])

    def _fitted(self, candidate: Candidate) -> Equation:
        """Each fold chooses its own features, so the penalty also makes up for the optimism of choosing."""
        scorer, X = self._scorer, self.sample.X

        def fit(fold: Any, penalty: float) -> Equation:
            features: Array = scorer.ensemble(fold).members(candidate)
            groups = None if self.sample.groups is None else self.sample.groups[fold.train]
            return Equation.fit(
                self.schema, X[fold.train], fold.y_train, fold.w_train, features, penalty, self.fewest, groups
            )

        def loss(penalty: float) -> float:
            return sum(
                total_loss(fold.y_test, fit(fold, penalty).risks(X[fold.test]), fold.w_test, is_logistic=True)
                for fold in scorer.folds.scoring
            )

        return fit(scorer.folds.whole, min(PENALTIES, key=loss))
