"""Do two explainers tell the same story?"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.errors import InputError, check_whole
from tabxai.core.explanations.attributions import Attributions
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.chance import shuffled
from tabxai.metrics.inputs import as_matrices, undefined_where_nan

_TOP = 5

_Comparison = Callable[[Array, Array], Array]


def consistency(first: Any, second: Any, *, depths: Sequence[int] = (2, 3, 4, 5)) -> Array:
    """For each row, Spearman's correlation of the sizes over both top-n sets, averaged over n.

    High is good. Unrelated explanations score well below 0, not 0. A row is NaN if its correlation is
    undefined at any depth.

    Parameters
    ----------
    first, second : array of shape (rows, features)
        Two explainers' attributions of the same rows.
    depths : sequence of int, default (2, 3, 4, 5)
        The values of n.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> consistency([[4, 3, 2, 1]], [[-8, 6, 4, 2]])
    array([1.])
    """
    from tabxai.kernels.ranks import top_union_spearman  # numba loads only when it is needed

    if np.ndim(depths) != 1 or len(depths) == 0:
        raise InputError(f"depths must be a list such as [2, 3, 4, 5]; got {depths!r}.")
    for depth in depths:
        check_whole("Each depth", depth, low=1)
    left, right = as_matrices(first, second)
    scores = np.empty(len(left))
    sizes = [np.ascontiguousarray(np.abs(side)) for side in (left, right)]
    rising = np.array([min(depth, left.shape[1]) for depth in sorted(depths)], dtype=np.int64)
    tops, union = np.empty((2, rising[-1]), np.uint64), np.empty(2 * rising[-1], np.uint64)
    top_union_spearman(*sizes, rising, tops, union, scores)
    return undefined_where_nan(scores, left, right)


def top_k_overlap(first: Any, second: Any, *, k: int = _TOP) -> Array:
    """For each row, the share of the k largest features that both name. High is good.

    A feature with an attribution of 0 is not named; the share is of the longer list.

    Parameters
    ----------
    first, second : array of shape (rows, features)
        Two explainers' attributions of the same rows.
    k : int, default 5
        How many leading features count.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> top_k_overlap([[4, 3, 2, 1]], [[4, 1, 2, 3]], k=2)
    array([0.5])
    """
    left, right = as_matrices(first, second)
    named_left, named_right = _named(left, k), _named(right, k)
    longer = np.maximum(named_left.sum(axis=1), named_right.sum(axis=1))
    return undefined_where_nan(ratio((named_left & named_right).sum(axis=1), longer), left, right)


def sign_agreement(first: Any, second: Any, *, k: int = _TOP) -> Array:
    """For each row, the share of the features in both top-k lists that point the same way. High is good.

    A row is NaN if the lists have no feature in common.

    Parameters
    ----------
    first, second : array of shape (rows, features)
        Two explainers' attributions of the same rows.
    k : int, default 5
        How many leading features count.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> sign_agreement([[4, 3, 0]], [[2, -1, 0]])
    array([0.5])
    """
    left, right = as_matrices(first, second)
    both = _named(left, k) & _named(right, k)
    return ratio((both & (np.sign(left) == np.sign(right))).sum(axis=1), both.sum(axis=1))


def _named(values: Array, k: int) -> Array:
    check_whole("k", k, low=1)
    sizes = np.abs(values)
    named = np.zeros(values.shape, dtype=bool)
    np.put_along_axis(named, np.argsort(-sizes, axis=1, kind="stable")[:, :k], True, axis=1)
    return named & (sizes > 0)


def _pair_metric(
    name: str,
    question: str,
    comparison: Callable[[MetricOptions], tuple[str, _Comparison]],
    **declared: Any,
) -> Metric:
    def compute(explanation: Attributions, other: Attributions, options: MetricOptions) -> dict[str, Array]:
        setting, score = comparison(options)
        # Two models may predict different classes, and explanations of different classes need not agree.
        same_class = explanation.class_index == other.class_index
        return {setting: np.where(same_class, score(explanation.values, other.values), np.nan)}

    def chance(
        explanation: Attributions, other: Attributions, options: MetricOptions, seed: int
    ) -> dict[str, Array]:
        setting, score = comparison(options)
        return {setting: shuffled(score, explanation.values, other.values, seed)}

    return Metric(
        name=name, question=question, compute=compute, chance=chance, better="high", high=1, **declared
    )


METRICS = (
    _pair_metric(
        "consistency",
        "Do two explainers rank the leading features alike?",
        lambda options: ("", partial(consistency, depths=options.depths)),
        requires=frozenset({"attributions"}),
        low=-1,
        headline=True,
    ),
    _pair_metric(
        "top_k_overlap",
        "Do two explainers name the same leading features?",
        lambda _: (f"k={_TOP}", top_k_overlap),
        requires=frozenset({"attributions"}),
        low=0,
    ),
    _pair_metric(
        "sign_agreement",
        "Do two explainers agree on which way their shared leading features push?",
        lambda _: (f"k={_TOP}", sign_agreement),
        requires=frozenset({"attributions", "signs"}),
        low=0,
    ),
)
