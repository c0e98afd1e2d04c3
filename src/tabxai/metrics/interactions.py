"""Do an EBM's terms and a tree model's SHAP interaction values name the same main effects and pairs?"""

from collections.abc import Iterator
from math import comb

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.metrics.base import Metric
from tabxai.metrics.stability import leading

MOST_MAIN_EFFECTS, MOST_PAIRS = 5, 3

_ROUNDING = 1e-9  # of a row's largest effect


def leading_terms(effects: Array) -> Array:
    """From rows × features × features, each row's leading main effects and then its leading pairs. −1 is none."""
    largest = np.abs(effects).max(axis=(1, 2), keepdims=True)
    effects = np.where(np.abs(effects) > _ROUNDING * largest, effects, 0)
    first, second = np.triu_indices(effects.shape[1], 1)
    places = []
    for values, most in (
        (np.einsum("rii->ri", effects), MOST_MAIN_EFFECTS),
        (effects[:, first, second], MOST_PAIRS),
    ):
        leaders = leading(values, int(np.clip(values.shape[1] // 2, 1, most)))
        places.append(np.pad(leaders, ((0, 0), (0, most - leaders.shape[1])), constant_values=-1))
    return np.hstack(places)


def _lists(
    explanation: Attributions, terms: Array, other_terms: Array
) -> Iterator[tuple[str, Array, Array, int]]:
    """By setting: both sides' leaders, and how many terms there are to choose from."""
    n_features, cut = explanation.rows.shape[1], MOST_MAIN_EFFECTS
    yield "main effects", terms[:, :cut], other_terms[:, :cut], n_features
    yield "pairs", terms[:, cut:], other_terms[:, cut:], comb(n_features, 2)


def _agreement(
    explanation: Attributions, other: Attributions, terms: Array, other_terms: Array
) -> dict[str, Array]:
    scores = {}
    for setting, ours, theirs, _ in _lists(explanation, terms, other_terms):
        shared = ((ours[:, :, None] == theirs[:, None, :]) & (ours[:, :, None] >= 0)).sum(axis=(1, 2))
        share = ratio(shared, np.maximum((ours >= 0).sum(axis=1), (theirs >= 0).sum(axis=1)))
        scores[setting] = np.where(explanation.class_index == other.class_index, share, np.nan)
    return scores


def _chance(explanation: Attributions, terms: Array, other_terms: Array) -> dict[str, Array]:
    """With one side's features shuffled, lists of a and b out of n terms share ab/n on average."""
    return {
        setting: np.minimum((ours >= 0).sum(axis=1), (theirs >= 0).sum(axis=1)) / max(count, 1)
        for setting, ours, theirs, count in _lists(explanation, terms, other_terms)
    }


METRICS = (
    Metric(
        name="interaction_consistency",
        question="Do EBM's terms and a tree model's SHAP interaction values name the same main effects and pairs?",
        compute=_agreement,
        chance=_chance,
        requires=frozenset({"attributions"}),
        better="high",
        low=0,
        high=1,
    ),
)
