"""scikit-survival's trees, known by their attributes. At a horizon each leaf holds one number."""

from typing import Any

import numpy as np

from tabxai.core.forest import Forest
from tabxai.models.trees.build import build_forest, float32_at_most, tree_of


def at_horizon(estimator: Any, horizon: float) -> Forest:
    """A survival tree or forest, whose leaves hold the cumulative hazard and the survival at each time."""
    at, trees = np.searchsorted(estimator.unique_times_, horizon, side="right") - 1, []
    for member in getattr(estimator, "estimators_", [estimator]):
        surviving = member.tree_.value[:, at, 1] if at >= 0 else np.ones(member.tree_.node_count)
        trees.append(tree_of(member.tree_, np.column_stack([surviving, 1 - surviving])))
    return build_forest(trees, base=[0, 0], link="identity", divisor=len(trees), exact=float32_at_most)


def boosted(estimator: Any) -> Forest:
    """A boosted survival model as a forest whose margin is the log hazard ratio."""
    trees = [
        tree_of(member.tree_, estimator.learning_rate * member.tree_.value[:, 0, :])
        for member in estimator.estimators_[:, 0]
    ]
    return build_forest(trees, base=[0], link="identity", takes_missing=False, exact=float32_at_most)
