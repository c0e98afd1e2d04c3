"""scikit-learn's decision trees, random forests, extra trees and gradient boosting."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.utils import get_tags

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.models.trees.build import Tree, build_forest, float32_at_most, tree_of


def convert(estimator: Any) -> Forest:
    """The estimator's trees. A forest's are summed in scikit-learn's order, so its outputs are bit-equal."""
    takes_missing = get_tags(estimator).input_tags.allow_nan
    if isinstance(estimator, GradientBoostingClassifier | GradientBoostingRegressor):
        return _boosted(estimator, takes_missing)
    if estimator.n_outputs_ != 1:
        raise NotApplicableError("it predicts several targets at once")
    trees = [_tree(member) for member in getattr(estimator, "estimators_", [estimator])]
    base = np.zeros(trees[0].value.shape[1])
    return build_forest(
        trees,
        base=base,
        link="identity",
        divisor=len(trees),
        takes_missing=takes_missing,
        exact=float32_at_most,
    )


def _boosted(estimator: Any, takes_missing: bool) -> Forest:
    # The exponential loss works in half the log-odds.
    scale = 2.0 if estimator.loss == "exponential" else 1.0
    trees = [
        _tree(member, scale * estimator.learning_rate, output)
        for stage in estimator.estimators_
        for output, member in enumerate(stage)
    ]
    link = "identity"
    if is_classifier(estimator):
        link = "logistic" if estimator.n_classes_ == 2 else "softmax"
    return build_forest(
        trees, base=scale * _start(estimator), link=link, takes_missing=takes_missing, exact=float32_at_most
    )


def _start(estimator: Any) -> Array:
    """The margins before the first tree."""
    first = estimator.init_
    is_constant = isinstance(first, str | DummyRegressor) or (
        isinstance(first, DummyClassifier) and first.strategy != "stratified"
    )
    if not is_constant:
        raise NotApplicableError(f"its boosting starts from a {type(first).__name__}, not from a constant")
    return estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), dtype=np.float32))[0]


def _tree(member: Any, scale: float = 1.0, output: int = 0) -> Tree:
    return tree_of(member.tree_, scale * member.tree_.value[:, 0, :], output)
