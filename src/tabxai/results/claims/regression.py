"""The regression behind the test of signal: curves, indicators of being missing, and the products that the data call for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from tabxai.core.arrays import Array, Rows
from tabxai.results.claims.recodings import recodings
from tabxai.results.claims.terms import Terms
from tabxai.stats.adjustment import Adjustment, Outcome

Pair = tuple[int, int]

# The kinds of column. An EXTRA one holds a feature's tails or its recoding: it adjusts the other features,
# and is dropped when its own is tested. The sites' columns belong to no feature, and are never dropped.
STRAIGHT, CURVED, EXTRA, MISSING, PRODUCT = range(5)
MOST_FEATURES = 200

_ROUNDS = 12
_MOST_SCREENED, _MOST_PRODUCTS = 30, 10
_WIDE, _WIDE_FOR_INDICATORS = 1 / 4, 1 / 9  # precisions, for a term with an SD of 1 and for one of 0 and 1
_CURVES_NARROWER = 4
_MOST_STRICTNESS = 10  # so that a term is widened well before it could be named
_EVENTS_A_FEATURE = 5  # with fewer, the narrow priors get narrower still


@dataclass(frozen=True, eq=False)
class Regression:
    fit: Adjustment
    kinds: Array  # per column
    owners: Array  # columns × 2: the two features of a product, and otherwise the same one twice
    # feature → the column of its indicator, which features that are missing in the same rows share
    missing: Mapping[int, int]
    sources: Mapping[int, int]  # a feature that only recodes another → that one

    @classmethod
    def of(cls, terms: list[Terms], X: Rows, outcome: Outcome, sites: Array | None = None) -> "Regression":
        features = _candidates(terms, X, outcome)
        sources = recodings(terms, X, features)
        design, kinds, owners, missing, wide = _additive(terms, X, features, sources, sites)
        # Together, the terms that show no effect may move the log-odds, or a quantity, by about one SD.
        narrow = np.where(owners[:, 0] < 0, wide, len(terms) * np.clip(design.var(axis=0), 0.25, 1))
        scarcity = max(1, _EVENTS_A_FEATURE * len(terms) / outcome.n_events)
        narrow[owners[:, 0] >= 0] *= scarcity
        narrow[kinds == CURVED] *= _CURVES_NARROWER
        # With few events, each term that is widened by chance makes the next one look better.
        strictness = min(scarcity, _MOST_STRICTNESS)
        bar = _bar(len(terms) * strictness)
        alone = np.where(kinds != CURVED, np.abs(_marginal_z(design, outcome)), 0)
        is_wide = (alone > bar) & _leads_its_test(
            terms, owners[:, 0], np.where(kinds == MISSING, 0, alone), kinds
        )
        start, has_products = np.zeros(0), False
        for _ in range(_ROUNDS):
            # A block is widened whole, and a straight term together with its extras.
            blocks = owners[:, 0] * (PRODUCT + 1) + np.where(kinds == EXTRA, STRAIGHT, kinds)
            is_wide = np.isin(blocks, blocks[is_wide]) | (kinds == PRODUCT)
            fit = Adjustment.of(
                outcome, design, np.where(is_wide, wide, narrow) * outcome.design_effect, start
            )
            start, used, outcome = fit.coefficients, outcome, fit.with_own_variance()
            shows_effect = (np.abs(fit.rough_z()) > bar) & ~is_wide
            if (shows_effect & (kinds != CURVED)).any():
                shows_effect &= kinds != CURVED  # a curve may only be making up for a shrunken line
            is_wide |= shows_effect
            model = cls(fit, kinds, owners, missing, sources)
            if shows_effect.any() or abs(outcome.variance / used.variance - 1) > 0.02:
                continue
            if has_products or not len(added := model._products(strictness)):
                break
            has_products, pairs = True, owners[added, 0]
            is_wide |= np.isin(owners[:, 0], pairs) & (kinds != MISSING)
            design = np.column_stack([design, design[:, added[:, 0]] * design[:, added[:, 1]]])
            kinds, owners = np.append(kinds, [PRODUCT] * len(added)), np.vstack([owners, pairs])
            wide, narrow, is_wide = (
                np.append(side, np.full(len(added), value))
                for side, value in ((wide, _WIDE), (narrow, _WIDE), (is_wide, True))
            )
        return model

    @property
    def pairs(self) -> set[Pair]:
        return set(map(tuple, self.owners[self.kinds == PRODUCT].tolist()))

    def of_values(self, features: tuple[int, ...]) -> Array:
        """The columns that depend on the value of any of these features."""
        return np.flatnonzero(np.isin(self.owners, features).any(axis=1) & (self.kinds != MISSING))

    def _products(self, strictness: float) -> Array:
        """The pairs of straight columns whose product stands out. All enter at once, so that none stands in for another."""
        straight = np.flatnonzero((self.kinds == STRAIGHT) & (self.owners[:, 0] >= 0))
        features, columns = self.owners[straight, 0], self.fit.design[:, straight]
        candidates = np.argwhere(features[:, None] < features)
        if not len(candidates):
            return candidates
        residuals = self.fit.outcome.residuals(self.fit.margins)
        sizes = np.maximum((columns**2).T @ columns**2, 1e-12)
        rough = np.abs((columns.T * residuals) @ columns / np.sqrt(sizes))[tuple(candidates.T)]
        screened = candidates[np.argsort(-rough, kind="stable")[:_MOST_SCREENED]]
        z = np.abs(self.fit.z_of_new(columns[:, screened[:, 0]] * columns[:, screened[:, 1]]))
        best = np.argsort(-z, kind="stable")[:_MOST_PRODUCTS]
        return straight[screened[best[z[best] > _bar(4 * len(candidates) * strictness)]]]


def _leads_its_test(terms: list[Terms], owners: Array, sizes: Array, kinds: Array) -> Array:
    """Whether each column may get the wide prior for its marginal z. Of a test's summaries, near copies, only
    the clearest may.
    """
    tests = np.array([*(feature.column.test for feature in terms), ""])[owners]
    leads = (tests == "") | (kinds == MISSING)
    for test in set(tests.tolist()) - {""}:
        leads |= owners == owners[np.argmax(np.where(tests == test, sizes, -1))]
    return leads


def _bar(count: float) -> float:
    """The size of z that one of so many terms reaches by chance."""
    return float(-ndtri(0.5 / max(count, 10)))


def _marginal_z(columns: Array, outcome: Outcome) -> Array:
    """The z-score of each column's association with the outcome, without adjustment."""
    errors = np.linalg.norm(columns, axis=0) * outcome.centred.std() * np.sqrt(outcome.design_effect)
    return outcome.centred @ columns / np.maximum(errors, 1e-12)


def _candidates(terms: list[Terms], X: Rows, outcome: Outcome) -> Array:
    """All features, or of very many those that go most with the outcome."""
    if len(terms) <= MOST_FEATURES:
        return np.arange(len(terms))
    sizes = [
        np.abs(
            _marginal_z(
                np.column_stack([feature.at(values), np.isnan(values) - np.isnan(values).mean()]), outcome
            )
        ).max()
        for feature, values in zip(terms, X.T, strict=True)
    ]
    return np.sort(np.argsort(np.negative(sizes), kind="stable")[:MOST_FEATURES])


def _additive(
    terms: list[Terms], X: Rows, features: Array, sources: Mapping[int, int], sites: Array | None
) -> tuple[Array, Array, Array, dict[int, int], Array]:
    """The design, each column's kind and owners, the indicators of being missing, and the wide priors' precisions."""
    columns, facts = [np.ones(len(X))], [(STRAIGHT, -1, 1e-6)]
    for site in () if sites is None else np.unique(sites):
        columns.append((sites == site) - (sites == site).mean())
        facts.append((EXTRA, -1, _WIDE_FOR_INDICATORS))
    patterns: dict[bytes, int] = {}
    missing = {}
    for feature in features.tolist():
        feature_terms, values = terms[feature], X[:, feature]
        for index, column in enumerate(feature_terms.at(values).T):
            columns.append(column)
            wide = _WIDE_FOR_INDICATORS if feature_terms.basis is None else _WIDE
            kind = EXTRA if feature in sources else STRAIGHT if index < feature_terms.n_straight else CURVED
            facts.append((kind, sources.get(feature, feature), wide))
        for column in feature_terms.tails(values).T:
            columns.append(column)
            facts.append((EXTRA, sources.get(feature, feature), _WIDE))
        if 0 < (is_missing := np.isnan(values)).sum() < len(values):
            missing[feature] = patterns.setdefault(is_missing.tobytes(), len(columns))
            if missing[feature] == len(columns):
                columns.append(is_missing - is_missing.mean())
                facts.append((MISSING, feature, _WIDE_FOR_INDICATORS))
    kinds, owners, precisions = map(np.array, zip(*facts, strict=True))
    return np.column_stack(columns), kinds, np.column_stack([owners, owners]), missing, precisions
