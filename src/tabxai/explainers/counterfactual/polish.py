"""Bringing valid counterfactuals back towards their rows for as long as they stay valid."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import Gower, differs
from tabxai.core.rounding import roundest
from tabxai.explainers.counterfactual.probe import Probe
from tabxai.explainers.counterfactual.space import Space

_PRECISION = 0.005  # a move is settled when it is known to within this share of itself
_MOST_HALVINGS = 24


def pruned(probe: Probe, gower: Gower, owners: Array, points: Rows) -> Rows:
    """Undo whole changes, the least useful first, until none can go."""
    points = points.copy()
    active = np.arange(len(points))
    while len(active):
        order, spare = _least_useful_first(probe, gower, owners[active], points[active], spare_first=True)
        count = spare.sum(axis=1)
        active, order, count = active[count > 0], order[count > 0], count[count > 0]
        points[active] = _without_longest_run(probe, owners[active], points[active], order, count)
    return points


def _without_longest_run(probe: Probe, owners: Array, points: Rows, order: Array, count: Array) -> Rows:
    """Undo the longest prefix of the changes in `order` that bisection finds to be spare. The first is known to be."""
    rows, rank = probe.rows[owners], np.argsort(order, axis=1)
    good, bad = np.ones(len(points), dtype=np.intp), count + 1
    length = count.copy()  # all at once is worth the first try: most features do not matter to most models
    while len(active := np.flatnonzero(bad - good > 1)):
        tried = np.where(rank[active] < length[active, None], rows[active], points[active])
        flipped = probe.ask_points(owners[active], tried).flipped
        good[active[flipped]], bad[active[~flipped]] = length[active[flipped]], length[active[~flipped]]
        length = (good + bad) // 2
    return np.where(rank < good[:, None], rows, points)


def shortened(probe: Probe, gower: Gower, space: Space, owners: Array, points: Rows) -> Rows:
    """Shorten each change in turn, the least useful first. For a linear model that order is the best."""
    points = points.copy()
    order, _ = _least_useful_first(probe, gower, owners, points, spare_first=False)
    counts = differs(points, probe.rows[owners]).sum(axis=1)
    for turn in range(counts.max(initial=0)):
        active = np.flatnonzero(counts > turn)
        points[active, order[active, turn]] = _shortest(
            probe, space, owners[active], points[active], order[active, turn]
        )
    return points


def _shortest(probe: Probe, space: Space, owners: Array, points: Rows, features: Array) -> Array:
    """For one feature of each point, bisect for the valid value that is nearest to the row's."""
    every = np.arange(len(points))
    old, good = probe.rows[owners, features], points[every, features]
    undone = probe.ask_moves(owners, points, every, features, old).flipped
    good[undone] = old[undone]
    bad = old.copy()
    active = np.flatnonzero(~undone & ~space.is_category[features] & np.isfinite(old))
    for halving in range(_MOST_HALVINGS):
        # Most moves are already as short as they can be, which one question shows.
        share = _PRECISION if halving == 0 else 0.5
        middle = space.legal(
            old[active], good[active] + share * (bad[active] - good[active]), features[active]
        )
        between = (middle - bad[active]) * (good[active] - middle) > 0
        asked, middle = active[between], middle[between]
        flipped = probe.ask_moves(owners, points, asked, features[asked], middle).flipped
        good[asked[flipped]], bad[asked[~flipped]] = middle[flipped], middle[~flipped]
        active = active if halving == 0 else asked
        active = active[
            np.abs(good[active] - bad[active]) > 1.1 * _PRECISION * np.abs(good[active] - old[active])
        ]
        if len(active) == 0:
            break
    return good


def _least_useful_first(
    probe: Probe, gower: Gower, owners: Array, points: Rows, *, spare_first: bool
) -> tuple[Array, Array]:
    """Each point's features by the margin that they buy per distance, and which changes can be undone alone."""
    rows = probe.rows[owners]
    changed = differs(points, rows)
    which, features = np.nonzero(changed)
    margin = probe.ask_points(owners, points).margin
    without = probe.ask_moves(owners, points, which, features, rows[changed])
    gaps = gower.gaps(points, rows)
    use, spare = np.zeros(points.shape), np.zeros(points.shape, dtype=bool)
    with np.errstate(invalid="ignore"):  # both margins are −inf once the budget is spent
        use[changed] = (margin[which] - without.margin) / gaps[changed]
    spare[changed] = without.flipped
    return np.lexsort((-gaps, use, ~spare if spare_first else ~changed)), spare


def rounded(probe: Probe, space: Space, owners: Array, points: Rows) -> Rows:
    """Lengthen each change a little, to a value of few digits. A point that is then not valid stays as it was."""
    old = probe.rows[owners]
    is_free = differs(points, old) & (space.step == 0) & np.isfinite(old)
    further = np.clip(points + _PRECISION / 2 * (points - old), space.low, space.high)
    tried = points.copy()
    tried[is_free] = roundest(np.minimum(points, further)[is_free], np.maximum(points, further)[is_free])
    roundable = np.flatnonzero(is_free.any(axis=1))
    lost = roundable[~probe.ask_points(owners[roundable], tried[roundable]).flipped]
    tried[lost] = points[lost]
    return tried
