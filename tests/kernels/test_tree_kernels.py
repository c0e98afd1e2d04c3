"""The prediction and TreeSHAP kernels against their plain twins."""

import numpy as np
import pytest

from tabxai.kernels.prediction import BLOCK, WORDS, Splits, empty_cells, rows_going_left
from tabxai.models.trees.layout import Layout
from tabxai.models.trees.shapley import ShapleyValues
from tests.trees.oracles import goes_left, leaf_sums, made_up_forest, made_up_rows, shapley_by_definition

SHAPES = [(1, 1), (1, 3), (2, 2), (3, 3), (2, 4)]  # the margins of one tree, and of the forest


@pytest.mark.parametrize("count", [1, 15, 64, 65, BLOCK])
@pytest.mark.parametrize("n_trees", [2, 16], ids=["few thresholds", "search"])
def test_sets_hold_the_rows_that_go_left(count, n_trees):
    forest, rows = made_up_forest(0, n_trees=n_trees, depth=5, n_columns=2), made_up_rows(count, count, 2)
    layout = Layout(forest)
    assert (np.diff(layout.splits.run_start)[-1] > 64) == (n_trees == 16)
    sets = layout.empty_sets()
    sets[:] = 0x5555_5555_5555_5555  # what an earlier block left
    layout.send_left(rows, sets)
    bits = np.unpackbits(sets.view(np.uint8), bitorder="little").reshape(-1, 64 * WORDS)
    for node in layout.inner:
        expected = [goes_left(forest, node, row) for row in rows]
        assert bits[layout.split_of_node[node], :count].tolist() == expected


@pytest.mark.parametrize("size", [65, 72, 73, 511, 512, 513, 4097])
def test_the_search_places_every_cell_among_any_number_of_thresholds(size):
    thresholds, random = np.arange(size, dtype=float), np.random.default_rng(size)
    edges = [np.nan, np.inf, -np.inf, -1, 0, 7, 7.5, 8, 63, 63.5, 64, size - 1.5, size - 1, size]
    cells = np.append(edges, random.integers(2 * size, size=64 - len(edges)) / 2)
    splits = Splits(
        np.array([0, size]),
        np.zeros(1, np.uint32),
        np.zeros(1, np.int64),
        thresholds,
        np.zeros(size, bool),
        np.zeros(size + 1, np.int64),
        np.zeros(0, np.int64),
    )
    sets = np.zeros((size + 1) * WORDS, np.uint64)
    rows_going_left(cells[:, None].copy(), splits, sets, *empty_cells(splits))
    bits = np.unpackbits(sets.view(np.uint8), bitorder="little").reshape(-1, 64 * WORDS)
    np.testing.assert_array_equal(bits[:size, :64], cells <= thresholds[:, None])


@pytest.mark.parametrize(("width", "n_margins"), SHAPES)
@pytest.mark.parametrize(("count", "depth"), [(1, 3), (70, 9), (BLOCK + 3, 3), (5, 0)])
def test_both_walks_give_the_bits_of_the_plain_one(width, n_margins, count, depth):
    forest = made_up_forest(count + width, depth=depth, width=width, n_margins=n_margins)
    rows, layout = made_up_rows(1, count), Layout(forest)
    expected = np.array([leaf_sums(forest, row) for row in rows])
    np.testing.assert_array_equal(layout.sums_by_sets(rows), expected)
    np.testing.assert_array_equal(layout.sums_by_rows(rows), expected)


@pytest.mark.parametrize(("width", "n_margins"), SHAPES)
@pytest.mark.parametrize("players", [[0, 1, 2, 3, 4], [3, 1, 1, 0, 1]], ids=["apart", "grouped"])
@pytest.mark.parametrize("depth", [0, 1, 6])
def test_quadrature_gives_the_shapley_values(width, n_margins, players, depth):
    forest = made_up_forest(width + n_margins, n_trees=3, depth=depth, width=width, n_margins=n_margins)
    rows, n_players = made_up_rows(depth, 4), max(players) + 1
    shapley = ShapleyValues(Layout(forest), np.array(players), n_players)

    def exact(row):
        def worth(members):
            return leaf_sums(forest, row, {at for at, player in enumerate(players) if player in members})

        return shapley_by_definition(worth, n_players) / forest.divisor

    values = np.stack([shapley.of(rows, margin) for margin in range(n_margins)], axis=2)
    np.testing.assert_allclose(values, [exact(row) for row in rows], rtol=0, atol=1e-13)
    base = forest.base + leaf_sums(forest, rows[0], set()) / forest.divisor
    np.testing.assert_allclose(shapley.base, base, rtol=0, atol=1e-13)


def test_a_rows_shapley_values_do_not_depend_on_its_lane_word_or_block():
    rows = made_up_rows(0, BLOCK + 20)
    shapley = ShapleyValues(Layout(made_up_forest(0)), np.arange(5), 5)
    together = shapley.of(rows, 0)
    for at in (0, 15, 16, 63, 64, 200, BLOCK - 1, BLOCK, BLOCK + 19):
        np.testing.assert_array_equal(shapley.of(rows[at : at + 1], 0)[0], together[at])
