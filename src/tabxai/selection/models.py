"""The models that judge a set of features, and their size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_choice

MODELS = ("tree", "pruned_tree", "svm", "lasso", "logistic", "linear")
REGRESSIONS = ("logistic", "linear")
_PRUNING_ROWS = (0, 1, 2, 4, 8, 16)  # a leaf's price, in rows' worth of impurity


@dataclass(frozen=True)
class Judge:
    """Makes the estimator for a set of features."""

    model: Any  # a name, an estimator, or a function from the number of features to an estimator
    is_paper: bool
    is_balanced: bool
    seed: int
    is_quantity: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.model, str):
            check_choice("model", self.model, MODELS)
            if self.is_quantity != (self.model == "linear"):
                raise InputError(
                    f"model={self.model!r} is for {'classes' if self.is_quantity else 'a quantity'}, and the target is not. "
                    f"Use {'linear' if self.is_quantity else 'logistic'!r}."
                )
        elif isinstance(self.model, type) or not (hasattr(self.model, "fit") or callable(self.model)):
            raise InputError(
                f"model must be one of {', '.join(MODELS)}, a classifier such as SVC(), or a function from the "
                f"number of features to one; got {self.model!r}."
            )
        elif hasattr(self.model, "__sklearn_tags__") and is_regressor(self.model) != self.is_quantity:
            wanted, got = ("regressor", "classifier")[:: 1 if self.is_quantity else -1]
            raise InputError(f"model must be a {wanted}; got the {got} {type(self.model).__name__}.")

    @property
    def is_regression(self) -> bool:
        return isinstance(self.model, str) and self.model in REGRESSIONS

    @property
    def is_tree(self) -> bool:
        return isinstance(self.model, str) and self.model in ("tree", "pruned_tree")

    def prunings(self, n_rows: int) -> Array:
        """The values of `ccp_alpha` to try."""
        return np.array(_PRUNING_ROWS if self.is_tree and self.model == "pruned_tree" else [0]) / n_rows

    def make(self, n_features: int, *, pruning: float = 0.0, selected: bool = True) -> Any:
        common = {"class_weight": "balanced" if self.is_balanced else None, "random_state": self.seed}
        if self.is_tree:
            depth = max(1, math.floor(2 * math.log2(n_features))) if self.is_paper and selected else None
            return DecisionTreeClassifier(max_depth=depth, ccp_alpha=pruning, **common)
        if not isinstance(self.model, str):
            return self._seeded(self.model if hasattr(self.model, "fit") else self.model(n_features))
        if self.is_regression:
            return Ridge() if self.is_quantity else LogisticRegression(max_iter=1000, **common)
        if self.model == "svm":
            return LinearSVC(C=0.1, **common)
        return OneVsRestClassifier(LogisticRegression(C=0.1, l1_ratio=1, solver="liblinear", **common))

    def _seeded(self, estimator: Any) -> Any:
        fresh = clone(estimator)
        unset = [
            key for key, value in fresh.get_params().items() if key.endswith("random_state") and value is None
        ]
        return fresh.set_params(**dict.fromkeys(unset, self.seed))


def size_of(estimator: Any, n_features: int) -> int:
    """Conditions for a tree, non-zero weights for a linear model, features for any other."""
    if isinstance(estimator, Pipeline):
        return size_of(estimator[-1], n_features)
    if isinstance(estimator, OneVsRestClassifier):
        return sum(size_of(part, n_features) for part in estimator.estimators_)
    if hasattr(estimator, "tree_"):
        return estimator.tree_.node_count // 2
    return int(np.count_nonzero(estimator.coef_)) if hasattr(estimator, "coef_") else n_features


def nested_trees(
    train: Array, y: Array, test: Array, prunings: Array, *, is_balanced: bool
) -> Callable[[int], tuple[Array, Array]]:
    """Return a function that grows the tree on the first `width` columns. It gives each pruning's size and test labels."""
    from tabxai.kernels.growing_tree import prune_and_predict, take_in

    values, rows = np.ascontiguousarray(train.T, np.float32), np.ascontiguousarray(test, np.float32)
    order, labels = np.argsort(values, axis=1).astype(np.int32), y.astype(np.int32)
    counts = np.bincount(y)
    weights = (
        len(y) / np.count_nonzero(counts) / np.maximum(counts, 1) if is_balanced else np.ones(len(counts))
    )
    work, links, reals = np.empty_like(order), np.zeros((2 * len(y), 5), np.int64), np.zeros((2 * len(y), 3))
    known = 0

    def grown_to(width: int) -> tuple[Array, Array]:
        nonlocal known
        if width > known:
            take_in(values[:width], order, work, labels, weights, links, reals, known)
            known = width
        sizes, predicted = np.empty(len(prunings)), np.empty((len(prunings), len(rows)), np.int64)
        prune_and_predict(links, reals, prunings * len(y), rows, sizes, predicted)
        return sizes, predicted

    return grown_to


def fitted(model: Any, train: Array, y: Array, weights: Array, **options: Any) -> Any:
    return model.fit(train, y, **options, **({} if (weights == 1).all() else {"sample_weight": weights}))


def outputs_of(model: Any, test: Array, n_classes: int) -> Array:
    """rows × classes, also for classes that the training rows lack; for a quantity, rows × 1."""
    if not n_classes:
        return model.predict(test)[:, None]
    if not hasattr(model, "predict_proba"):
        raise InputError(
            f"That performance needs probabilities, and {type(model).__name__} gives none. Use 'logistic'."
        )
    outputs = np.zeros((test.shape[0], n_classes))
    outputs[:, model.classes_] = model.predict_proba(test)
    return outputs
