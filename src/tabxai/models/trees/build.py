"""What the converters share: exact thresholds, and the way from single trees to a `Forest`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.forest import Forest


@dataclass(frozen=True, kw_only=True)
class Tree:
    """One tree, with an entry per node; node 0 is the root. The fields mean what they do in `Forest`.

    Nodes that the root does not lead to are allowed, and the values of inner nodes are ignored.
    """

    left: Any
    right: Any
    feature: Any
    threshold: Any
    missing_left: Any
    cover: Any
    value: Any  # per node, or nodes × margins
    first_output: int = 0
    categories_left: Mapping[int, Sequence[int]] = field(default_factory=dict)  # node: the codes that go left


def tree_of(tree: Any, value: Any, first_output: int = 0) -> Tree:
    """Convert the `tree_` of a scikit-learn estimator, with `value` in place of its own values."""
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        cover=tree.weighted_n_node_samples,
        value=value,
        first_output=first_output,
    )


def build_forest(
    trees: Sequence[Tree],
    *,
    base: Any,
    link: Any,
    divisor: float = 1.0,
    exact: Callable[[Array], Array] = np.asarray,
    **rest: Any,
) -> Forest:
    """Join trees into a forest. `exact` folds the library's rounding into thresholds.

    `rest` are the optional fields of `Forest`.
    """
    if not trees:
        raise NotApplicableError("it has no trees")
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str, dtype: type) -> Array:
        return np.concatenate([np.asarray(getattr(tree, name), dtype=dtype) for tree in trees])

    left = joined("left", np.int64)
    is_leaf = left < 0
    shift = np.repeat(roots, sizes)
    value = joined("value", np.float64).reshape(len(is_leaf), -1)
    category_set, category_sets = _category_sets(trees, roots, len(is_leaf))
    threshold, has_threshold = np.zeros(len(is_leaf)), np.flatnonzero(~is_leaf & (category_set < 0))
    threshold[has_threshold] = exact(joined("threshold", np.float64)[has_threshold])
    value[np.flatnonzero(~is_leaf)] = 0.0
    return Forest(
        roots=roots.astype(np.int32),
        first_output=np.array([tree.first_output for tree in trees], dtype=np.int32),
        left=np.where(is_leaf, -1, left + shift).astype(np.int32),
        right=np.where(is_leaf, -1, joined("right", np.int64) + shift).astype(np.int32),
        feature=np.where(is_leaf, 0, joined("feature", np.int64)).astype(np.int32),
        threshold=threshold,
        missing_left=joined("missing_left", np.bool_),
        category_set=category_set,
        category_sets=category_sets,
        cover=joined("cover", np.float64),
        value=np.ascontiguousarray(value),
        base=np.array(base, dtype=np.float64).reshape(-1),
        divisor=float(divisor),
        link=link,
        **rest,
    )


def float32_at_most(thresholds: Any) -> Array:
    """The float64 thresholds T for which `x <= T` exactly when `float32(x) <= threshold`."""
    thresholds = np.asarray(thresholds, dtype=np.float64)
    with np.errstate(over="ignore"):
        low = thresholds.astype(np.float32)
        low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.nextafter(low, np.float32(np.inf))
        # Rounding treats infinity as the next power of two after the largest float32.
        ends = np.clip(np.array([low, high], dtype=np.float64), -(2.0**128), 2.0**128)
        middle = (ends[0] + ends[1]) / 2
        rounds_down = middle.astype(np.float32) == low
    return np.where(low == np.inf, np.inf, np.where(rounds_down, middle, np.nextafter(middle, -np.inf)))


def float32_below(thresholds: Any) -> Array:
    """The float64 thresholds T for which `x <= T` exactly when `float32(x) < float32(threshold)`."""
    with np.errstate(over="ignore"):
        return float32_at_most(np.nextafter(np.asarray(thresholds, dtype=np.float32), np.float32(-np.inf)))


def _category_sets(trees: Sequence[Tree], roots: Array, n_nodes: int) -> tuple[Array, Array]:
    category_set = np.full(n_nodes, -1, dtype=np.int32)
    numbers: dict[frozenset[int], int] = {}
    for root, tree in zip(roots, trees, strict=True):
        for node, codes in tree.categories_left.items():
            category_set[root + node] = numbers.setdefault(frozenset(map(int, codes)), len(numbers))
    width = 1 + max((max(members, default=0) for members in numbers), default=0)
    sets = np.zeros((len(numbers), width), dtype=bool)
    for members, number in numbers.items():
        sets[number, list(members)] = True
    return category_set, sets
