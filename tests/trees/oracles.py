"""Slow, plain versions of what the tree code computes, and forests and tables to try it on."""

import itertools
import math

import numpy as np

from tabxai.models.trees.build import Tree, build_forest

N_CODES = 5


def shapley_by_definition(worth, n_players):
    """Players × outputs, from the worth of every coalition."""
    players = range(n_players)
    worths = {
        frozenset(members): np.atleast_1d(worth(frozenset(members)))
        for size in range(n_players + 1)
        for members in itertools.combinations(players, size)
    }
    return np.array(
        [
            sum(
                (worths[others | {player}] - before) / (n_players * math.comb(n_players - 1, len(others)))
                for others, before in worths.items()
                if player not in others
            )
            for player in players
        ]
    )


def goes_left(forest, node, row):
    cell = row[forest.feature[node]]
    if np.isnan(cell):
        return forest.missing_left[node]
    if forest.category_set[node] >= 0:
        return cell in np.flatnonzero(forest.category_sets[forest.category_set[node]])
    return cell <= forest.threshold[node]


def leaf_sums(forest, row, known=None):
    """The sum of the trees for one row. Columns that are not `known` are averaged by cover."""

    def below(node):
        left, right = forest.left[node], forest.right[node]
        if left < 0:
            return forest.value[node]
        if known is None or forest.feature[node] in known:
            return below(left if goes_left(forest, node, row) else right)
        cover = forest.cover[left] + forest.cover[right]
        share = forest.cover[left] / cover if cover else 0.5
        return share * below(left) + (1 - share) * below(right)

    sums = np.zeros(len(forest.base))
    for root, first in zip(forest.roots, forest.first_output, strict=True):
        sums[first : first + forest.value.shape[1]] += below(root)
    return sums


def made_up_forest(seed, *, n_trees=4, depth=4, n_columns=5, width=1, n_margins=1):
    """Uneven trees with repeated columns, empty leaves and a lone leaf. Column 0 holds categories."""
    random = np.random.default_rng(seed)

    def tree(depth):
        nodes, categories = [], {}

        def grow(levels_left):
            at, column = len(nodes), random.integers(n_columns)
            nodes.append(None)
            children, cover = (-1, -1), random.integers(4)
            if levels_left and (at == 0 or random.random() < 0.8):
                children = grow(levels_left - 1), grow(levels_left - 1)
                cover = sum(nodes[child][-1] for child in children)
                if column == 0:
                    categories[at] = np.flatnonzero(random.random(N_CODES) < 0.5)
            nodes[at] = (*children, column, round(random.normal(), 2), random.random() < 0.5, cover)
            return at

        grow(depth)
        names = ("left", "right", "feature", "threshold", "missing_left", "cover")
        return Tree(
            **dict(zip(names, zip(*nodes, strict=True), strict=True)),
            value=random.normal(size=(len(nodes), width)),
            first_output=random.integers(n_margins - width + 1),
            categories_left=categories,
        )

    trees = [tree(0), *(tree(depth) for _ in range(n_trees))]
    return build_forest(trees, base=random.normal(size=n_margins), link="identity", divisor=3)


def made_up_rows(seed, count, n_columns=5):
    """Rows for `made_up_forest`: on its thresholds, missing, infinite, and with codes that are none."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, n_columns)).round(2)
    rows[:, 0] = random.choice([*range(-1, N_CODES + 2), 0.5], size=count)
    odd = random.choice([np.nan, np.nan, np.inf, -np.inf], size=rows.shape)
    return np.where(random.random(rows.shape) < 0.1, odd, rows)


def table(n_classes=2, *, n_rows=300, n_columns=5, missing=0.0, seed=0):
    """Features that interact, and a noisy target: a quantity if `n_classes` is 0."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.5 * random.normal(size=n_rows)
    X[random.random(X.shape) < missing] = np.nan
    if n_classes:
        return X, np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y


def around_thresholds(model, X):
    """Rows whose cells lie on the library's own thresholds, or one step of float32 or float64 away."""
    if hasattr(model, "get_booster"):
        splits = model.get_booster().trees_to_dataframe().query("Feature != 'Leaf'")
        columns = splits["Feature"].str[1:].astype(int).to_numpy()
        thresholds = splits["Split"].to_numpy(np.float32).astype(float)
    else:
        trees = [member.tree_ for member in np.ravel(getattr(model, "estimators_", [model]))]
        columns = np.concatenate([tree.feature for tree in trees])
        thresholds = np.concatenate([tree.threshold for tree in trees])
    random, rows = np.random.default_rng(0), np.tile(X, (3, 1))
    for column in np.unique(columns[columns >= 0]):
        exact = thresholds[(columns == column) & np.isfinite(thresholds)]
        single = exact.astype(np.float32)
        down, up = (np.nextafter(single, np.float32(end)) for end in (-np.inf, np.inf))
        halfway = [(single.astype(float) + side) / 2 for side in (down, up)]  # where rounding turns
        centres = np.concatenate([exact, single, down, up, *halfway])
        near = np.concatenate([centres, np.nextafter(centres, -np.inf), np.nextafter(centres, np.inf)])
        rows[:, column] = np.where(np.isnan(rows[:, column]), np.nan, random.choice(near, len(rows)))
    return rows


def own_outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None]
