"""Which numbers of a small model bend, and how: as a logarithm, or as a spline of up to four straight pieces."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.stats import chi2, rankdata

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import patients_of, shared_range
from tabxai.core.rounding import roundest
from tabxai.core.schema import Schema
from tabxai.selection.simple.terms import Bend, standardised, terms_of
from tabxai.stats.likelihoods import Likelihood, ridge_maximum
from tabxai.stats.regression import with_intercept

_KNOTS = ((0.5,), (0.2, 0.8), (0.15, 0.5, 0.85))  # quantiles
_LEEWAY = 0.03  # by which a knot's quantile may move, so that the knot is round
_FEWEST_VALUES = 6  # different ones, for a bend
# The held-out log-likelihood that a bend must gain: this much, and this share of a constant's loss.
_CLEARLY, _WORTHWHILE = 2.5, 0.001
_FALSE_ALARMS = 0.05  # the chance that any of the straight features is offered to the search as bent
_MOST_STRAIGHT, _MOST_CURVED = 20, 10  # features that are looked at, by their trend and by their curvature
_RIDGE = 0.3

Folds = list[tuple[Array, Array]]


def possible_bends(values: Array, patients: Array, fewest: int) -> list[Bend]:
    """At least `fewest` patients lie beyond a spline's outer knots. Knots and limits are round numbers."""
    known, patients = values[~np.isnan(values)], patients[~np.isnan(values)]
    if len(np.unique(known)) < _FEWEST_VALUES:
        return []
    bends = []
    if known.min() >= 0:
        low = np.quantile(known[known > 0], [0.005 if known.min() > 0 else 0.1])
        small = float(roundest(low / 2, low)[0])
        bends.append(Bend((small, np.inf), 0.0) if known.min() > 0 else Bend((0.0, np.inf), small))
    least, most = shared_range(known, patients, fewest)
    for quantiles in _KNOTS:
        knots = roundest(*np.quantile(known, np.add.outer([-_LEEWAY, _LEEWAY], quantiles), method="lower"))
        edges = (-np.inf, *np.unique(knots).tolist(), np.inf)
        if least < edges[1] and edges[-2] < most:
            bends.append(Bend(edges))
    return list(dict.fromkeys(bends))


@dataclass(frozen=True, eq=False)
class Bending:
    schema: Schema
    X: Rows
    groups: Array | None
    fewest: int
    likelihood: Callable[[Array, Array], Likelihood]  # of a design, and the rows of X that it describes
    residuals: Callable[[Array], Array]  # of these rows, under a model with no feature

    def chosen(self, features: Iterable[int], folds: Folds) -> dict[int, Bend]:
        """The bends that cross-validation clearly prefers, in the model of these features."""
        rows = np.arange(len(self.X))
        blocks, offers = self._blocks(features, rows), self._offers(features, rows)
        bends: dict[int, Bend] = {}
        if not offers or not folds:
            return bends
        constant = self.likelihood(np.ones((len(rows), 1)), rows)
        bar = max(_CLEARLY, -_WORTHWHILE * constant(_fitted(constant, np.zeros(1))).log_likelihood)
        # A bend seldom gains more on held-out rows than on training rows, so one below the bar is not cross-validated.
        while gains := self._promising(blocks, offers, rows, lambda _: bar):
            number = max(gains, key=lambda feature: gains[feature][0])
            straight = self._held_out(blocks, folds)
            tried = {
                bend: self._held_out(blocks | {number: terms}, folds)
                for bend, terms in offers[number].items()
            }
            best = max(tried, key=tried.__getitem__)
            if tried[best] - straight > bar:
                bends[number], blocks[number] = best, offers[number][best]
            offers = {other: offers[other] for other in gains if other != number}
        return bends

    def straightened(self, rows: Array) -> Rows:
        """X, with each number that plainly bends in these rows replaced by its curve.

        A search among straight lines then finds a U shape, which has no trend.
        """
        numbers = np.flatnonzero(~self.schema.is_category)
        features = self._strongest(rows) if len(numbers) else []
        blocks, offers = self._blocks(features, rows), self._offers(features, rows)
        level = _FALSE_ALARMS / max(1, len(numbers)) / len(_KNOTS)
        bends: dict[int, Bend] = {}
        while gains := self._promising(blocks, offers, rows, lambda terms: chi2.isf(level, terms) / 2):
            number = max(gains, key=lambda feature: gains[feature][0])
            bends[number] = gains[number][1]
            blocks[number] = offers[number][bends[number]]
            offers = {other: offers[other] for other in gains if other != number}
        if not bends:
            return self.X
        design = _design(blocks, len(rows))
        fit = _fitted(self.likelihood(design, rows), np.zeros(design.shape[1]))[1:]
        owners, X = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()]), self.X.copy()
        for number, bend in bends.items():
            columns = bend.columns(_filled(X[:, number], rows))
            X[:, number] = columns @ (fit[owners == number] / standardised(columns[rows])[2])
        return X

    def _strongest(self, rows: Array) -> list[int]:
        """The features to look at: all, or in a wide table those with the strongest univariate trend or curvature."""
        if len(self.schema) <= _MOST_STRAIGHT + _MOST_CURVED:
            return list(range(len(self.schema)))
        ranks = rankdata(self.X[rows], axis=0, nan_policy="omit")
        is_known = ~np.isnan(ranks)
        ranks = np.where(is_known, ranks - (is_known.sum(axis=0) + 1) / 2, 0)
        trend, curvature = (
            np.argsort(-np.abs(self.residuals(rows) @ standardised(power)[0]), kind="stable")
            for power in (ranks, ranks**2)
        )
        return sorted({*trend[:_MOST_STRAIGHT].tolist(), *curvature[:_MOST_CURVED].tolist()})

    def _blocks(self, features: Iterable[int], rows: Array) -> dict[int, Array]:
        """Each feature's straight terms, standardised."""
        groups = None if self.groups is None else self.groups[rows]
        encoding = terms_of(self.schema, X := self.X[rows], features, self.fewest, groups)
        design = standardised(encoding.transform(X))[0]
        return {
            feature: design[:, encoding.sources == feature]
            for feature in np.unique(encoding.sources).tolist()
        }

    def _offers(self, features: Iterable[int], rows: Array) -> dict[int, dict[Bend, Array]]:
        """Each number's possible bends, with their standardised terms."""
        patients, offers = patients_of(self.groups, len(self.X))[rows], {}
        for feature in (int(feature) for feature in features if not self.schema.is_category[feature]):
            if bends := possible_bends(self.X[rows, feature], patients, self.fewest):
                values = _filled(self.X[:, feature], rows)[rows]
                offers[feature] = {bend: standardised(bend.columns(values))[0] for bend in bends}
        return offers

    def _promising(
        self,
        blocks: Mapping[int, Array],
        offers: Mapping[int, Mapping[Bend, Array]],
        rows: Array,
        bar: Callable[[int], float],
    ) -> dict[int, tuple[float, Bend]]:
        """By feature, the gain and bend that are best by AIC, among bends whose score test passes `bar(added terms)`."""
        if not (features := [feature for feature in offers if feature in blocks]):
            return {}
        design = _design(blocks, len(rows))
        width, best = design.shape[1], {}
        fit = _fitted(self.likelihood(design, rows), np.zeros(width))
        for feature in features:
            # The straight term is there already, and stands for one piece of a spline.
            added = {bend: terms[:, -max(1, terms.shape[1] - 1) :] for bend, terms in offers[feature].items()}
            wider = np.hstack([design, *added.values()])
            _, score, information = self.likelihood(wider, rows)(np.pad(fit, (0, wider.shape[1] - width)))
            information += _RIDGE * np.eye(len(score))
            information -= information[:, :width] @ np.linalg.solve(
                information[:width, :width], information[:width]
            )
            ends, passed = width + np.cumsum([0, *(terms.shape[1] for terms in added.values())]), []
            for bend, (start, end) in zip(added, pairwise(ends.tolist()), strict=True):
                gain = score[start:end] @ np.linalg.solve(information[start:end, start:end], score[start:end])
                if gain / 2 > bar(end - start):
                    passed.append((float(gain / 2 - (end - start)), bend))
            if passed:
                best[feature] = max(passed, key=lambda entry: entry[0])
        return best

    def _held_out(self, blocks: Mapping[int, Array], folds: Folds) -> float:
        design = _design(blocks, len(self.X))
        fit, total = np.zeros(design.shape[1]), 0.0
        for train, held in folds:
            fit = _fitted(self.likelihood(design[train], train), fit)
            total += self.likelihood(design[held], held)(fit).log_likelihood
        return total


def _design(blocks: Mapping[int, Array], n_rows: int) -> Array:
    return with_intercept(np.hstack([np.empty((n_rows, 0)), *blocks.values()]))


def _filled(values: Array, rows: Array) -> Array:
    return np.where(np.isnan(values), np.nanmedian(values[rows]), values)


def _fitted(likelihood: Likelihood, start: Array) -> Array:
    """Fit with a slight ridge, which also fixes the intercept that Cox's likelihood ignores."""
    return ridge_maximum(likelihood, start, _RIDGE, 1e-2)
