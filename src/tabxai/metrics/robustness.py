"""Does the explanation hold still when the row barely moves, or when only the seed changes?"""

from typing import Any, Literal

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.errors import check_choice
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.rules import Rules
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.inputs import as_matrices

SETTING_UNITS = {"norm=range": "share of the range"}  # settings that have a unit of their own


def robustness(before: Any, after: Any, *, norm: Literal["l1", "l2"] = "l1") -> Array:
    """For each row, the total shift of the attributions, in their own unit. Low is good.

    Parameters
    ----------
    before, after : array of shape (rows, features)
        The attributions of the rows as recorded, and with noise.
    norm : {"l1", "l2"}, default "l1"
        The sum of the shifts' sizes, or their Euclidean length.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> robustness([[1.0, 2.0]], [[4.0, -2.0]]), robustness([[1.0, 2.0]], [[4.0, -2.0]], norm="l2")
    (array([7.]), array([5.]))
    """
    check_choice("norm", norm, ("l1", "l2"))
    left, right = as_matrices(before, after)
    return np.linalg.norm(left - right, ord=1 if norm == "l1" else 2, axis=1)


def relative_robustness(before: Any, after: Any) -> Array:
    """For each row, the total shift over the total size of both explanations: 0 to 1. Low is good.

    Parameters
    ----------
    before, after : array of shape (rows, features)
        The attributions of the rows as recorded, and with noise.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> relative_robustness([[1.0, 0.0]], [[3.0, 0.0]])
    array([0.5])
    """
    left, right = as_matrices(before, after)
    return ratio(np.abs(left - right).sum(axis=1), (np.abs(left) + np.abs(right)).sum(axis=1))


def _shift_over_range(before: Attributions, after: Attributions) -> Array:
    """The benchmark paper's form: each element's shift over the range of all the explainer's values."""
    left, right = before.values, after.values
    if before.conditions is not None and after.conditions is not None:
        return _condition_shift(left, right, before.conditions, after.conditions)
    if before.reconstruction is not None and len(before.labels) == 2:
        left, right = np.hstack([left, -left]), np.hstack([right, -right])  # both classes' columns
    return np.abs(left - right) / (np.ptp([left, right]) or 1.0)


def _condition_shift(left: Array, right: Array, left_bins: Array, right_bins: Array) -> Array:
    """The mean over both explanations' conditions; one that an explanation lacks has the weight 0 there."""
    shared = (left_bins == right_bins) & (left_bins >= 0)
    shifts = np.where(shared, np.abs(left - right), np.abs(left) + np.abs(right)).sum(axis=1)
    conditions = (left_bins >= 0).sum(axis=1) + (right_bins >= 0).sum(axis=1) - shared.sum(axis=1)
    spread = np.max([left, right], initial=0) - np.min([left, right], initial=0)
    return ratio(shifts, conditions) / (spread or 1.0)


def _shift(explanation: Attributions, perturbed: Attributions, options: MetricOptions) -> dict[str, Array]:
    if options.shift == "range":
        return {"norm=range": _shift_over_range(explanation, perturbed)}
    setting = "" if options.shift == "l1" else f"norm={options.shift}"
    return {setting: robustness(explanation.values, perturbed.values, norm=options.shift)}


def _relative_shift(explanation: Attributions, perturbed: Attributions) -> Array:
    return relative_robustness(explanation.values, perturbed.values)


def _seed_shift(explanation: Attributions, repeated: Attributions) -> Array:
    return relative_robustness(explanation.values, repeated.values)


def _rule_change(explanation: Rules, perturbed: Rules) -> Array:
    """1 − Jaccard of the rules' features. Two empty rules are the same rule."""
    before, after = (rules.schema.summed(rules.used) > 0 for rules in (explanation, perturbed))
    return (before ^ after).sum(axis=1) / np.maximum((before | after).sum(axis=1), 1)


def _seed_rule_change(explanation: Rules, repeated: Rules) -> Array:
    return _rule_change(explanation, repeated)


def _flipped(explanation: Rules, perturbed: Rules) -> Array:
    return explanation.class_index != perturbed.class_index


def _metric(name: str, kind: str, question: str, compute: Any, high: float = 1, **declared: Any) -> Metric:
    requires = frozenset({kind})
    return Metric(
        name=name,
        question=question,
        compute=compute,
        requires=requires,
        better="low",
        low=0,
        high=high,
        **declared,
    )


METRICS = (
    *(
        metric
        for kind in ("attributions", "terms")
        for metric in (
            _metric(
                "robustness",
                kind,
                "How far does the explanation shift under slight noise?",
                _shift,
                high=np.inf,
                unit="{unit}",
                headline=True,
            ),
            _metric(
                "relative_robustness",
                kind,
                "What share of the explanation shifts under slight noise?",
                _relative_shift,
                headline=True,
            ),
            _metric(
                "repeatability",
                kind,
                "What share of the explanation shifts with the seed alone?",
                _seed_shift,
            ),
        )
    ),
    _metric(
        "robustness",
        "rules",
        "What share of the rule's features changes under slight noise?",
        _rule_change,
        headline=True,
        population_sd=True,
    ),
    _metric(
        "repeatability",
        "rules",
        "What share of the rule's features changes with the seed alone?",
        _seed_rule_change,
    ),
    _metric(
        "prediction_flips",
        "rules",
        "How often does the noise change the prediction, and with it what the rule explains?",
        _flipped,
        binary=True,
    ),
)
