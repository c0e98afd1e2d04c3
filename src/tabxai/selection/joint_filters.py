"""Filters that judge a column together with the others."""

import numpy as np
from scipy.spatial.distance import cdist

from tabxai.core.arrays import Array
from tabxai.core.streams import generator
from tabxai.selection.columns import Matrix, binned, blocks, by_block, table_information

_POOL, _STEPS = 500, 100
_ROWS, _PROBES, _NEIGHBOURS = 4000, 250, 10


def mrmr(X: Matrix, y: Array, *, is_category: Array) -> Array:
    """Greedy: information on the class less the mean information shared with the columns already taken.

    The first 100 are taken from the 500 most relevant; the others follow by relevance.
    """
    relevance = by_block(X, is_category, lambda block, flags: table_information(binned(block, flags), y))
    by_relevance = np.argsort(-relevance.round(12), kind="stable")
    pool = by_relevance[:_POOL]
    codes = np.vstack([binned(block, is_category[pool][span]) for span, block in blocks(X[:, pool])])
    scores = np.empty(len(relevance))
    scores[by_relevance] = -np.arange(len(relevance))
    gain, shared = relevance[pool], np.zeros(len(pool))
    for step in range(min(_STEPS, len(pool))):
        taken = np.argmax((gain - shared / max(step, 1)).round(12))
        scores[pool[taken]], gain[taken] = _STEPS - step, -np.inf
        shared += np.maximum(table_information(codes, codes[taken]), 0)
    return scores


def relieff(X: Matrix, y: Array, *, is_category: Array, random_state: int) -> Array:
    """How much more a column differs between near rows of other classes than between those of one class.

    It looks at the 10 nearest rows of each class for up to 250 rows, among up to 4,000.
    """
    rows = generator("relieff", random_state).permutation(len(y))[:_ROWS]
    X, y, n_probes = X[rows], y[rows], min(_PROBES, len(rows))
    distances = np.zeros((n_probes, len(y)))
    for span, block in blocks(X):
        flags = is_category[span]
        numbers, codes = np.ascontiguousarray(_unit_range(block[~flags]).T), block[flags].T
        if not flags.all():
            distances += cdist(numbers[:n_probes], numbers, "cityblock")
        if flags.any():
            distances += cdist(codes[:n_probes], codes, "hamming") * flags.sum()
    probes, neighbours, weights = _weighted_pairs(distances, y)
    scores = np.empty(X.shape[1])
    for span, block in blocks(X, height=len(weights)):
        scaled = np.ascontiguousarray(_unit_range(block).T)
        gaps = np.abs(scaled[probes] - scaled[neighbours])
        gaps[:, is_category[span]] = gaps[:, is_category[span]] > 0
        scores[span] = weights @ gaps / n_probes
    return scores


def _unit_range(block: Array) -> Array:
    spread = np.ptp(block, axis=1, keepdims=True)
    return (block - block.min(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)


def _weighted_pairs(distances: Array, y: Array) -> tuple[Array, Array, Array]:
    """Each probe with its neighbours. Those of its class weigh −1 in all, the others +1 by class share."""
    probes = np.arange(len(distances))
    distances[probes, probes] = np.inf
    shares = np.bincount(y) / len(y)
    parts = []
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        nearest = members[np.argsort(distances[:, members], axis=1, kind="stable")[:, :_NEIGHBOURS]]
        is_other = nearest != probes[:, None]
        rest = np.maximum(1 - shares[y[probes]], shares[label])
        weight = np.where(y[probes] == label, -1, shares[label] / rest) / np.maximum(is_other.sum(axis=1), 1)
        owners = np.nonzero(is_other)[0]
        parts.append((owners, nearest[is_other], weight[owners]))
    first, second, weights = map(np.concatenate, zip(*parts, strict=True))
    return first, second, weights
