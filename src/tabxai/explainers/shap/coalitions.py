"""Which coalitions KernelSHAP asks the model about, for a game of a given size."""

import math
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array
from tabxai.kernels.coalitions import add_exact_values, add_fitted_values
from tabxai.kernels.linear import solve_in_place

_WEIGHT_STEPS = 2**30


@dataclass(frozen=True, eq=False)
class CoalitionPlan:
    """Coalitions, the empty one first, and the way from their worths to Shapley values."""

    members: Array  # bool, coalitions × players
    weights: Array
    inverse: Array | None = None  # None if `members` holds every coalition

    def add_values(self, worths: Array, players: Array, values: Array) -> None:
        if self.inverse is None:
            add_exact_values(worths, players, self.weights, values)
        else:
            add_fitted_values(worths, players, self.members, self.weights, self.inverse, values)


def can_enumerate(size: int, n_samples: int) -> bool:
    return 2**size - 2 <= n_samples


def plan(size: int, n_samples: int, rng: np.random.Generator) -> CoalitionPlan:
    """At most `n_samples` (which is at least 2 × size) coalitions besides the empty and the full one."""
    if can_enumerate(size, n_samples):
        members = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
        by_count = [1 / (size * math.comb(size - 1, count)) for count in range(size)]
        return CoalitionPlan(members, np.array([*by_count, 0.0])[members.sum(axis=1)])

    while True:  # a draw that leaves the regression undetermined is very rare
        smaller, weights = _draw_pairs(size, n_samples // 2, rng)
        # With whole weights the product is exact, so it is the same however BLAS splits it among threads.
        weights = np.ceil(weights / weights.max() * _WEIGHT_STEPS)
        normal = (smaller.T * weights) @ smaller.astype(np.float64)
        # Departures from the equal split add up to 0; the constant fills the direction that this leaves free.
        normal = _centred(normal) + weights.sum() / size**2
        if np.linalg.matrix_rank(normal, hermitian=True, rtol=1e-10) == size:
            break
    inverse = np.eye(size)
    solve_in_place(normal[None], inverse[None])
    members = np.stack([smaller, ~smaller], axis=1).reshape(-1, size)
    return CoalitionPlan(members, weights, _centred(inverse))


def _centred(matrix: Array) -> Array:
    matrix = matrix - matrix.mean(axis=0)
    return matrix - matrix.mean(axis=1, keepdims=True)


def _draw_pairs(size: int, n_pairs: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The smaller coalition of each pair of complements, the empty one first, and each pair's weight.

    The pairs are spread evenly over the counts of members, and a count's share of the Shapley kernel is
    split among its pairs. Under two pairs a player, all single players are taken, to keep the fit stable.
    """
    counts = np.arange(1, size // 2 + 1)
    halved = np.where(2 * counts == size, 2, 1)  # such coalitions pair up among themselves
    masses = 1 / (counts * (size - counts) * halved)
    available = [min(math.comb(size, int(count)), 2 * n_pairs) for count in counts] // halved
    if n_pairs < 2 * size:
        expected = np.concatenate([[size], _shares(1 / halved[1:], available[1:], n_pairs - size)])
    else:
        expected = _shares(1 / halved, available, n_pairs)
    # One random offset rounds all of them up or down, and keeps their sum.
    rounded_sums = np.floor(np.cumsum(expected).round(6) + rng.uniform(1e-5, 1 - 1e-5))
    drawn = np.minimum(np.diff(rounded_sums, prepend=0).astype(int), available)
    coalitions = [np.zeros((1, size), dtype=bool)]
    coalitions += [_distinct(size, int(count), n, rng) for count, n in zip(counts, drawn, strict=True) if n]
    # A count that may get no pair at all is weighted by its chance of getting one.
    weights = np.repeat(masses, drawn) / np.repeat(np.where(expected < 1, expected, drawn), drawn)
    return np.concatenate(coalitions), np.concatenate([[0.0], weights])


def _shares(sizes: Array, limits: Array, total: int) -> Array:
    """`total` split in proportion to `sizes`, with what exceeds a limit handed on to the others."""
    shares = np.zeros(len(sizes))
    left = float(total)
    order = np.argsort(limits / sizes, kind="stable")
    for at, rest in zip(order, np.cumsum(sizes[order][::-1])[::-1], strict=True):
        shares[at] = min(limits[at], left * sizes[at] / rest)
        left = max(0.0, left - shares[at])
    return shares


def _distinct(size: int, count: int, n: int, rng: np.random.Generator) -> Array:
    """`n` coalitions of `count` members, no two equal or complements, using the players about equally."""
    coalitions: dict[bytes, Array] = {}
    while len(coalitions) < n:
        for chosen in rng.permutation(size)[: size - size % count].reshape(-1, count):
            members = np.zeros(size, dtype=bool)
            members[chosen] = True
            coalitions.setdefault((members ^ members[0]).tobytes(), members)
    return np.array(list(coalitions.values())[:n])
