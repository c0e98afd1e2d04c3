"""XGBoost's scikit-learn wrappers and its plain Booster, read from the model's own JSON."""

import json
from typing import Any

import numpy as np
from scipy.special import logit

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.models.trees.build import Tree, build_forest, float32_at_most, float32_below

_LINKS = {
    **dict.fromkeys(("binary:logistic", "binary:logitraw", "reg:logistic"), "logistic"),
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "survival:cox": "exp",
    "survival:aft": "exp",
}
_FLOAT32_SUMS = 1e-5  # XGBoost adds its trees up in float32


def convert(estimator: Any) -> Forest:
    """The trees that `predict` uses: for a wrapper that stopped early, those up to its best iteration."""
    is_wrapper = hasattr(estimator, "get_booster")
    booster = estimator.get_booster() if is_wrapper else estimator
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective = learner["objective"]["name"]
    if objective not in _LINKS:
        raise NotApplicableError(f"its objective {objective!r} is not supported")
    boosting = learner["gradient_booster"]
    if boosting["name"] == "gblinear":
        raise NotApplicableError("its booster is linear")
    settings = learner["learner_model_param"]
    if int(settings.get("num_target", 1)) > 1:
        raise NotApplicableError("it predicts several targets at once")

    model = boosting.get("gbtree", boosting)["model"]
    count = len(model["trees"])
    if is_wrapper and "best_iteration" in learner["attributes"]:
        count = model["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
    weights = boosting.get("weight_drop", model.get("weight_drop")) or [1.0] * count
    link = _LINKS[objective]
    return build_forest(
        [_tree(model["trees"][at], weights[at], model["tree_info"][at]) for at in range(count)],
        base=_start(settings, "identity" if objective == "binary:logitraw" else link),
        link=link,
        exact=float32_below,
        also_missing=_also_missing(getattr(estimator, "missing", None)),
        tolerance=_FLOAT32_SUMS,
    )


def trees_of(booster: Any) -> list[Tree]:
    """The trees of a plain booster with one output. Their thresholds still need `float32_below`."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    return [_tree(tree, 1.0, 0) for tree in model["trees"]]


def _floats(numbers: Any) -> Array:
    """Read float32 values exactly. The JSON holds only the shortest decimal that identifies each."""
    return np.array(numbers, dtype=np.float32).astype(np.float64)


def _start(settings: dict[str, str], link: str) -> Array:
    score = _floats(json.loads(settings["base_score"]))
    if link == "softmax":
        return np.broadcast_to(score, int(settings["num_class"]))
    if link == "logistic":
        return logit(score)
    return np.log(score) if link == "exp" else score


def _also_missing(missing: float | None) -> tuple[float, float] | None:
    if missing is None or np.isnan(missing):
        return None
    return float(np.nextafter(float32_below(missing), np.inf)), float(float32_at_most(np.float32(missing)))


def _tree(tree: dict[str, Any], weight: float, output: int) -> Tree:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise NotApplicableError(
            "its leaves hold a value for each class (multi_strategy='multi_output_tree')"
        )
    left, right, missing_left = tree["left_children"], tree["right_children"], tree["default_left"]
    conditions = _floats(tree["split_conditions"])  # at a leaf, its value
    listed = {
        node: tree["categories"][start : start + size]
        for node, start, size in zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        )
        if left[node] >= 0
    }
    for node in listed:  # XGBoost sends the listed categories right
        left[node], right[node], missing_left[node] = right[node], left[node], not missing_left[node]
    return Tree(
        left=left,
        right=right,
        feature=tree["split_indices"],
        threshold=conditions,
        missing_left=missing_left,
        cover=_floats(tree["sum_hessian"]),
        value=conditions * np.float32(weight),
        first_output=output,
        categories_left=listed,
    )
