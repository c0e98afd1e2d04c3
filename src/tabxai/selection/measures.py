"""Performance, explainability, and their combination into one score."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.sampling import sample_rows
from tabxai.selection.columns import Matrix, dense
from tabxai.stats.performance import risk_measures

ACCURACIES = ("balanced_accuracy", "accuracy")
SCORES = ("log_loss", "roc_auc", "r2")  # of probabilities, or of a quantity
METRICS = {"simplicity": "simplicity", "robustness": "relative_robustness", "consistency": "consistency"}
EXPLAINABILITIES = ("size", "stability", *METRICS)
COMBINERS = ("harmonic", "weighted", "arithmetic")
_EXPLAINED_ROWS, _BACKGROUND_ROWS = 20, 500


def row_worth(name: str, tested: Array, n_classes: int) -> Array:
    """What one right answer adds to the accuracy or balanced accuracy over the tested labels, by class."""
    counts = np.bincount(tested, minlength=n_classes)
    if name == "accuracy":
        return np.full(n_classes, 1 / len(tested))
    return 1 / (np.maximum(counts, 1) * np.count_nonzero(counts))


def accuracy_of(name: str, y: Array, predicted: Array) -> float:
    return float((predicted == y) @ row_worth(name, y, y.max() + 1)[y])


def skill(name: str, y: Array, outputs: Array, weights: Array, constant: Array) -> float:
    """One of `SCORES`, at most 1. For log loss, it is the share of the `constant` prediction's loss that is saved."""
    if name == "r2":
        return float(1 - weights @ (y - outputs[:, 0]) ** 2 / max(weights @ (y - constant[0]) ** 2, 1e-300))
    if name == "roc_auc":
        scored = [1] if outputs.shape[1] == 2 else list(range(outputs.shape[1]))
        return float(risk_measures(y, outputs, scored, weights[None], None)["auroc"][0])
    losses = (
        weights @ np.log(np.maximum(risks, 1e-6)) for risks in (outputs[np.arange(len(y)), y], constant[y])
    )
    return float(1 - np.divide(*losses))


def against_baseline(amount: Array, baseline: float) -> Array:
    """c₀ / (c₀ + c), where c₀ is the amount on all features: one half at c = c₀, and towards 1 for less."""
    reference = max(baseline, 1.0)
    return reference / (reference + amount)


def explanation_metric(name: str, estimator: Any, train: Matrix, y: Array, test: Matrix, seed: int) -> float:
    """A metric of the benchmark on some test rows. Robustness and consistency come as 0 to 1, high is good."""
    from tabxai.scoring.quick import mean_metric

    background = dense(train[sample_rows(len(y), _BACKGROUND_ROWS, seed, None if y.dtype.kind == "f" else y)])
    rows = dense(test[sample_rows(test.shape[0], _EXPLAINED_ROWS, seed)])
    value = mean_metric(METRICS[name], estimator, background, rows, seed=seed)
    return {"simplicity": value, "robustness": 1 - value, "consistency": (1 + value) / 2}[name]


def checked_share(what: str, value: Any, *, low: float = 0.0) -> float:
    """The answer of a user's function. NaN stands for undefined."""
    if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub" or value < low or value > 1 + 1e-9:
        raise InputError(f"{what} gave {value!r}. It must give one number from 0 to 1, where high is good.")
    return float(value)


def stability(sets: Sequence[Array], n_features: int) -> dict[str, float]:
    """The sets' mean Jaccard index, about what random sets of these sizes would reach, and Nogueira's index."""
    overlaps, by_chance = [], []
    for first, second in combinations([set(members.tolist()) for members in sets], 2):
        total = max(1, len(first) + len(second))
        shared, expected = len(first & second), len(first) * len(second) / n_features
        overlaps.append(shared / (total - shared))
        by_chance.append(expected / (total - expected))
    shares = np.unique(np.concatenate(sets), return_counts=True)[1] / len(sets)
    variance = len(sets) / (len(sets) - 1) * (shares * (1 - shares)).sum() / n_features
    mean_share = sum(map(len, sets)) / (len(sets) * n_features)
    return {
        "stability": float(np.mean(overlaps)),
        "stability_chance": float(np.mean(by_chance)),
        "nogueira": 1 - variance / (mean_share * (1 - mean_share)) if 0 < mean_share < 1 else np.nan,
    }


def combined(
    combiner: str | Callable[[float, float], float], weight: float, first: Array, second: Array
) -> Array:
    """The scores of performances (`first`, which `weight` is for) and explainabilities."""
    if callable(combiner):
        return np.array(
            [float(combiner(*pair)) for pair in zip(first.tolist(), second.tolist(), strict=True)]
        )
    if combiner == "arithmetic":
        return (first + second) / 2
    share = weight if combiner == "weighted" else 0.5
    first = np.maximum(first, 0)
    return first * second / np.maximum(share * second + (1 - share) * first, 1e-300)


def on_front(performance: Array, explainability: Array) -> Array:
    """Whether no other point is as good in both and better in one."""
    is_on = np.zeros(len(performance), dtype=bool)
    best = (-np.inf, -np.inf)
    for index in np.lexsort((-performance, -explainability)):
        point = (performance[index], explainability[index])
        if (point[0] > best[0] or point == best) and not np.isnan(point[1]):
            is_on[index], best = True, point
    return is_on
