"""Exact Shapley values for tree models."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.links import unit_of
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.shap.kernel import KernelShap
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
    - "target" for regression, or "log target" under a log link (Poisson, gamma, Tweedie, survival times).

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
    title = "TreeSHAP"
    citations = (
        *KernelShap.citations,
        "Lundberg SM, Erion G, Chen H, et al. From local explanations to global understanding with explainable AI "
        "for trees. Nature Machine Intelligence 2020;2(1):56–67. doi:10.1038/s42256-019-0138-9",
    )
    _gives_shap = True
    summary = "Exact Shapley values, for tree models only"
    gives = frozenset({"attributions", "signs", "reconstruction"})
    by_construction = ADDS_UP

    def prepare(self) -> None:
        self._shapley_values()

    def explain_batch(self, batch: Batch) -> Attributions:
        model, trees, classes = self.context.model, self._trees(), batch.class_index
        n_margins = len(trees.forest.base)
        if model.task.is_mirrored and trees.forest.link in ("identity", "logistic"):
            # With two classes, what one gains the other loses.
            second, bases = self._values(batch.rows, np.full(len(classes), n_margins - 1))
            values = np.where(classes[:, None] == 1, second, 0.0 - second)
            base = np.where(classes == 1, bases[-1], bases[0] if n_margins == 2 else -bases[0])
            gained = second.sum(axis=1)
            totals = np.column_stack([bases[0] - gained, bases[-1] + gained])[:, -n_margins:]
        else:
            values, bases = self._values(batch.rows, classes)
            base = bases[classes]
            # The values of the other classes would add up to their margins, so they are not computed.
            totals = trees.layout.margins(trees.inputs(batch.rows))
            totals[np.arange(len(classes)), classes] = base + values.sum(axis=1)
        return Attributions(
            **self.about(batch),
            values=values,
            base=base,
            unit=unit_of(trees.forest.link, model.task.output_unit),
            reconstruction=trees.forest.outputs(totals),
        )

    def _values(self, rows: Rows, margins: Array) -> tuple[Array, Array]:
        """Each row's values for its entry in `margins`, and the base value of every margin."""
        shapley, inputs, values = self._shapley_values(), self._trees().inputs(rows), np.empty(rows.shape)
        for margin in np.unique(margins).tolist():
            values[margins == margin] = shapley.of(inputs[margins == margin], margin)
        return values, shapley.base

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
