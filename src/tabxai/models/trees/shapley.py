"""A forest arranged for the TreeSHAP kernel, with the user's columns as players."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import beta

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.kernels.interventional import MOST_PLAYERS, add_interventional_values
from tabxai.kernels.prediction import BLOCK
from tabxai.kernels.tree_shap import Game, add_shapley_values, empty_work
from tabxai.models.trees.layout import Layout

_gauss_legendre = cache(np.polynomial.legendre.leggauss)


class ShapleyValues:
    """The Shapley values of a forest's margins.

    `sources` names the player of each column that the trees see, so a one-hot group is one player: its
    columns are present or absent together. That is not the same as summing their separate values.
    """

    def __init__(self, layout: Layout, sources: Array, n_players: int) -> None:
        forest = layout.forest
        self._layout, self._n_players = layout, n_players
        players, columns = pd.factorize(sources[forest.feature[layout.inner]], sort=True)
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
        return self._summed(self._game, inputs, margin, self._n_points > 0)

    def interactions(self, inputs: Array, margin: int) -> Array:
        """rows × players × players.

        What player j adds is linear in the chance t that player i is present. So their interaction is what leaving i out
        takes from j, integrated with the weight 1/t.
        """
        game, forest = self._game, self._layout.forest
        game = game._replace(weights=game.weights / np.where(game.points > 0, game.points, 1))
        uses = np.zeros((len(game.columns), len(forest.roots)), dtype=bool)
        uses[
            game.player[self._layout.inner], np.searchsorted(forest.roots, self._layout.inner, "right") - 1
        ] = True
        every = self._n_points > 0
        whole, values = (
            self._summed(game, inputs, margin, every),
            np.zeros((len(inputs), *[self._n_players] * 2)),
        )
        for player, trees in enumerate(uses):
            if 2 * trees.sum() > every.sum():
                present = whole - self._summed(game, inputs, margin, every & ~trees)
            else:
                present = self._summed(game, inputs, margin, trees)
            values[:, game.columns[player]] = (
                present - self._summed(game, inputs, margin, trees, player)
            ) / 4
        diagonal = np.arange(self._n_players)
        values[:, diagonal, diagonal] = 0
        values += values.transpose(0, 2, 1)
        values[:, diagonal, diagonal] = self.of(inputs, margin) - values.sum(axis=2)
        return values

    def against(self, inputs: Array, background: Array, margin: int) -> Array:
        """rows × players: the interventional values, which add up to the margin less its mean over the background."""
        if 2 * self._n_points.max() > MOST_PLAYERS:
            raise NotApplicableError(
                f"Interventional values need trees with at most {MOST_PLAYERS} distinct features on one path. "
                "Leave perturbation out."
            )
        layout, values = self._layout, np.zeros((len(inputs), self._n_players))
        sets = np.zeros((2, len(layout.empty_sets())), dtype=np.uint64)
        for start in range(0, len(inputs), BLOCK):
            block, sums = inputs[start : start + BLOCK], np.zeros((len(self._game.columns), BLOCK))
            layout.send_left(block, sets[0])
            for others in np.split(background, range(BLOCK, len(background), BLOCK)):
                layout.send_left(others, sets[1])
                counts = np.array([len(block), len(others)])
                for trees, leaves in self._adding_to(margin, self._n_points > 0):
                    roots = layout.forest.roots[trees]
                    add_interventional_values(self._game, roots, leaves, sets, counts, _shares(), sums)
            values[start : start + BLOCK, self._game.columns] = sums.T[: len(block)]
        return values / (layout.forest.divisor * len(background))

    def _summed(self, game: Game, inputs: Array, margin: int, among: Array, absent: int = -1) -> Array:
        forest, values = self._layout.forest, np.zeros((len(inputs), self._n_players))
        sets, work = self._layout.empty_sets(), empty_work(game)
        for start in range(0, len(inputs) if among.any() else 0, BLOCK):
            self._layout.send_left(inputs[start : start + BLOCK], sets)
            for trees, leaves in self._adding_to(margin, among):
                block = values[start : start + BLOCK]
                add_shapley_values(
                    game, forest.roots[trees], self._n_points[trees], leaves, absent, sets, *work, block
                )
        values /= forest.divisor
        return values

    def _adding_to(self, margin: int, among: Array) -> Iterator[tuple[Array, Array]]:
        """Sets of trees, each with the value that every leaf adds to this margin."""
        for column in range(min(len(self._values), margin + 1)):
            if (trees := among & (self._layout.forest.first_output + column == margin)).any():
                yield trees, self._values[column]

    def _expected_margins(self) -> Array:
        forest = self._layout.forest
        reach = np.where(forest.left < 0, self._layout.reach, 0.0)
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
        bit, met = player.astype(np.int64) - first, np.zeros(len(player), dtype=np.uint64)
        player_bit = ((bit >= 0) & (bit < 64)).astype(np.uint64) << (bit & 63).astype(np.uint64)
        for nodes, lefts, rights in layout.levels:
            met[lefts] = met[rights] = met[nodes] | player_bit[nodes]
        distinct += np.bitwise_count(met)
    return np.maximum.reduceat(distinct, forest.roots)


def _quadratures(n_points: Array) -> tuple[Array, Array]:
    points, weights = np.zeros((2, n_points.max() + 1, n_points.max()))
    for n in np.unique(n_points[n_points > 0]):
        on_both_sides, doubled = _gauss_legendre(int(n))
        points[n, :n], weights[n, :n] = (on_both_sides + 1) / 2, doubled / 2
    return points, weights


@cache
def _shares() -> Array:
    sizes = np.arange(MOST_PLAYERS + 1)
    return np.where(sizes[:, None] > 0, beta(sizes[:, None], sizes + 1), 0.0)
