"""How much is there to read?"""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import check_number
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.rules import Rules
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.inputs import as_matrix, undefined_where_nan


def simplicity(values: Any, *, tau: float = 0.1) -> Array:
    """For each row, the number of features whose size exceeds `tau` times the largest. Low is good.

    Parameters
    ----------
    values : array of shape (rows, features)
        The attributions.
    tau : float, default 0.1
        The share of the largest size that a feature must exceed.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> simplicity([[1.0, -0.5, 0.05]], tau=0.1)
    array([2.])
    """
    check_number("tau", tau, low=0, high=1)
    sizes = np.abs(as_matrix(values))
    return undefined_where_nan((sizes > tau * sizes.max(axis=1, keepdims=True)).sum(axis=1), sizes)


def _counts(explanation: Attributions, options: MetricOptions) -> dict[str, Array]:
    return {f"tau={tau:g}": simplicity(explanation.values, tau=tau) for tau in options.taus}


def _at_cap(explanation: Attributions, options: MetricOptions) -> dict[str, Array]:
    counts = _counts(explanation if explanation.of_summaries is None else explanation.opened(), options)
    cap = np.inf if explanation.cap is None else explanation.cap
    return {setting: np.where(np.isnan(count), np.nan, count >= cap) for setting, count in counts.items()}


def _rule_length(explanation: Rules, options: MetricOptions) -> Array:
    return explanation.n_predicates if options.rule_length == "predicates" else explanation.used.sum(axis=1)


METRICS = (
    *(
        Metric(
            name="simplicity",
            question=f"How many {unit} matter in the explanation?",
            compute=_counts,
            requires=frozenset({kind}),
            better="low",
            low=0,
            high=np.inf,
            unit=unit,
            headline=True,
            population_sd=True,
        )
        for kind, unit in (("attributions", "features"), ("terms", "terms"))
    ),
    Metric(
        name="simplicity",
        question="How long is the rule?",
        compute=_rule_length,
        requires=frozenset({"rules"}),
        better="low",
        low=0,
        high=np.inf,
        unit="conditions",
        headline=True,
        population_sd=True,
    ),
    Metric(
        name="at_cap",
        question="How often is simplicity only the most features that the method may name?",
        compute=_at_cap,
        requires=frozenset({"attributions", "neighbourhood"}),
        better="low",
        low=0,
        high=1,
        binary=True,
    ),
)
