"""One explainer, metric, model and filter. pyproject.toml registers them with tabxai."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from tabxai.explainers import Attributions, Explainer
from tabxai.metrics import Metric


class Occlusion(Explainer[Attributions]):
    name = "occlusion"
    summary = "how far the output falls when one feature is drawn again"
    gives = frozenset({"attributions", "signs"})
    is_random = True

    def __init__(self, *, n_draws: int = 20) -> None:
        self.n_draws = n_draws

    def explain_batch(self, batch: Any) -> Attributions:
        model, background = self.context.model, self.context.background
        values = np.empty(batch.rows.shape)
        for at, random in enumerate(self.generators(batch)):
            row, explained = batch.rows[at], batch.class_index[at]
            donors = background[random.integers(len(background), size=self.n_draws)]
            mixed = np.where(np.eye(len(row), dtype=bool)[:, None, :], donors, row)
            without = model.predict(mixed.reshape(-1, len(row)))[:, explained].reshape(len(row), -1)
            values[at] = model.predict(row[None])[0, explained] - without.mean(axis=1)
        unit = "probability" if model.task.classes else "target"
        return Attributions(**self.about(batch), values=values, unit=unit)


def _top_share(explanation: Attributions) -> Any:
    sizes = np.abs(explanation.values)
    total = sizes.sum(axis=1)
    return sizes.max(axis=1) / np.where(total > 0, total, np.nan)


TOP_SHARE = Metric(
    name="top_share",
    question="What share of the explanation does its leading feature carry?",
    compute=_top_share,
    requires=frozenset({"attributions"}),
    better="high",
    low=0,
    high=1,
)


def extra_trees(task_kind: str, seed: int) -> Any:
    """Extremely randomised trees."""
    kind = ExtraTreesRegressor if task_kind == "regression" else ExtraTreesClassifier
    return kind(random_state=seed)


def mean_gap(X: Any, y: Any) -> Any:
    """The range of the classes' means, in standard deviations."""
    X = X.toarray() if sparse.issparse(X) else X
    return np.ptp([X[y == label].mean(axis=0) for label in np.unique(y)], axis=0) / X.std(axis=0)
