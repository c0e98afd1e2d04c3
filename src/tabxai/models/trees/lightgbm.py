"""LightGBM's scikit-learn wrappers and its plain Booster, read from the model's own text."""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest
from tabxai.models.libraries import booster_of
from tabxai.models.trees.build import Tree, build_forest

_LINKS = {
    **dict.fromkeys(("binary", "cross_entropy"), "logistic"),
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    "multiclass": "softmax",
    "multiclassova": "against the rest",
}
_ZERO = float(np.float32(1e-35))  # LightGBM reads anything up to this size as 0
# The bits of a split's `decision_type`.
_ON_CATEGORIES, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

Fields = dict[str, str]


def convert(estimator: Any) -> Forest:
    """The trees that `predict` uses: after early stopping, those up to the best iteration."""
    header, *trees = _sections(estimator)
    objective, *options = header.get("objective", "custom").split()
    if objective not in _LINKS or "sqrt" in options:
        raise NotApplicableError(f"its objective {header.get('objective', 'custom')!r} is not supported")
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise NotApplicableError("its leaves hold linear models")
    scale = next(
        (float(option.partition(":")[2]) for option in options if option.startswith("sigmoid:")), 1.0
    )
    n_margins = int(header["num_tree_per_iteration"])
    zero_is_missing = any((_whole(tree, "decision_type") & _ZERO_IS_MISSING).any() for tree in trees)
    return build_forest(
        [_tree(tree, scale, at % n_margins) for at, tree in enumerate(trees)],
        base=np.zeros(n_margins),
        link=_LINKS[objective],
        divisor=len(trees) // n_margins if "average_output" in header else 1,
        also_missing=(-_ZERO, _ZERO) if zero_is_missing else None,
    )


def category_columns(estimator: Any) -> list[int]:
    """The columns that it splits by category. The others are described by a range, or as "none"."""
    described = _sections(estimator, num_iteration=1)[0]["feature_infos"].split()
    return [at for at, text in enumerate(described) if text != "none" and not text.startswith("[")]


def _sections(estimator: Any, **options: int) -> list[Fields]:
    text = booster_of(estimator).model_to_string(**options).partition("\nend of trees")[0]
    return [dict(line.partition("=")[::2] for line in part.split("\n")) for part in text.split("\nTree=")]


def _floats(tree: Fields, name: str) -> Array:
    return np.array(tree.get(name, "").split(), dtype=np.float64)


def _whole(tree: Fields, name: str) -> Array:
    return _floats(tree, name).astype(np.int64)


def _tree(tree: Fields, scale: float, output: int) -> Tree:
    """The inner nodes come first, then the leaves, which LightGBM numbers −1, −2 and so on."""
    values, kinds, thresholds = (
        _floats(tree, "leaf_value"),
        _whole(tree, "decision_type"),
        _floats(tree, "threshold"),
    )
    n_inner = len(kinds)

    def per_node(of_inner: Array, at_leaves: Any) -> Array:
        return np.concatenate([of_inner, np.full(len(values), at_leaves)])

    def children(name: str) -> Array:
        numbers = _whole(tree, name)
        return per_node(np.where(numbers < 0, n_inner + ~numbers, numbers), -1)

    bounds, words = _whole(tree, "cat_boundaries"), _whole(tree, "cat_threshold").astype("<u4")
    listed = {}
    # A split that met no missing value in training reads one as 0.
    missing_left = np.where(
        kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING), kinds & _DEFAULT_LEFT > 0, thresholds >= 0
    )
    for node in np.flatnonzero(kinds & _ON_CATEGORIES).tolist():
        at = int(thresholds[node])
        bits = np.unpackbits(words[bounds[at] : bounds[at + 1]].view(np.uint8), bitorder="little")
        listed[node] = np.flatnonzero(bits).tolist()
        # A missing category comes as −1. NaN can only be the code 0, where zeros are taken as missing.
        missing_left[node] = bits[0]
    return Tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=per_node(_whole(tree, "split_feature"), 0),
        threshold=per_node(np.where(thresholds == -_ZERO, np.nextafter(-_ZERO, -1), thresholds), 0.0),
        missing_left=per_node(missing_left, False),
        cover=np.concatenate([_floats(tree, "internal_count"), _floats(tree, "leaf_count")])
        if n_inner
        else [1],
        value=per_node(np.zeros(n_inner), scale * values),
        first_output=output,
        categories_left=listed,
    )
