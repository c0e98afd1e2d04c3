"""Counterfactuals found from outside: rows of another class, drawn in towards the row.

They cross the plateaus on which no single move changes the model's output.
"""

import numpy as np

from tabxai.core import streams
from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import Gower
from tabxai.data.neighbours import spread
from tabxai.explainers.counterfactual.probe import Probe, ranks_within
from tabxai.explainers.counterfactual.space import Space
from tabxai.explainers.unlike import UnlikeRows, leaves_of
from tabxai.models.model import Model

_NEAREST = 16
_SPREAD = 16
_SCATTERED = 48
GUIDES = _NEAREST + _SPREAD + _SCATTERED
_DRAWN_FURTHER = 16
_HALVINGS = 3


class Guides:
    """For each row: the nearest unlike training rows, unlike rows from all over, and scattered points."""

    def __init__(self, unlike: UnlikeRows, space: Space) -> None:
        self._unlike = unlike
        self._scattered = _scattered(space)
        self._spread = np.zeros((len(unlike.by_class), _SPREAD), dtype=np.intp)
        for class_index in range(len(unlike.by_class)):
            if others := unlike.others(class_index):
                positions = np.concatenate([search.positions for search in others])
                self._spread[class_index] = np.resize(positions[spread(len(positions), _SPREAD)], _SPREAD)

    def of(self, rows: Rows, class_index: Array) -> Array:
        """rows × guides × features. Where unlike rows run out, any training row stands in."""
        positions = np.hstack([self._unlike.nearest(rows, class_index, _NEAREST), self._spread[class_index]])
        scattered = np.broadcast_to(self._scattered, (len(rows), *self._scattered.shape))
        return np.concatenate([self._unlike.training[positions], scattered], axis=1)


def one_per_leaf(model: Model, training: Rows) -> Rows:
    """For a single small tree, a training row from each leaf. For any other model, no rows."""
    if model.trees is None or len(model.trees.forest.roots) > 1:
        return training[:0]
    first = np.unique(leaves_of(model.trees, training), return_index=True)[1]
    return training[first if len(first) <= GUIDES else first[:0]]


def within_reach(probe: Probe, gower: Gower, space: Space, guides: Rows, reach: Array) -> tuple[Array, Rows]:
    """Cut the same guides back for every row, as `drawn_in` does, and return those that still flip the class."""
    owners = np.repeat(np.arange(len(reach)), len(guides))
    points = _cut_back(
        gower, space, probe.rows[owners], np.tile(guides, (len(reach), 1)), reach[owners, None]
    )
    valid = probe.ask_points(owners, points).flipped
    return owners[valid], points[valid]


def drawn_in(
    probe: Probe, gower: Gower, space: Space, guides: Array, reach: Array, count: int
) -> tuple[Array, Rows]:
    """Up to `count` guides a row that are valid when no feature may move further than the row's `reach`.

    Whatever beats a counterfactual at a summed distance d moves each feature by less than d. And a guide
    in a box of the other class, such as a leaf, stays in it when so cut back, if the box is within reach.
    """
    owners = np.repeat(np.arange(len(guides)), guides.shape[1])
    points = guides.reshape(len(owners), -1)
    levels = []
    for level in range(_HALVINGS + 1):
        rows = probe.rows[owners]
        points = _cut_back(gower, space, rows, points, reach[owners, None] / 2**level)
        kept = np.flatnonzero(probe.ask_points(owners, points).flipped)
        kept = kept[np.argsort(gower.between(rows[kept], points[kept]), kind="stable")]
        kept = kept[ranks_within(owners[kept]) < _DRAWN_FURTHER]
        owners, points = owners[kept], points[kept]
        levels.append((owners, points))
    # The nearest of each level, from the innermost outwards, then the second nearest of each.
    turns = np.concatenate([ranks_within(owners) for owners, _ in reversed(levels)])
    owners, points = (np.concatenate(parts) for parts in zip(*reversed(levels), strict=True))
    order = np.argsort(turns, kind="stable")
    kept = order[ranks_within(owners[order]) < count]
    return owners[kept], points[kept]


def _cut_back(gower: Gower, space: Space, rows: Rows, points: Rows, reach: Array) -> Rows:
    stride = reach * gower.span
    near = np.where(
        space.is_category | ~np.isfinite(rows), rows, np.clip(points, rows - stride, rows + stride)
    )
    return space.legal(rows, np.where(reach >= 1, points, near))


def _scattered(space: Space) -> Rows:
    """Points all over the allowed ranges. They are the same in every run, so the search needs no seed."""
    draws = streams.uniforms(streams.number_keys(np.arange(len(space.low)), "guides"), _SCATTERED).T
    # Stretched, so that half of the cells lie at a limit: that is where a monotone model is most extreme.
    points = space.low + np.clip(2 * draws - 0.5, 0, 1) * (space.high - space.low)
    for feature in np.flatnonzero(space.is_category):
        codes = space.codes[feature]
        points[:, feature] = codes[(draws[:, feature] * len(codes)).astype(np.intp)] if len(codes) else np.nan
    return points
