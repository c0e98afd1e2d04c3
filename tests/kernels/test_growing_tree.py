import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from tabxai.selection.models import nested_trees


def plain_tree(X, y, weights, price):
    """The cost, size and predictor of the cheapest subtree, grown from nothing. The first best split wins."""

    def totals(rows):
        return np.bincount(y[rows], minlength=len(weights)) * weights

    def impurity(rows):
        return totals(rows).sum() - (totals(rows) ** 2).sum() / totals(rows).sum()

    def grow(rows):
        label = np.argmax(totals(rows).round(9))
        leaf = impurity(rows) + price, 0, lambda _: label
        splits = []
        for column, values in enumerate(X[rows].T):
            levels = np.unique(values)
            for cut in (levels[1:] + levels[:-1]) / 2:
                splits.append(
                    (round(impurity(rows[values <= cut]) + impurity(rows[values > cut]), 9), column, cut)
                )
        if not splits or len(set(y[rows])) == 1:
            return leaf
        _, column, cut = min(splits)
        left, right = grow(rows[X[rows, column] <= cut]), grow(rows[X[rows, column] > cut])
        if price and left[0] + right[0] > leaf[0] - 1e-9:
            return leaf
        return (
            left[0] + right[0],
            1 + left[1] + right[1],
            lambda row: (left if row[column] <= cut else right)[2](row),
        )

    return grow(np.arange(len(y)))


@given(st.integers(0, 10_000), st.booleans())
def test_a_tree_that_takes_in_columns_equals_one_grown_from_nothing(seed, is_balanced):
    random = np.random.default_rng(seed)
    X, test = (random.integers(0, [1, 2, 5, 3, 9, 4], size=(rows, 6)).astype(float) for rows in (30, 20))
    y = np.where(random.random(30) < 0.6, X[:, 2] // 2, random.choice([0, 1, 3], 30)).astype(int)
    counts = np.bincount(y)
    weights = 30 / np.count_nonzero(counts) / np.maximum(counts, 1) if is_balanced else np.ones(len(counts))
    prices = np.array([0, 0.9])
    tree = nested_trees(X, y, test, prices / 30, is_balanced=is_balanced)
    for width in (1, 2, 3, 3, 6):
        for price, size, predicted in zip(prices, *tree(width), strict=True):
            _, expected_size, predict = plain_tree(X[:, :width], y, weights, price)
            assert size == expected_size
            assert predicted.tolist() == [predict(row) for row in test]


@pytest.mark.parametrize("is_balanced", [False, True])
def test_pruned_trees_are_those_of_scikit_learn(is_balanced):
    random = np.random.default_rng(0)
    X, test = random.normal(size=(2, 400, 5))
    y = np.digitize(X[:, 0] + X[:, 3] * X[:, 4] + random.normal(size=400) / 2, [-1, 0.3])
    prunings = (
        np.array([4, 8, 16]) / 400
    )  # below this, small nodes hold ties, which scikit-learn breaks at random
    tree = nested_trees(X, y, test, prunings, is_balanced=is_balanced)
    for width in range(1, 6):
        for pruning, size, predicted in zip(prunings, *tree(width), strict=True):
            theirs = DecisionTreeClassifier(
                ccp_alpha=pruning, class_weight="balanced" if is_balanced else None, random_state=0
            )
            theirs.fit(X[:, :width], y)
            assert size == theirs.get_n_leaves() - 1
            assert predicted.tolist() == theirs.predict(test[:, :width]).tolist()
