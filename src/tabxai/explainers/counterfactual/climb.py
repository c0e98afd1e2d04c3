"""Counterfactuals built up from the row, one move at a time."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.gower import Gower, differs
from tabxai.explainers.counterfactual.probe import Probe, ranks_within
from tabxai.explainers.counterfactual.space import Space

_RUNGS = (1 / 64, 1 / 24, 1 / 10, 1 / 5, 1 / 3, 0.55, 1.0)  # shares of the way to a limit
_MOST_CATEGORIES = 2 * len(_RUNGS)  # rarer ones are reached through the training rows that have them
_SHORTLIST = 32
_MOST_STALLS = 2


@dataclass(frozen=True)
class Ladder:
    """The single moves that are tried for every row: each category, and rungs up and down each number."""

    features: Array
    targets: Array  # a category, or the limit that the rung leads to
    shares: Array

    @classmethod
    def of(cls, space: Space, priority: Array, most: int) -> "Ladder":
        """At most `most` moves, on the features that come first in `priority`."""
        moves: list[tuple[int, float, float]] = []
        for feature in priority[(space.may_rise | space.may_fall)[priority]]:
            if space.is_category[feature]:
                moves += [(feature, code, 1.0) for code in space.codes[feature][:_MOST_CATEGORIES]]
            else:
                ends = [space.low[feature]] * int(space.may_fall[feature]) + [space.high[feature]] * int(
                    space.may_rise[feature]
                )
                moves += [(feature, end, share) for end in ends for share in _RUNGS]
        features, targets, shares = np.array(moves[:most]).reshape(-1, 3).T
        return cls(features.astype(np.intp), targets, shares)

    def values(self, space: Space, rows: Rows) -> Array:
        """rows × moves. A move that is forbidden, or the same as the one before, has the row's own value."""
        old = rows[:, self.features]
        start = np.where(np.isfinite(old), old, ((space.low + space.high) / 2)[self.features])
        values = space.legal(old, self.targets + (1 - self.shares) * (start - self.targets), self.features)
        repeated = np.zeros(values.shape, dtype=bool)
        repeated[:, 1:] = (values[:, 1:] == values[:, :-1]) & (self.features[1:] == self.features[:-1])
        return np.where(repeated, old, values)


class Climb:
    """Tries every single move once, and builds on what that showed."""

    def __init__(self, probe: Probe, gower: Gower, space: Space, ladder: Ladder) -> None:
        rows, every = probe.rows, np.arange(len(probe.rows))
        self._probe, self._features = probe, ladder.features
        self._values = ladder.values(space, rows)
        self._gaps = gower.gaps(self._values, rows[:, ladder.features], ladder.features)
        self._start = probe.ask_points(every, rows).margin
        real = differs(self._values, rows[:, ladder.features])
        self._flipped, self._margins = self._ask(rows, real)

    def single_moves(self, count: int) -> tuple[Array, Rows]:
        """Up to `count` counterfactuals a row that each change one feature, the nearest first."""
        owners, moves = np.nonzero(self._flipped)
        order = np.lexsort((self._gaps[owners, moves], owners))
        owners, moves = owners[order], moves[order]
        features, values = self._features[moves], self._values[owners, moves]
        rises = values > self._probe.rows[owners, features]
        lanes = (owners * self._probe.rows.shape[1] + features) * 2 + rises
        first = np.sort(np.unique(lanes, return_index=True)[1])
        kept = first[ranks_within(owners[first]) < count]
        points = self._probe.rows[owners[kept]]
        points[np.arange(len(kept)), features[kept]] = values[kept]
        return owners[kept], points

    def greedy(self, price: float) -> tuple[Array, Rows]:
        """Take the move with the most margin per cost until the class flips. A new feature costs `price` more.

        Only the moves that were best when last tried are tried again.
        """
        points, margin = self._probe.rows.copy(), self._start.copy()
        spent = np.zeros(points.shape)  # the gap so far, per feature
        has_flipped, stalls = np.zeros(len(points), dtype=bool), np.zeros(len(points), dtype=np.intp)
        tried, flipped, margins = self._gaps > 0, self._flipped, self._margins
        worth = np.full(self._gaps.shape, -np.inf)
        every = np.arange(len(points))
        while tried.any():
            extra = self._gaps - spent[:, self._features]
            fresh = _worth(margin, margins, extra, price * (spent[:, self._features] == 0))
            worth = np.where(tried, fresh, worth)
            fresh = np.where(tried, np.where(flipped, np.maximum(fresh, 1e-300), fresh), -np.inf)
            best = fresh.argmax(axis=1)
            moves = fresh[every, best] > 0
            moving, move = every[moves], best[moves]
            points[moving, self._features[move]] = self._values[moving, move]
            spent[moving, self._features[move]] = self._gaps[moving, move]
            margin[moving], has_flipped[moving] = margins[moving, move], flipped[moving, move]
            stalls += ~moves
            # A feature only ever moves further out, so the climb ends.
            open_ = (self._gaps > spent[:, self._features]) & (~has_flipped & (stalls < _MOST_STALLS))[
                :, None
            ]
            tried = open_ & _highest(np.where(open_, worth, -np.inf), _SHORTLIST)
            flipped, margins = self._ask(points, tried)
        return every[has_flipped], points[has_flipped]

    def _ask(self, points: Rows, tried: Array) -> tuple[Array, Array]:
        which, moves = np.nonzero(tried)
        flipped, margins = np.zeros(tried.shape, dtype=bool), np.full(tried.shape, -np.inf)
        flipped[tried], margins[tried] = self._probe.ask_moves(
            np.arange(len(points)), points, which, self._features[moves], self._values[tried]
        )
        return flipped, margins


def _worth(before: Array, after: Array, distance: Array, price: Array) -> Array:
    """Margin per cost. Of a move that overshoots, only the part that is needed counts."""
    with np.errstate(invalid="ignore", divide="ignore"):
        gain = after - before[:, None]
        part = np.where(after > 0, np.maximum(-before[:, None], 1e-9) / gain, 1.0)
        return np.where(np.isfinite(gain), gain * part / (distance * part + price), -np.inf)


def _highest(worth: Array, count: int) -> Array:
    chosen = np.zeros(worth.shape, dtype=bool)
    np.put_along_axis(chosen, np.argsort(-worth, axis=1, kind="stable")[:, :count], True, axis=1)
    return chosen
