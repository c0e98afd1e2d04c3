"""A forest arranged for the TreeSHAP kernel, with the user's columns as players."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.kernels.prediction import BLOCK, rows_going_left
from tabxai.kernels.simd import aligned
from tabxai.kernels.tree_shap import Game, add_shapley_values, work_size
from tabxai.models.trees.layout import Layout


class ShapleyValues:
    """The path-dependent Shapley values of a forest's margins.

    `sources` names the player of each column that the trees see, so a one-hot group is one player: its
    columns are present or absent together. That is not the same as summing their separate values.
    """

    def __init__(self, layout: Layout, sources: Array, n_players: int) -> None:
        forest = layout.forest
        self._layout, self._n_players = layout, n_players
        columns, players = np.unique(sources[forest.feature[layout.inner]], return_inverse=True)
        player = np.zeros(len(forest.left), dtype=np.uint32)
        player[layout.inner] = players
        self._n_points = (_most_players(layout, player) + 1) // 2
        self._game = Game(
            forest.left,
            forest.right,
            layout.split_of_node,
            player,
            layout.left_share,
            columns.astype(np.int64),
            *_quadratures(self._n_points),
            len(layout.levels),
        )
        self._values = np.ascontiguousarray(forest.value.T)
        self.base = self._expected_margins()

    def of(self, inputs: Array, margin: int) -> Array:
        """rows × players, for one margin. With `base[margin]` each row adds up to that margin."""
        forest, width = self._layout.forest, len(self._values)
        values = np.zeros((len(inputs), self._n_players))
        sets, work = self._layout.empty_sets(), aligned(work_size(self._game), np.float64)
        for start in range(0, len(inputs), BLOCK):
            rows_going_left(inputs[start : start + BLOCK], self._layout.splits, sets)
            for column in range(min(width, margin + 1)):
                trees = (forest.first_output + column == margin) & (self._n_points > 0)
                if trees.any():
                    roots, n_points = forest.roots[trees], self._n_points[trees]
                    block = values[start : start + BLOCK]
                    add_shapley_values(self._game, roots, n_points, self._values[column], sets, work, block)
        values /= forest.divisor
        return values

    def _expected_margins(self) -> Array:
        forest = self._layout.forest
        reach = np.where(forest.left < 0, self._layout.reach(), 0.0)
        sums = np.zeros(len(forest.base))
        for column, values in enumerate(self._values):
            np.add.at(sums, forest.first_output + column, np.add.reduceat(reach * values, forest.roots))
        return forest.base + sums / forest.divisor


def _most_players(layout: Layout, player: Array) -> Array:
    """Per tree, the most distinct players on one path."""
    forest = layout.forest
    distinct = np.zeros(len(player), dtype=np.int64)
    # One pass per 64 players, each with a bit per player that was met on the way down.
    for first in range(0, int(player.max()) + 1, 64):
        met = np.zeros(len(player), dtype=np.uint64)
        for nodes in layout.levels:
            bit = player[nodes].astype(np.int64) - first
            own = ((bit >= 0) & (bit < 64)).astype(np.uint64) << (bit % 64).astype(np.uint64)
            met[forest.left[nodes]] = met[forest.right[nodes]] = met[nodes] | own
        distinct += np.bitwise_count(met)
    return np.maximum.reduceat(distinct, forest.roots)


def _quadratures(n_points: Array) -> tuple[Array, Array]:
    points, weights = np.zeros((2, n_points.max() + 1, n_points.max()))
    for n in np.unique(n_points[n_points > 0]):
        on_both_sides, doubled = np.polynomial.legendre.leggauss(int(n))
        points[n, :n], weights[n, :n] = (on_both_sides + 1) / 2, doubled / 2
    return points, weights
