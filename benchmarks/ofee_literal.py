"""OFEE as the paper words it: cut the lists, count the votes, fit one tree for each point of the grid."""

import math
from collections import Counter

import numpy as np
from sklearn.tree import DecisionTreeClassifier


def literal_set(lists: list[list[int]], t1: float, t2: float, t3: int, *, drop: int = 0) -> list[int]:
    while True:
        lists = [
            ranked[: max(0, len(ranked) - drop) if drop else math.floor(len(ranked) * t2)] for ranked in lists
        ]
        votes = Counter(feature for ranked in lists for feature in ranked)
        kept = sorted(feature for feature, count in votes.items() if count >= t3)
        if len(kept) < t1:
            return kept


def lists_of(selector) -> list[list[int]]:
    """Each filter's features, best first."""
    return [np.argsort(ranks).tolist() for ranks in selector.features_.filter(like="rank_").to_numpy().T]


class LiteralJudge:
    """The paper profile's score on one split."""

    def __init__(self, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> None:
        self.sides = X[train], y[train], X[test], y[test]
        self.full_size = DecisionTreeClassifier(random_state=0).fit(X[train], y[train]).get_n_leaves() - 1

    def score(self, kept: list[int]) -> float:
        if not kept:
            return -np.inf
        X_train, y_train, X_test, y_test = self.sides
        tree = DecisionTreeClassifier(max_depth=max(1, math.floor(2 * math.log2(len(kept)))), random_state=0)
        accuracy = np.mean(tree.fit(X_train[:, kept], y_train).predict(X_test[:, kept]) == y_test)
        explainability = self.full_size / (self.full_size + tree.get_n_leaves() - 1)
        return 2 * accuracy * explainability / (accuracy + explainability)
