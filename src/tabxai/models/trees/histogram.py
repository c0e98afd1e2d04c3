"""scikit-learn's histogram gradient boosting."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.models.trees.build import Tree, build_forest

_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def convert(estimator: Any) -> Forest:
    link = type(estimator._loss.link).__name__
    if link not in _LINKS:
        raise NotApplicableError(f"its link {link} is not supported")
    columns = np.arange(estimator.n_features_in_)
    if estimator.is_categorical_ is not None:  # it moves these columns to the front
        columns = np.argsort(~estimator.is_categorical_, kind="stable")
    trees = [
        _tree(predictor, columns, output)
        for stage in estimator._predictors
        for output, predictor in enumerate(stage)
    ]
    return build_forest(trees, base=estimator._baseline_prediction, link=_LINKS[link])


def _tree(predictor: Any, columns: Array, output: int) -> Tree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    words = predictor.raw_left_cat_bitsets.astype("<u4")
    return Tree(
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=nodes["right"],
        feature=columns[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        value=nodes["value"],
        first_output=output,
        categories_left={
            node: np.flatnonzero(
                np.unpackbits(words[nodes["bitset_idx"][node]].view(np.uint8), bitorder="little")
            ).tolist()
            for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf).tolist()
        },
    )
