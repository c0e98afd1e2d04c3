"""KernelSHAP's loops. A game is one row against one background row.

`players` holds the column of each player, or -1 for a stand-in that changes nothing. `members` is
coalitions × players, and `worths` (coalitions × outputs) holds the model's outputs for the coalitions.
"""

import numpy as np

from tabxai.kernels.jit import Array, kernel


@kernel()
def mix_rows(row: Array, background: Array, players: Array, members: Array, mixed: Array) -> None:
    """Fill `mixed` with one row per coalition: the row's values for its members, else the background's."""
    sources = np.empty((len(players), 2))
    for player in range(len(players)):
        sources[player, 0] = background[players[player]]
        sources[player, 1] = row[players[player]]
    for coalition in range(len(members)):
        for column in range(len(row)):
            mixed[coalition, column] = background[column]
        for player in range(len(players)):
            if players[player] >= 0:
                mixed[coalition, players[player]] = sources[player, np.uint8(members[coalition, player])]


@kernel()
def add_exact_values(worths: Array, players: Array, weights: Array, values: Array) -> None:
    """Add the Shapley values to `values` (columns × outputs). Coalition i has the set bits of i as members.

    `weights[i]` is the Shapley weight of joining coalition i.
    """
    for player in range(len(players)):
        bit = 1 << player
        for output in range(worths.shape[1]):
            total = 0.0
            for coalition in range(len(worths)):
                if not coalition & bit:
                    total += weights[coalition] * (
                        worths[coalition | bit, output] - worths[coalition, output]
                    )
            values[players[player], output] += total


@kernel(fastmath={"reassoc"})
def add_fitted_values(
    worths: Array, players: Array, members: Array, weights: Array, inverse: Array, values: Array
) -> None:
    """Add the values from the weighted regression to `values` (columns × outputs).

    Coalitions come in pairs of complements, first the empty and the full one; `weights` has one entry per
    pair. The regression finds the departure from an equal split, by `inverse` of its normal matrix.
    """
    size = len(players)
    n_real = 0
    for player in range(size):
        n_real += players[player] >= 0
    sums, fitted = np.empty(size), np.empty(size)
    for output in range(worths.shape[1]):
        gain = worths[1, output] - worths[0, output]
        sums[:] = 0.0
        for pair in range(1, len(weights)):
            n_members = 0
            for player in range(size):
                n_members += int(members[2 * pair, player])
            half_gap = (worths[2 * pair, output] - worths[2 * pair + 1, output]) / 2
            target = weights[pair] * (half_gap + gain * (0.5 - n_members / size))
            for player in range(size):
                sums[player] += target * members[2 * pair, player]
        rest = gain
        for player in range(size):
            departure = 0.0
            for other in range(size):
                departure += inverse[player, other] * sums[other]
            fitted[player] = departure
            if players[player] >= 0:
                rest -= departure
        for player in range(size):
            if players[player] >= 0:
                values[players[player], output] += fitted[player] + rest / n_real
