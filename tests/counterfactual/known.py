"""The exact nearest counterfactual of a linear model and of a tree, as sums of gaps."""

import numpy as np
from scipy.optimize import linprog


def nearest_for_linear(model, train, rows):
    """A linear programme in how far each feature rises and falls."""
    low, high = train.min(axis=0), train.max(axis=0)
    costs = np.tile(1 / (high - low), 2)
    best = []
    for row, score in zip(rows, model.decision_function(rows), strict=True):
        pull = np.sign(score) * model.coef_[0]
        room = [(0, most) for most in np.r_[high - row, row - low]]
        best.append(linprog(costs, [np.r_[pull, -pull]], [-abs(score)], bounds=room).fun)
    return np.array(best)


def nearest_for_tree(model, train, rows):
    """The distance to the nearest leaf of another class."""
    tree, span = model.tree_, np.ptp(train, axis=0)
    own, best = model.predict(rows), np.full(len(rows), np.inf)
    waiting = [(0, train.min(axis=0), train.max(axis=0))]
    while waiting:
        node, low, high = waiting.pop()
        if tree.children_left[node] < 0:
            distance = (np.abs(np.clip(rows, low, high) - rows) / span).sum(axis=1)
            best = np.where(own != tree.value[node].argmax(), np.minimum(best, distance), best)
            continue
        split = np.arange(len(span)) == tree.feature[node]
        waiting.append((tree.children_left[node], low, np.where(split, tree.threshold[node], high)))
        waiting.append((tree.children_right[node], np.where(split, tree.threshold[node], low), high))
    return best
