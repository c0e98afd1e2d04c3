"""The small model of a censored outcome: forward selection by Cox's likelihood, stopped by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from tabxai.core.arrays import Array
from tabxai.core.links import OF_TWO_CLASSES
from tabxai.models.learners.cox import cause_specific_model
from tabxai.models.learners.encoding import Encoding
from tabxai.models.linear import CompetingRisk, LinearRisk
from tabxai.selection.simple.equation import Equation
from tabxai.selection.simple.search import EVIDENCE, PENALTIES, SimpleSearch
from tabxai.selection.simple.terms import Bend, bent, standardised, terms_of
from tabxai.stats.folds import inner_folds
from tabxai.stats.likelihoods import Likelihood, cox
from tabxai.stats.regression import with_intercept
from tabxai.stats.survival import EVENT, causes_of, cox_coefficients, expected_events

_FOLDS = 5
_MOST_CANDIDATES = 50
# The log-likelihood that a smaller set may give up: what chance alone moves it by, or this much for each event.
_BY_CHANCE, _FOR_EACH_EVENT = 2.0, 0.003


class _Fold(NamedTuple):
    train: Array
    held: Array
    order: list[int]  # the features, as its training rows choose them
    design: Array  # their standardised terms for all rows, straightened as its training rows suggest
    sources: Array


@dataclass(frozen=True, eq=False)
class CoxSearch(SimpleSearch):
    follow_up: Array = field(kw_only=True)
    horizon: float = field(kw_only=True)

    def chosen(self, max_features: int) -> Equation:
        return self.of_size(self._size(self._room(max_features)))

    def has_evidence(self, max_features: int) -> bool:
        return bool(self._gains[: max_features + 1].max() > EVIDENCE)

    def of_size(self, size: int) -> Equation:
        features, rows = self._order[:size], np.arange(len(self._events))
        bends = self._bending.chosen(features, [(fold.train, fold.held) for fold in self._folds])
        return self._equation(self._encoding(features), bends, self._penalty(size, bends), rows)

    def exact_model(self, equation: Equation) -> LinearRisk | CompetingRisk:
        """The unrounded model. With competing events it has one hazard for each cause, which the equation approximates."""
        table = equation.basis.transform(self.sample.X)
        design, _, spread = standardised(table)
        fits = _by_cause(self.follow_up, design, equation.penalty)
        return cause_specific_model(self.follow_up, self.horizon, table, [fit / spread for fit in fits])

    def _equation(
        self, encoding: Encoding, bends: Mapping[int, Bend], penalty: float, rows: Array
    ) -> Equation:
        ratio = "subdistribution_hazard_ratio" if len(causes_of(self.follow_up)) > 1 else "hazard_ratio"
        line = partial(self._line, rows)
        return Equation.of(self.schema, self.sample.X[rows], encoding, bends, penalty, line, "hazard", ratio)

    def _features(self, max_features: int) -> list[int]:
        return self._order[: self._size(max_features)]

    def _encoding(self, features: list[int]) -> Encoding:
        return terms_of(self.schema, self.sample.X, features, self.fewest, self.sample.groups)

    def _likelihood(self, design: Array, rows: Array) -> Likelihood:
        return cox(design, self.follow_up["time"][rows], self._events[rows])

    def _residuals(self, rows: Array) -> Array:
        return self._events[rows] - expected_events(self.follow_up["time"][rows], self._events[rows])

    def _size(self, max_features: int) -> int:
        forced, gains = len(self._forced), self._gains[: max_features + 1]
        if not self.has_evidence(max_features):
            return forced
        tolerance = max(_BY_CHANCE, _FOR_EACH_EVENT * self._events.sum())
        return forced + int(np.argmax(gains[forced:] >= gains[forced:].max() - tolerance))

    def _line(self, rows: Array, penalty: float, design: Array) -> Array:
        """The intercept and the slopes. With competing events, they are of the line closest to the two causes' risk."""
        y = self.follow_up[rows]
        model = cause_specific_model(y, self.horizon, design, _by_cause(y, design, penalty))
        if isinstance(model, LinearRisk):
            return np.append(model.intercept_, model.coef_)
        risks = model.predict_proba(design)[:, 1].clip(1e-9, 1 - 1e-9)
        emphasis = np.sqrt(risks * (1 - risks))
        margins = np.log(-np.log1p(-risks))
        slopes = np.linalg.lstsq(with_intercept(design) * emphasis[:, None], margins * emphasis)[0][1:]
        risks_at = OF_TWO_CLASSES["hazard"]
        return np.append(
            brentq(lambda start: (risks_at(start + design @ slopes) - risks).mean(), -99, 99), slopes
        )

    @cached_property
    def _events(self) -> Array:
        return self.follow_up["status"] == EVENT

    @cached_property
    def _straight_terms(self) -> tuple[Array, Array]:
        return self._terms(self.sample.X)

    def _terms(self, X: Array) -> tuple[Array, Array]:
        """All features' standardised terms, and the feature of each."""
        encoding = terms_of(self.schema, X, range(len(self.schema)), self.fewest, self.sample.groups)
        return standardised(encoding.transform(X))[0], encoding.sources

    def _fold(self, train: Array, held: Array) -> _Fold:
        X = self._straightened(train)
        design, sources = self._straight_terms if X is self.sample.X else self._terms(X)
        is_chosen = np.isin(sources, order := self._forward(train, design[train], sources))
        return _Fold(train, held, order, design[:, is_chosen], sources[is_chosen])

    @cached_property
    def _order(self) -> list[int]:
        rows = np.arange(len(self._events))
        return self._fold(rows, rows[:0]).order

    @cached_property
    def _folds(self) -> list[_Fold]:
        folds = inner_folds(len(self._events), self._events * 1, self.sample.groups, _FOLDS, self.seed)
        return [self._fold(train, held) for train, held in folds]

    @cached_property
    def _gains(self) -> Array:
        return np.array(
            [
                sum(
                    self._gain(fold, fold.design[:, np.isin(fold.sources, fold.order[:size])], 1.0)
                    for fold in self._folds
                )
                for size in range(self.most_features + 1)
            ]
        )

    def _penalty(self, size: int, bends: dict[int, Bend]) -> float:
        gains = np.zeros(len(PENALTIES))
        for fold in self._folds:
            table = standardised(bent(self._encoding(fold.order[:size]), bends).transform(self.sample.X))[0]
            gains += [self._gain(fold, table, penalty) for penalty in PENALTIES]
        return PENALTIES[gains.argmax()]

    def _gain(self, fold: _Fold, table: Array, penalty: float) -> float:
        """How far these terms raise the partial log-likelihood of the fold's held-out rows."""
        fit = cox_coefficients(
            table[fold.train], self.follow_up["time"][fold.train], self._events[fold.train], penalty
        )
        likelihood = self._likelihood(table[fold.held], fold.held)
        return likelihood(fit).log_likelihood - likelihood(0 * fit).log_likelihood

    def _forward(self, rows: Array, design: Array, sources: Array) -> list[int]:
        """The forced features, and then each time the one whose score test gains most by Akaike's criterion."""
        times, events, order = self.follow_up["time"][rows], self._events[rows], list(self._forced)
        strength = np.abs(self._residuals(rows) @ design)
        strongest = list(dict.fromkeys(sources[np.argsort(-strength, kind="stable")].tolist()))
        is_candidate = np.isin(sources, [*order, *strongest[:_MOST_CANDIDATES]])
        design, sources = design[:, is_candidate], sources[is_candidate]
        likelihood = cox(design, times, events)
        while len(order) < self.most_features and (others := np.setdiff1d(sources, order).tolist()):
            is_in, fit = np.isin(sources, order), np.zeros(len(sources))
            fit[is_in] = cox_coefficients(design[:, is_in], times, events, 1.0)
            _, score, information = likelihood(fit)
            information += np.eye(len(fit))
            information -= information[:, is_in] @ np.linalg.solve(
                information[is_in][:, is_in], information[is_in]
            )
            gains = [
                score[terms] @ np.linalg.solve(information[terms][:, terms], score[terms]) - 2 * terms.sum()
                for terms in (sources == feature for feature in others)
            ]
            order.append(others[int(np.argmax(gains))])
        return order


def _by_cause(y: Array, design: Array, penalty: float) -> list[Array]:
    return [cox_coefficients(design, y["time"], events, penalty) for events in causes_of(y)]
