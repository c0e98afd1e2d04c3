"""Whether each feature adds information about the outcome to all the others. It needs the data, and no explained model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.models.learners.spline_basis import knots_allowed
from tabxai.results.claims.recording import with_recording
from tabxai.results.claims.regression import CURVED, PRODUCT, STRAIGHT, Pair, Regression
from tabxai.results.claims.terms import Terms, terms_of
from tabxai.stats.adjustment import Outcome
from tabxai.stats.claims import cauchy_combination, weighted_false_discovery
from tabxai.stats.survival import CENSORED, EVENT, FOLLOW_UP, follow_up

LEVEL = 0.05
MOST_SITE_TERMS = 60

_SHAPES = (0.7, 0.2, 0.1)  # the weights of a straight line, a curve and a product in a feature's p-value
_RECORDING = 0.5  # the weight of a test of being recorded, where that of a value is 1
_PAIRS = 0.1  # the weight of all pairs together, for each feature
_TOGETHER = 0.5  # the weight of a test's summaries taken together, where that of all single ones is 1
_MOST_AXES = 8  # principal components of a group


@dataclass(frozen=True, eq=False)
class Signal:
    """The p-values are adjusted together. A *unit* is a feature or, after those, a group."""

    values: Array  # per unit
    recording: Array  # per feature
    pairs: dict[Pair, float]  # only those that stood out
    terms: list[Terms]
    regressions: dict[int, Regression]  # by class, for each against the rest; other outcomes have one
    # Per feature its column, and for a test the summary that goes most clearly with the outcome.
    leaders: list[int]


class _PValues(NamedTuple):
    """The p-values of one regression, not yet adjusted for multiple testing."""

    values: list[float]  # per unit
    recording: dict[int, float]
    pairs: dict[Pair, float]
    summaries: dict[int, float]  # by column: a summary's p-value when it alone stands for its test


def find_signal(
    schema: Schema,
    X: Rows,
    y: Array,
    *,
    patients: Array | None = None,
    sites: Array | None = None,
    groups: Sequence[tuple[int, ...]] = (),
    horizon: float = np.inf,
    recording: Mapping[str, Array] | None = None,
) -> Signal:
    """`y` holds the codes of classes, floats for a quantity, or follow-up, which is cut off at the `horizon`.

    `groups` hold positions of features. `recording` says by test how often and how lately it was measured.
    """
    wider, table, counted = with_recording(schema, X, recording or {})
    terms, regressions = fit_regressions(wider, table, y, patients, horizon, sites)
    n_features, fits = len(schema.members), list(regressions.values())
    by_class = [_p_values(regression, schema, terms, groups, counted) for regression in fits]

    def joined(p_values: list[float]) -> float:
        return cauchy_combination(p_values, np.ones(len(p_values))) if fits else 1.0

    values = [
        joined([tested.values[unit] for tested in by_class]) for unit in range(n_features + len(groups))
    ]
    indicators = dict.fromkeys(at for tested in by_class for at in tested.recording)
    recorded = [joined([tested.recording.get(at, 1.0) for tested in by_class]) for at in indicators]
    pairs = sorted({pair for tested in by_class for pair in tested.pairs})
    products = [
        min(1.0, len(fits) * min(tested.pairs.get(pair, 1.0) for tested in by_class)) for pair in pairs
    ]
    weights = [*_testable(fits, schema, terms, groups), *[_RECORDING] * len(recorded)]
    adjusted = weighted_false_discovery(
        np.array([*values, *recorded, *products]),
        np.array(weights + [_PAIRS * n_features / max(comb(n_features, 2), 1)] * len(pairs)),
        total=sum(weights) + _PAIRS * n_features,
    )
    of_recording = np.ones(n_features)
    of_recording[list(indicators)] = adjusted[len(values) : len(weights)]
    of_pairs = dict(zip(pairs, adjusted[len(weights) :].tolist(), strict=True))
    leaders = [
        min(members, key=lambda at: min((tested.summaries.get(at, 1.0) for tested in by_class), default=1.0))
        for members in schema.members
    ]
    return Signal(adjusted[: len(values)], of_recording, of_pairs, terms, regressions, leaders)


def pairs_of(model: Regression, schema: Schema) -> dict[int, Pair]:
    """By its column, the two features of each product that joins different ones."""
    products = {column: model.owners[column] for column in np.flatnonzero(model.kinds == PRODUCT).tolist()}
    pairs = {
        column: sorted(schema.owners[owners].tolist())
        for column, owners in products.items()
        if owners.max() < len(schema)
    }
    return {column: (first, second) for column, (first, second) in pairs.items() if first != second}


def fit_regressions(
    schema: Schema, X: Rows, y: Array, patients: Array | None, horizon: float, sites: Array | None = None
) -> tuple[list[Terms], dict[int, Regression]]:
    """The terms, and a regression for each outcome that is tested; none if the outcome does not vary.

    Each site gets an intercept. With very many sites, they are treated as clusters instead.
    """
    if sites is not None and len(np.unique(sites)) > MOST_SITE_TERMS:
        patients, sites = sites, None
    if y.dtype == FOLLOW_UP:
        y = follow_up(np.minimum(y["time"], horizon), np.where(y["time"] > horizon, CENSORED, y["status"]))
        outcomes = {1: y} if (y["status"] == EVENT).any() else {}
    elif y.dtype.kind == "f":
        outcomes = {0: (y - y.mean()) / y.std()} if np.ptp(y) else {}
    else:
        classes = np.unique(y).tolist()
        outcomes = {code: y == code for code in (classes if len(classes) > 2 else classes[1:])}
    if patients is not None:
        distinct, patients = np.unique(patients, return_inverse=True)
        patients = patients if len(distinct) < len(y) else None
    terms = terms_of(schema, X, knots_allowed(y, int((~schema.is_category).sum())))
    return terms, {
        output: Regression.of(terms, X, Outcome(outcome, patients), sites)
        for output, outcome in outcomes.items()
    }


def _testable(
    fits: list[Regression], schema: Schema, terms: list[Terms], groups: Sequence[tuple[int, ...]]
) -> list[bool]:
    """Whether each unit can be tested. A recoding or a constant cannot, so it takes no share of the false
    discovery rate.
    """
    sources = fits[0].sources if fits else {}
    alone = [any(at not in sources and terms[at].n_straight for at in members) for members in schema.members]
    return alone + [any(alone[at] for at in members) for members in groups]


def _p_values(
    model: Regression,
    schema: Schema,
    terms: list[Terms],
    groups: Sequence[tuple[int, ...]],
    counted: Mapping[int, list[int]],
) -> _PValues:
    n_features, products = len(schema.members), pairs_of(model, schema)
    alone = {
        column: model.fit.without(np.array([column])).estimate(np.eye(1)).p
        for column in {*model.missing.values(), *products}
    }
    straight = np.bincount(model.owners[model.kinds == STRAIGHT, 0][1:], minlength=len(schema))
    n_straight = schema.summed(straight[: len(schema)])
    pairs: dict[Pair, float] = {}
    for column, (first, second) in products.items():
        p = alone[column] * n_straight[first] * n_straight[second]  # it was the best of so many products
        pairs[first, second] = min(pairs.get((first, second), 1.0), float(p))
    values, recording, summaries = [], {}, dict[int, float]()
    of_counts = {at: _of_feature(model, at, 1.0) for at in {at for added in counted.values() for at in added}}
    for feature, members in enumerate(schema.members):
        of_products = min((p * (n_features - 1) for pair, p in pairs.items() if feature in pair), default=1)
        if len(members) == 1:
            values.append(_of_feature(model, members[0], of_products, terms[members[0]].trend()))
        else:
            summaries |= (each := _of_summaries(model, members))
            together = _of_group(model, members, of_products / len(members))
            values.append(
                cauchy_combination([*each.values(), together], [1 / len(each)] * len(each) + [_TOGETHER])
            )
        ways = [alone[model.missing[at]] for at in members if at in model.missing][:1]
        if ways := ways + [of_counts[at] for at in counted.get(feature, ())]:
            recording[feature] = ways[0] if len(ways) == 1 else cauchy_combination(ways, np.ones(len(ways)))
    for group in groups:
        columns = tuple(at for feature in group for at in schema.members[feature])
        values.append(
            _of_group(model, columns, min(values[at] for at in group) * (len(group) / len(columns)))
        )
    return _PValues(values, recording, pairs, summaries)


def _of_summaries(model: Regression, members: tuple[int, ...]) -> dict[int, float]:
    """The p-value of each summary's straight term in place of the whole test. Beside its near copies, none
    would show.
    """
    columns = model.of_values(members)
    is_straight = {
        summary: (model.owners[columns, 0] == summary) & (model.kinds[columns] == STRAIGHT)
        for summary in members
    }
    reduced, each = model.fit.without(columns) if len(columns) else None, np.eye(len(columns))
    return {
        summary: reduced.estimate(each[:, is_its_term]).p if reduced and is_its_term.any() else 1.0
        for summary, is_its_term in is_straight.items()
    }


def _of_feature(model: Regression, feature: int, of_products: float, trend: Array | None = None) -> float:
    columns = model.of_values((feature,))
    if not len(columns):
        return 1.0
    reduced, kinds, each = model.fit.without(columns), model.kinds[columns], np.eye(len(columns))
    straight = reduced.estimate(each[:, kinds == STRAIGHT]).p
    curved = reduced.estimate(each[:, kinds <= CURVED]).p if CURVED in kinds else straight
    if trend is not None:  # stages are tested as they would be if they were numbered
        straight = reduced.estimate(each[:, kinds == STRAIGHT] @ trend[:, None]).p
    return cauchy_combination([straight, curved, of_products], _SHAPES)


def _of_group(model: Regression, members: tuple[int, ...], of_best: float) -> float:
    """A group's p-value, which combines its first principal component, its leading components, and its best
    member.
    """
    columns = model.of_values(members)
    is_straight = model.kinds[columns] == STRAIGHT
    if not is_straight.any():
        return 1.0
    reduced, tests = model.fit.without(columns), []
    for is_tested, most in ((is_straight, 1), (model.kinds[columns] <= CURVED, _MOST_AXES)):
        table = model.fit.design[:, columns[is_tested]]
        scales = table.std(axis=0)
        _, sizes, axes = np.linalg.svd(table / scales, full_matrices=False)
        count = min(most, int((sizes > 0.1 * sizes[0]).sum()))
        mixes = np.zeros((len(columns), count))
        mixes[is_tested] = axes[:count].T / scales[:, None] * np.sqrt(len(table)) / sizes[:count]
        tests.append(reduced.estimate(mixes).p)
    return cauchy_combination([*tests, of_best * len(members)], (0.45, 0.45, 0.1))
