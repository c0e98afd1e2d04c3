"""A few training rows that stand for all of them."""

import numpy as np

from tabxai.core.arrays import Rows
from tabxai.core.streams import generator, pools_of
from tabxai.explainers.bins import Bins
from tabxai.explainers.hooks import Batch, Context

_MOST_CANDIDATES = 10_000


def background_pools(batch: Batch) -> list[tuple[int, ...]]:
    """Per row, the key of its background.

    Outside a run an explainer has one background, and so one base value. In a run each pool has its own, so that the
    error from choosing a background averages out over the rows.
    """
    if batch.patients is None:
        return [()] * len(batch.rows)
    return [(pool,) for pool in pools_of(batch.patients).tolist()]


def representative_rows(context: Context, count: int, stream: str, *pool: int) -> Rows:
    """`count` training rows. Each pass has its own, so that the error of the choice shows in repeatability."""
    if count == len(context.background):
        return np.array(context.background, order="C")
    key: tuple[int | str, ...] = (context.seed, "kernel-shap background", stream, count, *pool)
    return context.memo.get(key, lambda: _choose(context, count, generator(*key)))


def _choose(context: Context, count: int, rng: np.random.Generator) -> Rows:
    """Sort the rows by the model's output, cut them into `count` equal parts, and take one row of each.

    From each part, take the row whose bins are so far the most underrepresented (kernel herding).
    """
    training = context.background
    candidates = training[rng.permutation(len(training))[: max(count, _MOST_CANDIDATES)]]
    outputs = context.model.predict(candidates)
    order = np.lexsort((outputs.max(axis=1), outputs.argmax(axis=1)))
    bounds = (np.arange(count + 1) * len(order) + rng.integers(count)) // count
    bins = Bins.of(context.model.schema, candidates)
    states = bins.states(candidates) + np.cumsum(bins.missing + 1) - (bins.missing + 1)
    frequencies = np.bincount(states.ravel())
    shortfalls = np.zeros_like(frequencies)  # whole numbers, so that ties break alike everywhere
    chosen = np.empty(count, dtype=np.intp)
    for part in rng.permutation(count):
        members = rng.permutation(order[bounds[part] : bounds[part + 1]])
        shortfalls += frequencies
        chosen[part] = members[shortfalls[states[members]].sum(axis=1).argmax()]
        shortfalls[states[chosen[part]]] -= len(candidates)
    return np.ascontiguousarray(candidates[chosen])
