"""From the filters' rankings to nested sets of features."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array

_NEVER = np.iinfo(np.int64).max


class Candidate(NamedTuple):
    """The features that stand among the top `length` of at least `min_votes` filters."""

    min_votes: int
    length: int


class Ensemble:
    """A feature is kept exactly when its `min_votes`-th best rank is within the lists' length."""

    def __init__(self, ranks: Array, varies: Array, forced: Array) -> None:
        self.ranks = ranks  # filters × features, from 1
        self.n_filters, self.n_features = ranks.shape
        entries = np.where(varies, np.sort(ranks, axis=0), _NEVER)
        entries[:, forced] = 0
        self._orders = np.argsort(entries, axis=1, kind="stable")
        self._entries = np.take_along_axis(entries, self._orders, axis=1).tolist()
        self._stops: dict[tuple[float, int, int], tuple[list[int], list[Candidate]]] = {}

    def size(self, candidate: Candidate) -> int:
        return bisect_right(self._entries[candidate.min_votes - 1], candidate.length)

    def members(self, candidate: Candidate) -> Array:
        """The features in the order in which longer lists take them in."""
        return self._orders[candidate.min_votes - 1, : self.size(candidate)]

    def every(self, min_votes: int, max_features: int) -> list[Candidate]:
        """One candidate for each distinct set of at most `max_features`."""
        lengths = sorted(set(self._entries[min_votes - 1][:max_features]) - {_NEVER})
        candidates = [Candidate(min_votes, length) for length in lengths]
        return [candidate for candidate in candidates if self.size(candidate) <= max_features]

    def cut(
        self, max_features: int, keep_fraction: float, min_votes: int, drop_count: int = 0
    ) -> Candidate | None:
        """The set at which repeated cuts stop, as the candidate with the shortest lists. None if it is empty."""
        key = keep_fraction, min_votes, drop_count
        if key not in self._stops:
            self._stops[key] = self._stops_of(*key)
        sizes, candidates = self._stops[key]
        n_fitting = bisect_right(sizes, max_features)
        return candidates[n_fitting - 1] if n_fitting else None

    def _stops_of(
        self, keep_fraction: float, min_votes: int, drop_count: int
    ) -> tuple[list[int], list[Candidate]]:
        """The sets that the cuts pass through, and their sizes, from the smallest."""
        entries, length, visited = self._entries[min_votes - 1], self.n_features, set()
        while True:
            shorter = max(0, length - drop_count) if drop_count else int(length * keep_fraction)
            visited.add(bisect_right(entries, shorter))
            if shorter == length:
                sizes = sorted(visited - {0})
                return sizes, [Candidate(min_votes, entries[size - 1]) for size in sizes]
            length = shorter

    def keep_fraction(self, candidate: Candidate) -> float:
        """A share whose first cut gives the candidate. The added half keeps rounding down from losing a feature."""
        return min(1.0, (candidate.length + 0.5) / self.n_features)
