"""Exact Shapley values for tree models."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Batch, Explainer
from tabxai.models.model import Model
from tabxai.models.trees.path import TreePath
from tabxai.models.trees.shapley import ShapleyValues

ADDS_UP = frozenset({"score_fidelity", "decision_fidelity"})


class TreeShap(Explainer[Attributions]):
    """Path-dependent TreeSHAP: exact Shapley values, with absent features averaged as the training rows split.

    The features are your own columns, also behind a pipeline: a one-hot group is one player. A feature that
    no tree uses gets exactly 0. The values and `base` add up to the model's output in the stated `unit`:

    - "probability" for decision trees and forests;
    - "log-odds" for boosted trees with two classes;
    - "logit" for boosted trees with more classes: the class's score before the softmax;
    - "target" for regression, or "log target" under a log link (Poisson, gamma, Tweedie).

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from tabxai.explainers import TreeShap
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = RandomForestClassifier(n_estimators=10, random_state=0).fit(X, y)
    >>> attributions = TreeShap().fit(model, X).explain(X[:5])
    >>> attributions.values.shape, attributions.unit
    ((5, 30), 'probability')
    >>> total = attributions.base + attributions.values.sum(axis=1)
    >>> bool(abs(total - model.predict_proba(X[:5])[:, 1]).max() < 1e-12)
    True
    """

    name = "tree-shap"
    summary = "Exact Shapley values, for tree models only"
    gives = frozenset({"attributions", "signs", "reconstruction"})
    by_construction = ADDS_UP

    def prepare(self) -> None:
        self._shapley_values()

    def explain_batch(self, batch: Batch) -> Attributions:
        model, forest = self.context.model, self._trees().forest
        values_of, bases = self._by_margin(batch.rows)
        totals = np.empty((len(batch.rows), len(bases)))
        if model.task.kind == "binary" and forest.link != "softmax":
            # With two classes, what one gains the other loses.
            second, is_second = values_of(len(bases) - 1), batch.class_index == 1
            values = np.where(is_second[:, None], second, 0.0 - second)
            base = np.where(is_second, bases[-1], bases[0] if len(bases) == 2 else -bases[0])
            gained = second.sum(axis=1)
            totals[:, 0] = bases[0] - gained
            totals[:, -1] = bases[-1] + gained
        else:
            values, base = np.zeros(batch.rows.shape), bases[batch.class_index]
            for margin in range(len(bases)):
                of_margin = values_of(margin)
                np.copyto(values, of_margin, where=(batch.class_index == margin)[:, None])
                totals[:, margin] = bases[margin] + of_margin.sum(axis=1)
        return Attributions(
            **self.about(batch),
            values=values,
            base=base,
            unit=_unit(model, forest.link),
            reconstruction=forest.outputs(totals),
        )

    def _by_margin(self, rows: Rows) -> tuple[Callable[[int], Array], Array]:
        """A function from a margin to its values (rows × features), and the base value of each margin."""
        shapley = self._shapley_values()
        return partial(shapley.of, self._trees().inputs(rows)), shapley.base

    def _trees(self) -> TreePath:
        model = self.context.model
        if model.trees is None:
            raise NotApplicableError(
                f"TreeSHAP does not apply. {why_no_trees(model)} Use KernelSHAP instead."
            )
        return model.trees

    def _shapley_values(self) -> ShapleyValues:
        trees, n_features = self._trees(), len(self.context.model.schema)
        return self.context.memo.get(
            "tree-shap", lambda: ShapleyValues(trees.layout, np.asarray(trees.design.sources), n_features)
        )


def why_no_trees(model: Model) -> str:
    """The model's reason as a whole sentence."""
    reason = model.why_no_trees.rstrip(".") or "it is not a tree model"
    return f"{reason[0].upper()}{reason[1:]}."


def _unit(model: Model, link: str) -> str:
    """The unit in which trees with this link add up."""
    if link == "identity":
        return "target" if model.task.kind == "regression" else "probability"
    return {"logistic": "log-odds", "softmax": "logit", "exp": "log target"}[link]
