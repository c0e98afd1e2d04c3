"""Interventional TreeSHAP: absent players take the values of a background row.

At a leaf, a row's *misses* are the players on the path at whose splits it goes the other way. A mixture of an explained
and a background row reaches the leaf only if their misses are disjoint. Then each of the a players that the background
row misses gains (a − 1)! b! / (a + b)! of the leaf's value, and the b others lose likewise. Rows with the same misses
share that work.
"""

import numpy as np

from tabxai.kernels.bits import count_bits
from tabxai.kernels.jit import Array, inner_kernel, kernel
from tabxai.kernels.prediction import BLOCK, WORDS
from tabxai.kernels.simd import choose, load, repeat, store
from tabxai.kernels.tree_shap import Game

MOST_PLAYERS = 64  # on one path, since misses are the bits of one word

_LANES = 16
_SLOT_BITS = 11


@inner_kernel
def _distinct(misses: Array, slots: Array, distinct: Array, which: Array) -> int:
    """List the distinct misses, and each row's position among them. `slots` is a hash table whose entries may be stale."""
    count = 0
    for row in range(len(misses)):
        slot = (misses[row] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _SLOT_BITS)
        if slots[slot] >= count or distinct[slots[slot]] != misses[row]:
            slots[slot], distinct[count] = count, misses[row]
            count += 1
        which[row] = slots[slot]
    return count


@kernel()
def add_interventional_values(
    game: Game, roots: Array, value: Array, sets: Array, counts: Array, shares: Array, out: Array
) -> None:
    """Add to `out`, which is players × BLOCK, the sum over a block of background rows.

    `sets` and `counts` have a line for the explained rows and one for the background. `shares[a, b]` is the gain above.
    """
    misses = np.zeros((game.depth + 1, 2, BLOCK), np.uint64)
    path, lengths = np.zeros(MOST_PLAYERS + 1, np.uint32), np.zeros(game.depth + 1, np.int64)
    waiting = np.zeros((game.depth + 2, 3), np.int64)  # a node, its parent and its depth
    slots, distinct = np.zeros(2**_SLOT_BITS, np.uint32), np.zeros((2, BLOCK), np.uint64)
    which, sizes, usable = (
        np.zeros(BLOCK, np.uint32),
        np.zeros(BLOCK, np.int64),
        np.zeros(BLOCK + 1, np.uint32),
    )
    weights, table = np.zeros(BLOCK), np.zeros(BLOCK * MOST_PLAYERS)

    for root in roots:
        waiting[0, 0], waiting[0, 2], n_waiting = root, 0, 1
        while n_waiting:
            n_waiting -= 1
            node, parent, depth = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
            if depth:
                place = 0
                while place < lengths[depth - 1] and path[place] != game.player[parent]:
                    place += 1
                path[place], lengths[depth] = game.player[parent], max(lengths[depth - 1], place + 1)
                bit = repeat(np.uint64(1) << np.uint64(place), 64)
                for side in range(2):
                    for word in range((counts[side] + 63) // 64):
                        goes_left = sets[side, int(game.split[parent]) * WORDS + word]
                        at = (2 * depth + side) * BLOCK + 64 * word
                        before = load(misses, at - 2 * BLOCK, 64)
                        follows = goes_left if node == game.left[parent] else ~goes_left
                        store(misses, at, choose(follows, before, before | bit))
            if game.left[node] >= 0:
                for child in (game.right[node], game.left[node]):
                    waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2] = (
                        child,
                        node,
                        depth + 1,
                    )
                    n_waiting += 1
                continue
            if value[node] == 0:
                continue

            n_theirs = _distinct(misses[depth, 1, : counts[1]], slots, distinct[1], which)
            for other in range(n_theirs):
                weights[other], sizes[other] = 0.0, count_bits(distinct[1, other])
            for row in range(counts[1]):
                weights[which[row]] += value[node]
            width = (lengths[depth] + _LANES - 1) // _LANES * _LANES
            for index in range(_distinct(misses[depth, 0, : counts[0]], slots, distinct[0], which)):
                ours, n_usable = distinct[0, index], 0
                for other in range(n_theirs):
                    usable[n_usable] = other
                    n_usable += distinct[1, other] & ours == 0
                size = count_bits(ours)
                for lane in range(0, width, _LANES):
                    gains, loss = repeat(0.0, _LANES), 0.0
                    for at in range(n_usable):
                        theirs = usable[at]
                        gain = repeat(weights[theirs] * shares[sizes[theirs], size], _LANES)
                        gains = gains + choose(
                            distinct[1, theirs] >> np.uint64(lane), gain, repeat(0.0, _LANES)
                        )
                        loss -= weights[theirs] * shares[size, sizes[theirs]]
                    store(
                        table,
                        index * width + lane,
                        choose(ours >> np.uint64(lane), repeat(loss, _LANES), gains),
                    )
            for place in range(lengths[depth]):
                line, column = out[path[place]], table[place:]
                for row in range(counts[0]):
                    line[row] += column[which[row] * np.uint32(width)]
