"""On synthetic data: does the explanation find the effects that were put in?"""

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.metrics.base import Metric
from tabxai.metrics.chance import shuffled
from tabxai.metrics.inputs import as_matrices


def _shared_weight(truth: Array, values: Array) -> Array:
    """The overlap of the two ways to share a total of 1 among the features. Units and signs drop out."""
    values = np.pad(
        values, ((0, 0), (0, truth.shape[1] - values.shape[1]))
    )  # features that selection dropped
    sizes = [np.abs(side) for side in as_matrices(truth, values)]
    return np.minimum(*(ratio(side, side.sum(axis=1, keepdims=True)) for side in sizes)).sum(axis=1)


def _recovery(explanation: Attributions, truth: Array) -> Array:
    return _shared_weight(truth, explanation.values)


def _chance(explanation: Attributions, truth: Array, seed: int) -> Array:
    return shuffled(_shared_weight, truth, explanation.values, seed)


METRICS = (
    Metric(
        name="recovery",
        question="What share of the explanation's weight lies where the known truth has it?",
        compute=_recovery,
        chance=_chance,
        requires=frozenset({"attributions"}),
        better="high",
        low=0,
        high=1,
        headline=True,
    ),
)
