"""The cut points and whole points of a score. They are fitted to the equation, which is less noisy than the outcomes."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import patients_of, shared_range
from tabxai.core.rounding import roundest
from tabxai.selection.simple.equation import Equation

_LOWER_TAIL = np.array([0.005, 0.01, 0.018, 0.03, 0.045, 0.07])
_QUANTILES = np.concatenate([_LOWER_TAIL, np.linspace(0.1, 0.9, 17), 1 - _LOWER_TAIL[::-1]])
# A row's weight is the variance of its outcome and its rarity (from its normal score), raised to these powers.
_BY_RISK, _BY_RARITY, _RAREST_SCORE = 1.5, 0.75, 2.33
_MOST_CUTS = 12  # of a feature
_MOST_POINTS, _MOST_IN_ALL = 9, 70  # of one step, and of all
_WORTHWHILE = 0.0015  # the share of the linear predictor's variance that one more step must explain
_COARSER = 0.003  # the share of that variance that may be given up for smaller numbers of points


class Step(NamedTuple):
    feature: int
    value: float  # a number's cut, or a position in `Equation.levels`


def whole_steps(equation: Equation, X: Rows, groups: Array | None, fewest: int) -> dict[Step, int]:
    """The points that are gained above each cut, or at each level. A step never goes against the equation."""
    steps, signs, holds = _possible(equation, X, patients_of(groups, len(X)), fewest)
    if not signs.any():
        return {}
    weights = _weights(equation, X)
    centred = np.column_stack([holds * signs, equation.margins(X)])
    centred = (centred - np.average(centred, 0, weights)) * np.sqrt(weights)[:, None]
    products = centred.T @ centred
    features = np.array([step.feature for step in steps])
    chosen = _chosen(products, features, equation.schema.is_category[features])
    whole = _rounded(products[np.ix_([*chosen, -1], [*chosen, -1])]) if chosen else np.empty(0)
    return {
        steps[index]: int(signs[index] * points)
        for index, points in zip(chosen, whole, strict=True)
        if points
    }


def _possible(equation: Equation, X: Rows, patients: Array, fewest: int) -> tuple[list[Step], Array, Array]:
    """The steps, whether the equation rises or falls at each, and the rows that take it."""
    steps, rises, holds = [], [], []
    for feature in equation.features.tolist():
        if equation.schema.is_category[feature]:
            levels, places = equation.levels(feature), equation.places(feature, X[:, feature])
            values = np.flatnonzero(levels != equation.fill(feature))
            rise = equation.effect(feature, levels[values]) - equation.effect(
                feature, np.array([equation.fill(feature)])
            )
            holds += [places == place for place in values]
        else:
            values = _cuts(X[:, feature], patients, fewest)
            filled = np.where(np.isnan(X[:, feature]), equation.fill(feature), X[:, feature])
            distinct = np.unique(filled)
            above = distinct[np.searchsorted(distinct, values, side="right")]
            rise = equation.effect(feature, above) - equation.effect(feature, values)
            holds += [filled > cut for cut in values]
        steps += [Step(feature, value) for value in values.tolist()]
        rises += rise.tolist()
    return steps, np.sign(rises), np.array(holds, dtype=np.float64).reshape(len(steps), len(X)).T


def _cuts(values: Array, patients: Array, fewest: int) -> Array:
    """Round cut points near fixed quantiles, which lie closer in the tails. A feature with few values is cut at each."""
    known, patients = values[~np.isnan(values)], patients[~np.isnan(values)]
    cuts = np.unique(known)[:-1]
    if len(cuts) > len(_QUANTILES):
        leeway = np.outer([-0.45, 0.45], np.gradient(_QUANTILES))
        cuts = np.unique(roundest(*np.quantile(known, _QUANTILES + leeway, method="lower")))
    low, high = shared_range(known, patients, fewest)
    return cuts[(cuts >= low) & (cuts < high)]


def _weights(equation: Equation, X: Rows) -> Array:
    """A row counts less where its risk is near 0 or 1, and more in a feature's tails, which few rows speak for."""
    risks, scores = equation.risks(X), np.zeros(len(X))
    for feature in equation.features[~equation.schema.is_category[equation.features]]:
        ranks = rankdata(X[:, feature], nan_policy="omit")
        scores = np.fmax(scores, np.abs(ndtri((ranks - 0.5) / (~np.isnan(ranks)).sum())))
    rarity = np.exp(np.minimum(scores, _RAREST_SCORE) ** 2 / 2)
    return (risks * (1 - risks) + 1e-6) ** _BY_RISK * rarity**_BY_RARITY


def _gains(products: Array, chosen: list[int]) -> Array:
    """How much of the last column's sum of squares each other column explains beyond the chosen ones, by adding to it."""
    shared = np.linalg.solve(products[np.ix_(chosen, chosen)], products[chosen])
    unexplained = (np.diag(products) - (products[chosen] * shared).sum(axis=0))[:-1]
    rest = np.maximum(products[-1] - products[-1, chosen] @ shared, 0)[:-1]
    return np.where(unexplained > 1e-6 * np.diag(products)[:-1], rest**2 / np.maximum(unexplained, 1e-300), 0)


def _chosen(products: Array, features: Array, is_level: Array) -> list[int]:
    """Forward selection. After each step, every cut of the same feature may give way to a better one."""
    chosen: list[int] = []
    while True:
        has_room = is_level | ((features[:, None] == features[chosen]).sum(axis=1) < _MOST_CUTS)
        gains = _gains(products, chosen) * has_room
        if not gains.max() > _WORTHWHILE * products[-1, -1]:
            return chosen
        chosen.append(int(gains.argmax()))
        is_same = features == features[chosen[-1]]
        for place in np.flatnonzero(is_same[chosen]).tolist() * 2:
            gains = _gains(products, chosen[:place] + chosen[place + 1 :]) * is_same
            chosen[place] = int(gains.argmax()) if gains.any() else chosen[place]


def _rounded(products: Array) -> Array:
    """The smallest whole points that fit about as well as the best. Each rounding makes up for the earlier errors."""
    inner, outer = products[:-1, :-1], products[:-1, -1]
    exact, triangle = np.linalg.solve(inner, outer), np.linalg.cholesky(inner).T
    wanted = np.arange(1, _MOST_POINTS + 0.1, 0.125)[:, None] * exact / exact.max()
    tried = np.zeros_like(wanted)
    for at in reversed(range(len(exact))):
        owed = (wanted - tried)[:, at:] @ triangle[at, at:] / triangle[at, at]
        tried[:, at] = np.round(owed).clip(0, _MOST_POINTS)
    tried = tried[tried.sum(axis=1) <= max(_MOST_IN_ALL, tried[0].sum())]
    explained = (tried @ outer) ** 2 / np.maximum(np.einsum("ti,ij,tj->t", tried, inner, tried), 1e-300)
    return tried[np.argmax(explained >= explained.max() - _COARSER * products[-1, -1])]
