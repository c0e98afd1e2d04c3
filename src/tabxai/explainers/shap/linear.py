"""Exact Shapley values for linear and logistic models."""

import numpy as np

from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.links import OF_TWO_CLASSES, unit_of
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.shap.kernel import KernelShap
from tabxai.explainers.shap.tree import ADDS_UP


class LinearShap(Explainer[Attributions]):
    """Each weight times its column's distance from the training mean, summed over a feature's encoded columns."""

    name = "linear-shap"
    title = "exact linear SHAP"
    citations = KernelShap.citations
    _gives_shap = True
    summary = "Exact Shapley values, for linear and logistic models only"
    gives = frozenset({"attributions", "signs", "reconstruction"})
    by_construction = ADDS_UP

    def prepare(self) -> None:
        if (linear := self.context.model.linear) is None:
            raise NotApplicableError("The model is not linear in its columns. Use shap instead.")
        self._linear = linear
        self._centre = (
            linear.design.transform(self.context.background).mean(axis=0)
            if linear.centre is None
            else linear.centre
        )

    def explain_batch(self, batch: Batch) -> Attributions:
        linear = self._linear
        weights, bases = linear.weights, self._centre @ linear.weights + linear.intercept
        if linear.link in OF_TWO_CLASSES:  # what one class gains, the other loses
            weights, bases = weights[:, -1:] * [-1, 1], bases[-1] * np.array([-1, 1])
        terms = (linear.design.transform(batch.rows) - self._centre) * weights.T[batch.class_index]
        values = np.zeros(batch.rows.shape)
        np.add.at(values.T, linear.design.sources, terms.T)
        return Attributions(
            **self.about(batch),
            values=values,
            base=bases[batch.class_index],
            unit=unit_of(linear.link, self.context.model.task.output_unit, linear.baselines),
            reconstruction=linear.predict(batch.rows),
        )
