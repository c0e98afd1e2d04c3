"""SHAP by the best algorithm that the model allows."""

from dataclasses import replace

from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Batch, Explainer
from tabxai.explainers.tree_shap import TreeShap, why_no_trees


class Shap(Explainer[Attributions]):
    """TreeSHAP where the model's trees can be read, and otherwise KernelSHAP, which the `note` then says."""

    name = "shap"
    summary = "Shapley values: TreeSHAP for tree models, KernelSHAP for the rest"
    gives = frozenset({"attributions", "signs", "reconstruction"})

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def prepare(self) -> None:
        model = self.context.model
        self._chosen: Explainer[Attributions]
        if model.trees is not None:
            self._chosen, self._why = TreeShap()._bound(self.context), ""
        else:
            from tabxai.explainers.kernel_shap import KernelShap

            self._chosen = KernelShap()._bound(self.context)
            self._why = f"KernelSHAP was used in place of TreeSHAP. {why_no_trees(model)}"
        self.is_random, self.by_construction = self._chosen.is_random, self._chosen.by_construction

    def explain_batch(self, batch: Batch) -> Attributions:
        explanation = self._chosen.explain_batch(batch)
        return replace(explanation, method=self.name, note=f"{self._why} {explanation.note}".strip())
