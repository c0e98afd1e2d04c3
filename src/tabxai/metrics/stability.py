"""Does a patient's explanation stay when the model is trained on other patients?"""

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.metrics.base import Metric

_PLACES = 5


def leading(values: Array, count: int | None = None) -> Array:
    """rows × places: the positions of the largest attributions, with −1 where no more are named.

    Of few features, half are taken, since all of them would agree by necessity.
    """
    count = count or int(np.clip(values.shape[1] // 2, 1, _PLACES))
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count]
    return np.where(np.take_along_axis(values, order, axis=1) != 0, order, -1)


def _stability(explanation: Attributions, refit_leaders: Array) -> dict[str, Array]:
    count = refit_leaders.shape[2]
    leaders = leading(explanation.values, count)[:, None, :]
    shared = ((refit_leaders[..., None] == leaders[:, :, None, :]) & (leaders[:, :, None, :] >= 0)).sum(
        axis=(2, 3)
    )
    longer = np.maximum((leaders >= 0).sum(axis=2), (refit_leaders != -1).sum(axis=2))
    counts = ~np.isnan(refit_leaders[:, :, 0]) & (longer > 0)
    return {f"k={count}": ratio((counts * shared / np.maximum(longer, 1)).sum(axis=1), counts.sum(axis=1))}


def _chance(explanation: Attributions, refit_leaders: Array) -> dict[str, Array]:
    count = refit_leaders.shape[2]
    return {f"k={count}": np.full(len(explanation), min(1, count / explanation.values.shape[1]))}


METRICS = (
    Metric(
        name="refit_stability",
        question="What share of a patient's leading features stays when the model is trained on other patients?",
        compute=_stability,
        chance=_chance,
        requires=frozenset({"attributions"}),
        better="high",
        low=0,
        high=1,
    ),
)
