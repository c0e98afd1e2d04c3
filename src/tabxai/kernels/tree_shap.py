"""Path-dependent TreeSHAP (Lundberg and others) by Gauss–Legendre quadrature.

Let each player be present with probability t. A Shapley value is the integral over t of what the player's
presence adds to the expected output: a polynomial of degree below d, for d distinct players on a path.
So ⌈d/2⌉ points give it exactly, and since all terms are probabilities it is stable at any depth.

At a node, let r be the left child's share of the cover. For the node's player, let z be the product of the
shares at its splits further up, and a = t + z·(1 − t). A row's `pull` is 0 if it left the path at one of
those splits, and otherwise 1 − r if it goes left here and −r if it goes right. Then

- the chance of going left is r + pull·t/a, which gives the chance of reaching each node on the way down,
  and the expected value below each node on the way up;
- the player gains pull · ∫ z/a² · (chance of reaching the node) · (left value − right value) dt.

Rows lie along the lanes of vectors and never meet, so a row's result does not depend on its batch.
"""

from typing import NamedTuple

import numpy as np

from tabxai.kernels.jit import Array, lean_kernel
from tabxai.kernels.prediction import WORDS
from tabxai.kernels.simd import aligned, choose, load, multiply_add, repeat, store

ROWS = 64  # rows that go through the trees together
_LANES = 16  # rows in one vector; more would not stay in the registers of AVX2


class Game(NamedTuple):
    """Trees, and the players that their splits belong to."""

    left: Array  # per node; -1 at a leaf
    right: Array
    split: Array  # per node: its set of rows that go left
    player: Array  # per node, counting only the players that the trees use
    left_share: Array  # per node
    columns: Array  # per player: its column of the result
    points: Array  # row n holds the n points of the quadrature on 0..1
    weights: Array
    depth: int  # the most inner nodes on a path


class Stacks(NamedTuple):
    """What `add_shapley_values` keeps about the path that it is on."""

    player_share: Array  # per player: z
    player_rows: Array  # per player: the rows that have followed all of its splits
    # Per depth: the node, its slot, and z and the rows on the path as they were before it.
    nodes: Array
    slots: Array
    shares: Array
    on_path: Array
    slopes: Array  # depth × points
    weights: Array


def empty_work(game: Game) -> tuple[Array, Stacks]:
    """What `add_shapley_values` works in."""
    n_players, depth, n_points = len(game.columns), game.depth, game.points.shape[1]
    return aligned(ROWS * (n_players + 1 + depth + 2 * depth * n_points), np.float64), Stacks(
        *(np.empty(n_players, kind) for kind in (np.float64, np.uint64)),
        *(np.empty(depth, kind) for kind in (np.int64, np.int64, np.float64, np.uint64)),
        *np.empty((2, depth, n_points)),
    )


@lean_kernel
def add_shapley_values(
    game: Game,
    roots: Array,
    n_points: Array,
    value: Array,
    absent: int,
    sets: Array,
    work: Array,
    stacks: Stacks,
    out: Array,
) -> None:
    """Add the values of one block of rows, for trees that have a split, to `out` (rows × columns).

    `sets` comes from `rows_going_left`; `value` is per node; `n_points` is per tree. The player `absent`,
    unless that is −1, is left out of every coalition.
    """
    left, right, n_players = game.left, game.right, len(game.columns)
    # `work` holds lines of one float a row: the players' gains, a leaf's value, the pull at each depth, and
    # slots of a line per point. A node's slot holds the chance of reaching it, and later its expected value.
    leaf_at = n_players * ROWS
    pulls_at = leaf_at + ROWS
    slots_at = pulls_at + game.depth * ROWS
    player_share, player_rows, nodes, slots, shares, on_path, slopes, weights = stacks
    zero = repeat(0.0, _LANES)

    for word in range((len(out) + ROWS - 1) // ROWS):
        count = min(ROWS, len(out) - word * ROWS)
        for player in range(n_players):
            player_share[player], player_rows[player] = (
                1.0,
                np.uint64(0) if player == absent else ~np.uint64(0),
            )
            store(work, player * ROWS, repeat(0.0, ROWS))

        for tree in range(len(roots)):
            n = n_points[tree]
            for point in range(n):
                store(work, slots_at + point * ROWS, repeat(1.0, ROWS))
            node, slot, depth = np.int64(roots[tree]), slots_at, 0
            while depth >= 0:
                # Arrive at a node.
                player, share = game.player[node], game.left_share[node]
                z, rows = player_share[player], player_rows[player]
                nodes[depth], slots[depth], shares[depth], on_path[depth] = node, slot, z, rows
                goes_left = sets[np.int64(game.split[node]) * WORDS + word]
                either = choose(goes_left, repeat(1 - share, ROWS), repeat(-share, ROWS))
                store(work, pulls_at + depth * ROWS, choose(rows, either, repeat(0.0, ROWS)))
                for point in range(n):
                    t = game.points[n, point]
                    inverse = 1 / (t + z * (1 - t))
                    slopes[depth, point] = t * inverse
                    weights[depth, point] = game.weights[n, point] * z * inverse * inverse
                to_left = left[left[node]] >= 0
                descends = to_left or left[right[node]] >= 0

                # Finish nodes, going up, until one has an inner right child still to visit.
                while not descends:
                    player, step = game.player[node], n * ROWS
                    left_is_inner, right_is_inner = (
                        np.int64(left[left[node]] >= 0),
                        np.int64(left[right[node]] >= 0),
                    )
                    on_left, on_right = repeat(value[left[node]], _LANES), repeat(value[right[node]], _LANES)
                    base_chance = repeat(game.left_share[node], _LANES)
                    pull_at, gain_at = pulls_at + depth * ROWS, np.int64(player) * ROWS
                    if left_is_inner or right_is_inner:
                        # A leaf's value is the same for all points and rows: it is read with a stride of 0.
                        store(work, leaf_at, on_right if left_is_inner else on_left)
                        left_at = slot + step if left_is_inner else leaf_at
                        right_at = slot + step * (1 + left_is_inner) if right_is_inner else leaf_at
                        for lane in range(0, count, _LANES):
                            pull, gain = load(work, pull_at + lane, _LANES), zero
                            for point in range(n):
                                line = point * ROWS + lane
                                on_right = load(work, right_at + line * right_is_inner, _LANES)
                                gap = load(work, left_at + line * left_is_inner, _LANES) - on_right
                                reach = load(work, slot + line, _LANES)
                                gain = multiply_add(reach * gap, repeat(weights[depth, point], _LANES), gain)
                                chance = multiply_add(pull, repeat(slopes[depth, point], _LANES), base_chance)
                                store(work, slot + line, multiply_add(chance, gap, on_right))
                            so_far = load(work, gain_at + lane, _LANES)
                            store(work, gain_at + lane, multiply_add(pull, gain, so_far))
                    else:
                        # The same for two leaves, whose gap is a constant that moves out of the loop.
                        gap = on_left - on_right
                        mean = multiply_add(base_chance, gap, on_right)
                        for lane in range(0, count, _LANES):
                            pull, gain = load(work, pull_at + lane, _LANES) * gap, zero
                            for point in range(n):
                                at = slot + point * ROWS + lane
                                weight, slope = weights[depth, point], slopes[depth, point]
                                gain = multiply_add(load(work, at, _LANES), repeat(weight, _LANES), gain)
                                store(work, at, multiply_add(pull, repeat(slope, _LANES), mean))
                            so_far = load(work, gain_at + lane, _LANES)
                            store(work, gain_at + lane, multiply_add(pull, gain, so_far))
                    player_share[player], player_rows[player] = shares[depth], on_path[depth]
                    depth -= 1
                    if depth < 0:
                        break
                    child, node, slot = node, nodes[depth], slots[depth]
                    descends = child == left[node] and left[right[node]] >= 0
                if depth < 0:
                    break

                # Go down to an inner child.
                player, share = game.player[node], game.left_share[node]
                follows = sets[np.int64(game.split[node]) * WORDS + word]
                child, child_slot, sign = np.int64(left[node]), slot + n * ROWS, 1.0
                if not to_left:
                    child_slot += n * ROWS * np.int64(left[child] >= 0)
                    child, share, follows, sign = np.int64(right[node]), 1 - share, ~follows, -1.0
                player_share[player], player_rows[player] = shares[depth] * share, on_path[depth] & follows
                base_chance = repeat(share, _LANES)
                for lane in range(0, count, _LANES):
                    pull = load(work, pulls_at + depth * ROWS + lane, _LANES) * repeat(sign, _LANES)
                    for point in range(n):
                        chance = multiply_add(pull, repeat(slopes[depth, point], _LANES), base_chance)
                        line = point * ROWS + lane
                        store(work, child_slot + line, load(work, slot + line, _LANES) * chance)
                node, slot, depth = child, child_slot, depth + 1

        for player in range(n_players):
            for row in range(count):
                out[word * ROWS + row, game.columns[player]] += work[player * ROWS + row]
