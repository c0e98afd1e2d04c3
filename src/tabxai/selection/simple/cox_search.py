"""The small model of a censored outcome: forward selection by Cox's likelihood, stopped by cross-validation."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from tabxai.core.arrays import Array
from tabxai.core.links import OF_TWO_CLASSES
from tabxai.models.learners.cox import cause_specific_model
from tabxai.models.linear import CompetingRisk, LinearRisk
from tabxai.selection.simple.equation import Equation, standardised, terms_of
from tabxai.selection.simple.search import EVIDENCE, PENALTIES, SimpleSearch
from tabxai.stats.folds import inner_folds
from tabxai.stats.likelihoods import cox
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


@dataclass(frozen=True, eq=False)
class CoxSearch(SimpleSearch):
    follow_up: Array = field(kw_only=True)
    horizon: float = field(kw_only=True)

    def chosen(self, max_features: int) -> Equation:
        return self.of_size(self._size(max_features))

    def has_evidence(self, max_features: int) -> bool:
        return bool(self._gains[: max_features + 1].max() > EVIDENCE)

    def of_size(self, size: int) -> Equation:
        encoding = terms_of(self.schema, self.sample.X, self._order[:size], self.fewest, self.sample.groups)
        return Equation.of(
            self.schema, self.sample.X, encoding, partial(self._line, self._penalty(size)), "hazard"
        )

    def exact_model(self, equation: Equation, max_features: int) -> LinearRisk | CompetingRisk:
        """What the `chosen` equation rounds, and with competing events only approximates."""
        table = equation.encoding.transform(self.sample.X)
        design, _, spread = standardised(table)
        fits = self._by_cause(design, self._penalty(self._size(max_features)))
        return cause_specific_model(self.follow_up, self.horizon, table, [fit / spread for fit in fits])

    def _size(self, max_features: int) -> int:
        forced, gains = len(self._forced), self._gains[: max_features + 1]
        if not self.has_evidence(max_features):
            return forced
        tolerance = max(_BY_CHANCE, _FOR_EACH_EVENT * self._events.sum())
        return forced + int(np.argmax(gains[forced:] >= gains[forced:].max() - tolerance))

    def _by_cause(self, design: Array, penalty: float) -> list[Array]:
        times = self.follow_up["time"]
        return [cox_coefficients(design, times, events, penalty) for events in causes_of(self.follow_up)]

    def _line(self, penalty: float, design: Array) -> Array:
        """The intercept and the slopes. With competing events, they are of the line closest to the two causes' risk."""
        model = cause_specific_model(self.follow_up, self.horizon, design, self._by_cause(design, penalty))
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
    def _terms(self) -> tuple[Array, Array]:
        """All features' standardised terms, and the feature of each."""
        X = self.sample.X
        encoding = terms_of(self.schema, X, range(len(self.schema)), self.fewest, self.sample.groups)
        return standardised(encoding.transform(X))[0], encoding.sources

    @cached_property
    def _order(self) -> list[int]:
        return self._forward(np.arange(len(self._events)))

    @cached_property
    def _folds(self) -> list[_Fold]:
        folds = inner_folds(len(self._events), self._events * 1, self.sample.groups, _FOLDS, self.seed)
        return [_Fold(train, held, self._forward(train)) for train, held in folds]

    @cached_property
    def _gains(self) -> Array:
        return np.array([self._gain(size, 1.0) for size in range(self.most_features + 1)])

    def _penalty(self, size: int) -> float:
        return max(PENALTIES, key=partial(self._gain, size))

    def _gain(self, size: int, penalty: float) -> float:
        """How far each fold's first features raise the partial log-likelihood of its held-out rows."""
        (design, sources), times, total = self._terms, self.follow_up["time"], 0.0
        for train, held, order in self._folds:
            table = design[:, np.isin(sources, order[:size])]
            fit = cox_coefficients(table[train], times[train], self._events[train], penalty)
            likelihood = cox(table[held], times[held], self._events[held])
            total += likelihood(fit).log_likelihood - likelihood(0 * fit).log_likelihood
        return total

    def _forward(self, rows: Array) -> list[int]:
        """The forced features, and then each time the one whose score test gains most by Akaike's criterion."""
        times, events, order = self.follow_up["time"][rows], self._events[rows], list(self._forced)
        design, sources = self._terms[0][rows], self._terms[1]
        strength = np.abs((events - expected_events(times, events)) @ design)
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
