"""Exact Shapley values for tree models."""

import numpy as np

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
        trees, shapley = self._trees(), self._shapley_values()
        forest, inputs = trees.forest, trees.inputs(batch.rows)
        n_rows, n_margins = len(inputs), len(forest.base)
        values, totals = np.zeros(batch.rows.shape), np.empty((n_rows, n_margins))
        # With two classes, what one gains the other loses.
        is_mirrored = self.context.model.task.kind == "binary" and forest.link != "softmax"
        if is_mirrored:
            second = shapley.of(inputs, n_margins - 1)
            is_second = batch.class_index == 1
            values = np.where(is_second[:, None], second, 0.0 - second)
            base = np.where(is_second, shapley.base[-1], shapley.base[0] * (1 if n_margins == 2 else -1))
            gained = second.sum(axis=1)
            totals[:, 0] = shapley.base[0] - gained
            totals[:, -1] = shapley.base[-1] + gained
        else:
            base = shapley.base[batch.class_index]
            for margin in range(n_margins):
                of_margin = shapley.of(inputs, margin)
                np.copyto(values, of_margin, where=(batch.class_index == margin)[:, None])
                totals[:, margin] = shapley.base[margin] + of_margin.sum(axis=1)
        return Attributions(
            **self.about(batch),
            values=values,
            base=base,
            unit=margin_unit(self.context.model, forest.link),
            reconstruction=forest.outputs(totals),
        )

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


def margin_unit(model: Model, link: str) -> str:
    """The unit in which trees with this link add up."""
    if link == "identity":
        return "target" if model.task.kind == "regression" else "probability"
    return {"logistic": "log-odds", "softmax": "logit", "exp": "log target"}[link]
